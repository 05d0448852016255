package store

import (
	"context"
	"time"

	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/model"
)

// maxSaveBytes bounds the attempts in one statement, well under any server's max_allowed_packet.
const maxSaveBytes = 512 << 10

// Revisions replays and cancels deliveries.
type Revisions struct {
	*finder
	counts *Counts
}

// revision is what a replay or a cancel does to some messages.
type revision struct {
	// saved are the deliveries that it changes or adds, which are what it counts.
	saved   []*model.Delivery
	deleted []model.ID
	// shrunk are the messages that lose a fastDelivery to a row.
	shrunk []*entry
}

// revise applies a rule to each selected message once, in transactions of bounded size.
// It returns the number of deliveries that it has changed, also with an error.
func (s *Revisions) revise(ctx context.Context, sel selection, dryRun bool, rule func(*revision, *entry, time.Time)) (int, error) {
	found, err := s.searchDeliveries(ctx, sel)
	total := 0
	for err == nil && !found.done() {
		var count int
		if dryRun {
			count, err = s.countRevision(ctx, found, rule)
		} else {
			count, err = s.makeRevision(ctx, found, rule)
		}
		total += count
	}
	if total > 0 && !dryRun {
		s.counts.forget()
	}
	return total, err
}

func (s *Revisions) plan(entries []*entry, rule func(*revision, *entry, time.Time)) revision {
	var r revision
	for _, e := range entries {
		rule(&r, e, s.Now())
	}
	return r
}

func (s *Revisions) countRevision(ctx context.Context, found *search, rule func(*revision, *entry, time.Time)) (int, error) {
	entries, err := s.nextEntries(ctx, found, s.bounds.window, s.bounds.step)
	return len(s.plan(entries, rule).saved), err
}

func (s *Revisions) makeRevision(ctx context.Context, found *search, rule func(*revision, *entry, time.Time)) (int, error) {
	positions, err := s.nextPositions(ctx, found, s.bounds.window, s.bounds.step)
	if err != nil || len(positions) == 0 {
		return 0, err
	}
	var r revision
	err = s.transact(ctx, func(tx *gorm.DB) error {
		// The lock on a message keeps out retention and other replays, and those on its rows keep out the relay.
		entries, err := s.loadEntries(tx, positions, s.dialect.forUpdate)
		if err != nil {
			return err
		}
		r = s.plan(entries, rule)
		return s.saveRevision(tx, r)
	})
	if err != nil {
		return 0, err
	}
	return len(r.saved), nil
}

func (s *Revisions) saveRevision(tx *gorm.DB, r revision) error {
	for _, e := range r.shrunk {
		fast, err := e.fastColumn()
		if err != nil {
			return err
		}
		if _, err := exec(tx, "UPDATE jmsg_messages SET delivered = ? WHERE sent_at = ? AND id = ?", fast, e.sentAt, e.id[:]); err != nil {
			return err
		}
	}
	for rest := r.saved; len(rest) > 0; {
		count := fitInStatement(rest)
		if _, err := s.deliveries.saveInOrder(tx, nil, rest[:count]); err != nil {
			return err
		}
		rest = rest[count:]
	}
	return s.deleteByID(tx, "jmsg_deliveries", s.dialect.byID, r.deleted)
}

// fitInStatement returns how many of the deliveries, at least one, are saved together.
func fitInStatement(deliveries []*model.Delivery) int {
	size := 0
	for i, d := range deliveries {
		if size > maxSaveBytes {
			return i
		}
		for _, attempt := range d.Attempts {
			size += len(attempt.Error) + len(attempt.Response)
		}
	}
	return len(deliveries)
}

// newBulkSelection refuses a selection that takes the whole history by accident.
func newBulkSelection(asked model.Selection, config *model.Config) (selection, error) {
	sel, err := newSelection(asked, config)
	if err == nil && sel.id.IsZero() && sel.nameKey == "" && sel.consumer.picksAll() {
		err = invalid("", "give at least one of id, name and consumer")
	}
	return sel, err
}
