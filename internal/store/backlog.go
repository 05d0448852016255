package store

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/model"
)

const (
	// maxClaimBytes bounds the bodies of one claim.
	maxClaimBytes = 4 << 20
	// probeChoice is the number of due rows among which a probe takes the least tried.
	probeChoice = 100
)

// waitingFor starts the rest of a query for one ref's backlog. The index gives the order of due times.
func (s *Deliveries) waitingFor() string {
	return s.dialect.index("jmsg_deliveries_due") + " WHERE state = 'waiting' AND ref = ?"
}

// Claim leases due rows, and says when to claim next: now if more may be due, and model.Never if none waits.
// A claimed delivery has no Message if the whole of that is not in the history.
func (s *Deliveries) Claim(ctx context.Context, claim model.Claim) (claimed []model.Claimed, next time.Time, err error) {
	err = s.transact(ctx, func(tx *gorm.DB) error {
		next = s.Now()
		limit := claim.Limit
		if claim.LeastTried {
			limit = max(limit, probeChoice)
		}
		which := s.waitingFor()
		if claim.SkipLapsed {
			which += " AND lease = 0"
		}
		due, err := selectDeliveries(tx, which+" AND due_at <= ? ORDER BY due_at LIMIT ?"+s.dialect.skipLocked,
			int64(claim.Ref), next.UnixMicro(), limit)
		if err != nil {
			return err
		}
		taken := choose(due, claim)
		if len(taken) == len(due) && len(due) < limit {
			if next, err = s.nextDue(tx, claim.Ref, next); err != nil {
				return err
			}
		}
		claimed, err = s.lease(tx, taken, claim)
		return err
	})
	if err != nil {
		return nil, next, fmt.Errorf("claiming deliveries: %w", err)
	}
	return claimed, next, nil
}

// choose picks from the due rows as many as the claim allows, in number and in bytes.
func choose(due []*model.Delivery, claim model.Claim) []*model.Delivery {
	if claim.LeastTried {
		slices.SortStableFunc(due, func(a, b *model.Delivery) int { return cmp.Compare(a.Tries, b.Tries) })
	}
	room := min(cmp.Or(claim.MaxBytes, maxClaimBytes), maxClaimBytes)
	for i, d := range due {
		if room -= int64(d.Size); i == claim.Limit || i > 0 && room < 0 {
			return due[:i]
		}
	}
	return due
}

func (s *Deliveries) nextDue(tx *gorm.DB, ref model.Ref, after time.Time) (time.Time, error) {
	micros := model.Never.UnixMicro()
	query := "SELECT due_at FROM jmsg_deliveries" + s.waitingFor() + " AND due_at > ? ORDER BY due_at LIMIT 1"
	err := each(tx, query, []any{int64(ref), after.UnixMicro()}, func(rows *sql.Rows) error { return rows.Scan(&micros) })
	return fromMicros(micros), err
}

func (s *Deliveries) lease(tx *gorm.DB, deliveries []*model.Delivery, claim model.Claim) ([]model.Claimed, error) {
	ids, messageIDs := make([]model.ID, len(deliveries)), make([]model.ID, len(deliveries))
	for i, d := range deliveries {
		ids[i], messageIDs[i] = d.ID, d.MessageID
	}
	messages, err := wholeMessages(tx, messageIDs)
	if err != nil {
		return nil, err
	}
	claimed := make([]model.Claimed, len(deliveries))
	for i, d := range deliveries {
		d.Lease, d.DueAt = claim.Lease, claim.Until
		claimed[i] = model.Claimed{Delivery: *d, Message: messages[d.MessageID]}
	}
	return claimed, execByID(tx, "UPDATE jmsg_deliveries"+s.dialect.byID+" SET lease = ?, due_at = ? WHERE id IN ", ids,
		claim.Lease, claim.Until.UnixMicro())
}

// Renew extends the leases of the deliveries whose tokens still match.
func (s *Deliveries) Renew(ctx context.Context, held []model.Delivery, until time.Time) error {
	for chunk := range slices.Chunk(held, maxListIDs) {
		ids, args := make([]model.ID, len(chunk)), []any{until.UnixMicro()}
		for i, d := range chunk {
			ids[i], args = d.ID, append(args, d.Lease)
		}
		// Tokens are random, so none matches another delivery's row by chance.
		statement := "UPDATE jmsg_deliveries" + s.dialect.byID + " SET due_at = ? WHERE lease IN " + marks(len(chunk)) + " AND id IN "
		if err := s.transact(ctx, func(tx *gorm.DB) error { return execByID(tx, statement, ids, args...) }); err != nil {
			return fmt.Errorf("renewing leases: %w", err)
		}
	}
	return nil
}

// ReleaseLeases makes the leased rows due at once, and ends the reservations. It is for a process that knows itself to be the only one.
func (s *Deliveries) ReleaseLeases(ctx context.Context) error {
	// This is far more than a lease lasts, and spares reading most rows that are scheduled.
	const horizon = 5 * time.Minute
	statement := "UPDATE jmsg_deliveries" + s.dialect.index("jmsg_deliveries_due") +
		" SET lease = 0, due_at = ? WHERE state = 'waiting' AND due_at BETWEEN ? AND ? AND lease <> 0"
	err := s.transact(ctx, func(tx *gorm.DB) error {
		now := s.Now()
		_, err := exec(tx, statement, now.UnixMicro(), now.UnixMicro(), now.Add(horizon).UnixMicro())
		if err == nil {
			_, err = exec(tx, "DELETE FROM jmsg_reservations WHERE id NOT IN (SELECT id FROM jmsg_early_cancels)")
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("releasing leases: %w", err)
	}
	return nil
}

// LostLeases picks the deliveries whose rows are gone, or have another lease.
func (s *Deliveries) LostLeases(ctx context.Context, held []model.Delivery) (lost []model.ID, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	ids := make([]model.ID, len(held))
	for i := range held {
		ids[i] = held[i].ID
	}
	leases, err := tokensByID(s.reader.WithContext(ctx), "SELECT id, lease FROM jmsg_deliveries WHERE id IN ", ids, "")
	if err != nil {
		return nil, fmt.Errorf("checking leases: %w", err)
	}
	for _, d := range held {
		if leases[d.ID] != d.Lease {
			lost = append(lost, d.ID)
		}
	}
	return lost, nil
}

// Amend offers some of a ref's waiting deliveries that no node holds to amend, which reports whether it
// changed one. It saves those, and returns their number.
func (s *Deliveries) Amend(ctx context.Context, ref model.Ref, amend func(*model.Delivery) bool) (int, error) {
	const step = 500
	var changed []*model.Delivery
	err := s.transact(ctx, func(tx *gorm.DB) error {
		waiting, err := selectDeliveries(tx, s.waitingFor()+" AND (lease = 0 OR due_at <= ?) ORDER BY due_at LIMIT ?"+s.dialect.skipLocked,
			int64(ref), s.Now().UnixMicro(), step)
		if err != nil {
			return err
		}
		changed = slices.DeleteFunc(waiting, func(d *model.Delivery) bool {
			d.Lease = 0
			return !amend(d)
		})
		if _, err = s.saveInOrder(tx, nil, changed); err != nil {
			return err
		}
		return s.noteDeaths(tx, changed, 1)
	})
	if err != nil {
		return 0, fmt.Errorf("amending deliveries: %w", err)
	}
	return len(changed), nil
}
