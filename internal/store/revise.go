package store

import (
	"context"
	"errors"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/model"
)

// maxSaveBytes bounds the attempts in one statement, well under any server's max_allowed_packet.
const maxSaveBytes = 512 << 10

// Revisions replays and cancels deliveries, and erases messages.
type Revisions struct {
	*finder
	counts       *Counts
	earlyCancels cancelCounts
}

// rule is a replay, a cancel or an erasure.
type rule interface {
	// apply notes in r what it does to one message.
	apply(r *revision, e *entry, now time.Time)
}

// deliveryRule is one that a selection of deliveries is given to.
type deliveryRule interface {
	rule
	// forecast has the database count what apply would do.
	forecast(ctx context.Context, s *Revisions) (tally, error)
}

// tally counts the deliveries that a rule changes or adds. The results in model explain the other fields.
type tally struct {
	changed, moved, repeated, scheduled, leftScheduled, running int
	// erased counts an erasure's messages, or the deliveries that a replay leaves for being erased. Of those, erasedRepeats had succeeded.
	erased, erasedRepeats int
}

func (t *tally) add(more tally) {
	t.changed += more.changed
	t.moved += more.moved
	t.repeated += more.repeated
	t.scheduled += more.scheduled
	t.leftScheduled += more.leftScheduled
	t.running += more.running
	t.erased += more.erased
	t.erasedRepeats += more.erasedRepeats
}

// revision is what a rule does to some messages.
type revision struct {
	tally
	saved   []*model.Delivery
	deleted []model.ID
	// shrunk are the messages that lose a fastDelivery to a row.
	shrunk  []*entry
	stalled []stall
	// emptied are the messages that are erased.
	emptied []*entry
}

// stall keeps an order group waiting until a lease ends, because the request of its cancelled head may still be open.
type stall struct {
	group model.ID
	until time.Time
}

func (r *revision) save(d *model.Delivery) {
	r.saved = append(r.saved, d)
	r.changed++
}

func (r *revision) changedAmong(entries []*entry) []*entry {
	changed := map[model.ID]bool{}
	for _, d := range r.saved {
		changed[d.MessageID] = true
	}
	return slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool { return !changed[e.id] && !e.isErased() })
}

// revise applies a rule to each selected message once, in transactions of bounded size.
// It counts what it has done, also with an error.
func (s *Revisions) revise(ctx context.Context, sel selection, dryRun bool, rule deliveryRule) (tally, error) {
	if dryRun {
		if total, err := s.forecast(ctx, sel, rule); !errors.Is(err, errNoForecast) {
			return total, err
		}
	}
	found, err := s.searchDeliveries(ctx, sel)
	if err != nil {
		return tally{}, err
	}
	return s.reviseFound(ctx, found, dryRun, rule)
}

func (s *Revisions) reviseFound(ctx context.Context, found *search, dryRun bool, rule rule) (total tally, err error) {
	step := s.makeRevision
	if dryRun {
		step = s.countRevision
	}
	for err == nil && !found.done() {
		var done tally
		done, err = step(ctx, found, rule)
		total.add(done)
	}
	return total, err
}

// recount has the counts made anew after a change, for an operator to see it.
func (s *Revisions) recount(done tally, dryRun bool) {
	if done.changed+done.erased > 0 && !dryRun {
		s.counts.forget()
	}
}

func (s *Revisions) plan(entries []*entry, rule rule) revision {
	var r revision
	for _, e := range entries {
		rule.apply(&r, e, s.Now())
	}
	return r
}

func (s *Revisions) countRevision(ctx context.Context, found *search, rule rule) (tally, error) {
	entries, err := s.nextEntries(ctx, found, s.bounds.window, s.bounds.step)
	return s.plan(entries, rule).tally, err
}

func (s *Revisions) makeRevision(ctx context.Context, found *search, rule rule) (tally, error) {
	positions, err := s.nextPositions(ctx, found, s.bounds.window, s.bounds.step)
	if err != nil || len(positions) == 0 {
		return tally{}, err
	}
	var r revision
	err = s.transact(ctx, func(tx *gorm.DB) error {
		// The lock on a message keeps out retention and other replays, and those on its rows keep out the relay.
		entries, err := s.loadEntries(tx, positions, s.dialect.forUpdate)
		if err != nil {
			return err
		}
		r = s.plan(entries, rule)
		if err := s.unpack(tx, r.changedAmong(entries)); err != nil {
			return err
		}
		return s.saveRevision(tx, r)
	})
	if err != nil {
		return tally{}, err
	}
	return r.tally, nil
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
	if err := s.emptyRows(tx, r.emptied); err != nil {
		return err
	}
	holds, err := holdsEndedBy(tx, r.saved)
	if err != nil {
		return err
	}
	for rest := r.saved; len(rest) > 0; {
		count := fitInStatement(rest)
		if _, err := s.deliveries.saveInOrder(tx, nil, rest[:count]); err != nil {
			return err
		}
		rest = rest[count:]
	}
	if err := s.deliveries.endHolds(tx, holds); err != nil {
		return err
	}
	for _, stall := range r.stalled {
		if err := s.delayHead(tx, stall); err != nil {
			return err
		}
	}
	return s.deleteByID(tx, "jmsg_deliveries", s.dialect.byID, r.deleted)
}

// delayHead puts off the delivery that this transaction has just made the head of its order group, if there is one.
func (s *Revisions) delayHead(tx *gorm.DB, stall stall) error {
	heads, err := selectColumn[string](tx, "SELECT delivery_id FROM jmsg_order_places"+s.dialect.index("jmsg_order_places_line")+
		" WHERE line = ? ORDER BY place LIMIT 1", stall.group[:])
	if err != nil || len(heads) == 0 {
		return err
	}
	_, err = exec(tx, "UPDATE jmsg_deliveries SET due_at = ?, reason = ? WHERE id = ? AND state = 'waiting'",
		stall.until.UnixMicro(), string(model.ReasonOrder), []byte(heads[0]))
	return err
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
	if err == nil && sel.id.IsZero() && sel.nameKey == "" && sel.consumer.picksAll() && sel.labels == (labels{}) {
		err = invalid("", "give at least one of id, name, consumer, tag and orderKey")
	}
	return sel, err
}
