package store

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"sync"
	"time"

	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/model"
)

const (
	// expiryChoice is the most rows that one query finds, and expiryStep the most that one transaction ends.
	expiryChoice, expiryStep = 5000, 250
	// lapseGrace is how long after a failure lapsed leases are left alone, so that their holders can write their outcomes.
	lapseGrace = 10 * time.Second
)

// Expiry ends the waiting deliveries that are past their consumer's ExpireAfter. The relay starts no attempt
// for those in any case, but it does not come to the ones that wait for a pause, a breaker, a retry or their key.
type Expiry struct {
	*core
	deliveries *Deliveries

	mu sync.Mutex
	// wholeAt is when each ref's whole backlog is next read.
	wholeAt  map[model.Ref]time.Time
	failedAt time.Time
}

// firstDue reads the column first_due. The release sets none, but until the first claim its due time says the same.
func firstDue(d *model.Delivery, column sql.NullInt64) (at time.Time) {
	if column.Valid {
		at = fromMicros(column.Int64)
	}
	if d.State == model.StateWaiting && d.Lease == 0 && (d.Reason == model.ReasonScheduled || d.Reason == model.ReasonReplay) && d.DueAt.After(at) {
		return d.DueAt
	}
	return at
}

func firstDueColumn(d *model.Delivery) sql.NullInt64 {
	return sql.NullInt64{Int64: d.FirstDue.UnixMicro(), Valid: !d.FirstDue.IsZero()}
}

// firstDueBy is the condition that a waiting row was first due at that time or before, as firstDue has it.
func firstDueBy(at time.Time) clause {
	return sqlOf("COALESCE(first_due, sent_at) <= ? AND (due_at <= ? OR lease <> 0 OR reason NOT IN ('scheduled', 'replay'))", at.UnixMicro(), at.UnixMicro())
}

// Sweep makes the expired deliveries dead, and tells ended of each transaction's. Nodes may sweep at the same time.
// It takes a bounded number for each consumer in turn, until none is left or a second has passed.
func (s *Expiry) Sweep(ctx context.Context, config *model.Config, ended func(model.Ref, int64)) (err error) {
	if !slices.ContainsFunc(config.Consumers, expires) {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	backlog, err := s.deliveries.Backlog(ctx)
	var consumers []*model.Consumer
	wholeAt := map[model.Ref]time.Time{}
	for _, due := range backlog {
		if consumer := config.Consumer(due.Ref); consumer != nil && expires(consumer) {
			consumers, wholeAt[due.Ref] = append(consumers, consumer), s.wholeAt[due.Ref]
		}
	}
	s.wholeAt = wholeAt
	for began := time.Now(); len(consumers) > 0 && time.Since(began) < time.Second; {
		consumers = slices.DeleteFunc(consumers, func(consumer *model.Consumer) bool {
			more := false
			if err == nil {
				more, err = s.sweepConsumer(ctx, consumer, ended)
			}
			return !more
		})
	}
	if err != nil {
		s.failedAt = time.Now()
		return fmt.Errorf("ending expired deliveries: %w", err)
	}
	return nil
}

// SpareLeases has the sweep leave lapsed leases alone for a while, since their outcomes may yet be written.
func (s *Expiry) SpareLeases() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failedAt = time.Now()
}

// expires leaves out an invalid row, whose ExpireAfter may be the very mistake.
func expires(consumer *model.Consumer) bool { return consumer.ExpireAfter > 0 && !consumer.Invalid }

// sweepConsumer reports whether more may have expired.
//
// No index has the first due time, since it would slow every write. But a row that has been due for longer than
// ExpireAfter has expired, and the index of due times finds those at once. That leaves retries and the rows behind
// an order key, for which the whole backlog is read: as often as that takes a small share of the time.
func (s *Expiry) sweepConsumer(ctx context.Context, consumer *model.Consumer, ended func(model.Ref, int64)) (more bool, err error) {
	now, began := s.Now(), time.Now()
	cutOff, free := now.Add(-consumer.ExpireAfter), sqlOf("lease = 0")
	if began.Sub(s.failedAt) > lapseGrace {
		free = anyOf(free, sqlOf("due_at <= ?", now.Add(-lapseGrace).UnixMicro()))
	}
	expired := allOf(firstDueBy(cutOff), free)
	search, whole := allOf(sqlOf("state = 'waiting' AND ref = ?", int64(consumer.Ref)), expired), !began.Before(s.wholeAt[consumer.Ref])
	if !whole {
		search = allOf(search, sqlOf("due_at <= ?", cutOff.UnixMicro()))
	}
	var ids []model.ID
	err = s.read(ctx, func(db *gorm.DB) error {
		ids, err = selectIDs(db, search.between("SELECT id FROM jmsg_deliveries"+s.dialect.index("jmsg_deliveries_due")+" WHERE ", " LIMIT ?", expiryChoice))
		return err
	})
	if whole && len(ids) < expiryChoice {
		s.wholeAt[consumer.Ref] = time.Now().Add(min(costFactor*time.Since(began), maxRest))
	}
	if err != nil {
		return false, err
	}
	for step := range slices.Chunk(ids, expiryStep) {
		count, err := s.end(ctx, consumer, allOf(idIn("id", step), expired))
		if err != nil {
			return false, err
		}
		ended(consumer.Ref, int64(count))
	}
	return len(ids) == expiryChoice, nil
}

func (s *Expiry) end(ctx context.Context, consumer *model.Consumer, which clause) (count int, err error) {
	err = s.transact(ctx, func(tx *gorm.DB) error {
		rows, err := selectDeliveries(tx, s.dialect.byID+" WHERE "+which.text+s.dialect.skipLocked, which.args...)
		// With these two in the query, SQLite would take the index of due times.
		rows = slices.DeleteFunc(rows, func(d *model.Delivery) bool { return d.State != model.StateWaiting || d.Ref != consumer.Ref })
		for _, d := range rows {
			d.State, d.Reason, d.DueAt, d.Lease, d.HoldOnDead = model.StateDead, model.ReasonExpired, s.Now(), 0, consumer.HoldOnDead
		}
		if err == nil {
			err = s.deliveries.noteDeaths(tx, rows, 1)
		}
		for count = len(rows); len(rows) > 0 && err == nil; {
			fit := fitInStatement(rows)
			_, err = s.deliveries.saveInOrder(tx, nil, rows[:fit])
			rows = rows[fit:]
		}
		return err
	})
	return count, err
}

// idIn is the condition that a column holds one of the IDs, of which there must be some.
func idIn(column string, ids []model.ID) clause {
	list, args := idList(ids)
	return clause{column + " IN " + list, args}
}

func selectIDs(tx *gorm.DB, query clause) (ids []model.ID, err error) {
	err = each(tx, query.text, query.args, func(rows *sql.Rows) error {
		var id sql.RawBytes
		err := rows.Scan(&id)
		ids = append(ids, toID(id))
		return err
	})
	return ids, err
}
