package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"time"

	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/model"
)

const (
	// maxPruneBytes bounds the bodies that one transaction deletes, beyond its first.
	maxPruneBytes = 16 << 20
	// Old messages that stay, because they wait or are dead, are looked at again after restFactor
	// times the time that it took to pass them, but at least every maxRest, and twice within the retention.
	// Among them are messages that were recorded long after they were sent, and expire by the later time.
	restFactor = 100
	maxRest    = time.Hour
)

// Retention deletes the history that has expired.
type Retention struct {
	*finder
	pruning pruning
	names   namePrunings
}

// pruning is how far retention has come.
type pruning struct {
	sync.Mutex
	// from is nil at the start of the history.
	from *position
	// passing is the time spent on long runs of messages that stay, since the start at began.
	passing  time.Duration
	began    time.Time
	caughtUp bool
	// packedBefore is the cut-off of that start. Once it has caught up, no row refers to an earlier block.
	packedBefore int64
}

// Prune deletes the messages that finished longer ago than keep, or than keepDead if a delivery is dead,
// and returns their number. It works in small transactions until it has caught up. If ctx ends first, the next
// call goes on from there. Nodes may prune at the same time. It spares the messages of exceptNames.
func (s *Retention) Prune(ctx context.Context, keep, keepDead time.Duration, exceptNames ...string) (int, error) {
	p, now := &s.pruning, s.Now()
	p.Lock()
	defer p.Unlock()
	if p.from == nil || p.caughtUp && time.Since(p.began) >= min(restFactor*p.passing, maxRest, keep/2) {
		p.from, p.passing, p.began, p.caughtUp = new(sentBetween(time.Time{}, now).low), 0, time.Now(), false
		p.packedBefore = now.Add(-keep).UnixMicro()
	}
	others := notOfNames(exceptNames)
	expired := allOf(others, s.expired(now.Add(-keep).UnixMicro(), now.Add(-keepDead).UnixMicro()))
	found := &search{rest: sentBetween(time.Time{}, now.Add(-min(keep, keepDead))), paths: []path{s.messagePath("", expired)}}
	found.rest.low, found.rest.oldestFirst = *p.from, true
	total := 0
	for !found.done() {
		began := time.Now()
		packed, err := s.prunePacked(ctx, found, now.Add(-keep).UnixMicro(), others)
		var positions []position
		if total += packed; err == nil {
			positions, err = s.nextPositions(ctx, found, s.bounds.window, s.bounds.step)
		}
		if packed+len(positions) < s.bounds.step && !found.done() {
			p.passing += time.Since(began)
		}
		for more := len(positions) > 0; more && err == nil; {
			var count int
			count, more, err = s.pruneStep(ctx, positions, expired)
			total += count
		}
		if passed := (span{low: *p.from, high: found.rest.low.plus(-1), oldestFirst: true}); err == nil {
			err = errors.Join(s.unpackNames(ctx, passed, exceptNames), s.pruneTags(ctx, passed))
		}
		if err != nil {
			return total, fmt.Errorf("pruning the history: %w", err)
		}
		*p.from = found.rest.low
	}
	p.caughtUp = true
	if err := s.deleteBlocks(ctx, p.packedBefore); err != nil {
		return total, fmt.Errorf("pruning the history's blocks: %w", err)
	}
	return total, nil
}

// prunePacked opens a search's next window, if it has none, and deletes the expired messages in it that are packed.
// These have no other rows and no bodies, so one statement takes them all. It waits for a replay, which unpacks its message.
func (s *Retention) prunePacked(ctx context.Context, found *search, cutOff int64, others clause) (count int, err error) {
	if found.window != nil {
		return 0, nil
	}
	var doomed clause
	var some []int64
	err = s.read(ctx, func(db *gorm.DB) (err error) {
		if err := found.openWindow(db, s.bounds.window); err != nil {
			return err
		}
		window, _ := found.rest.split(found.windowEnd)
		doomed = allOf(path{sentAt: "sent_at", id: "id"}.within(window), sqlOf(isPacked+" AND recorded_at < ?", cutOff), others)
		// Without one, it need not wait for the locks on others.
		some, err = selectColumn[int64](db, "SELECT 1 FROM jmsg_messages"+s.bySentAt()+" WHERE "+doomed.text+" LIMIT 1", doomed.args...)
		return err
	})
	if err != nil || len(some) == 0 {
		return 0, err
	}
	var deleted int64
	err = s.transact(ctx, func(tx *gorm.DB) error {
		result, err := exec(tx, "DELETE FROM jmsg_messages WHERE "+doomed.text, doomed.args...)
		if err == nil {
			deleted, err = result.RowsAffected()
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	return int(deleted), nil
}

// expired is the condition that nothing has happened to the message m since the time that applies to it,
// and that it holds no order key.
func (s *Retention) expired(cutOff, deadCutOff int64) clause {
	recordedBefore := func(at int64) clause { return sqlOf("m.sent_at < ? AND m.recorded_at < ?", at, at) }
	return anyOf(
		allOf(recordedBefore(cutOff), s.lacksRow(sqlOf("d.state IN ('waiting', 'dead') OR d.due_at >= ?", cutOff))),
		allOf(recordedBefore(deadCutOff), s.hasRow(sqlOf("d.state = 'dead'")),
			s.lacksRow(anyOf(sqlOf("d.state = 'waiting' OR d.due_at >= ?", deadCutOff), isHolding))),
	)
}

// pruneStep deletes those of the messages that are still expired, and reports whether it left some for their size.
func (s *Retention) pruneStep(ctx context.Context, positions []position, expired clause) (count int, more bool, err error) {
	from := " FROM jmsg_messages m" + s.bySentAt() + " WHERE "
	err = s.transact(ctx, func(tx *gorm.DB) error {
		count, more = 0, false
		// A replay locks the message too. So what the second query sees holds until the commit.
		locked, err := selectPositions(tx, s.atPositions("m.sent_at, m.id", positions).between("SELECT m.sent_at, m.id"+from, s.dialect.skipLocked))
		if err != nil || len(locked) == 0 {
			return err
		}
		var doomed []position
		var bytes int
		query := allOf(s.atPositions("m.sent_at, m.id", locked), expired).between("SELECT m.sent_at, m.id, m.size"+from, "")
		err = each(tx, query.text, query.args, func(rows *sql.Rows) error {
			var sentAt int64
			var id sql.RawBytes
			var size int
			err := rows.Scan(&sentAt, &id, &size)
			if more = bytes > maxPruneBytes; !more {
				doomed, bytes = append(doomed, position{sentAt, toID(id)}), bytes+size
			}
			return err
		})
		if count = len(doomed); err != nil || count == 0 {
			return err
		}
		return s.deleteMessages(tx, doomed)
	})
	if err != nil {
		return 0, false, err
	}
	return count, more, nil
}

func (s *Retention) deleteMessages(tx *gorm.DB, positions []position) error {
	rows, err := selectPositions(tx, s.atPositions("sent_at, message_id", positions).
		between("SELECT sent_at, id FROM jmsg_deliveries"+s.dialect.index("jmsg_deliveries_message")+" WHERE ", ""))
	if err != nil {
		return err
	}
	if err := s.deleteByID(tx, "jmsg_deliveries", s.dialect.byID, idsOf(rows)); err != nil {
		return err
	}
	if err := s.deleteTags(tx, positions); err != nil {
		return err
	}
	return s.deleteByID(tx, "jmsg_messages", s.dialect.index("jmsg_messages_id"), idsOf(positions))
}

func idsOf(positions []position) []model.ID {
	ids := make([]model.ID, len(positions))
	for i, p := range positions {
		ids[i] = p.id
	}
	return ids
}
