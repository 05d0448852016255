package store

import (
	"context"
	"database/sql"
	"fmt"
	"sync"
	"time"

	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/model"
)

// An order group goes on when its head finishes. A head that is deleted or ended by plain SQL never
// does, so nodes go through the groups, and take out the places that stand for nothing.

const (
	// repairTime is how long one call goes on to further groups. The next waits repairRest times as long as it took.
	repairTime = 50 * time.Millisecond
	repairRest = 20
)

// groupRepair is how far the round through the groups has come.
type groupRepair struct {
	sync.Mutex
	after  model.ID
	nextAt time.Time
}

// withDelivery follows "jmsg_order_places p", and isVacant then holds for a place that stands for nothing.
const (
	withDelivery = " LEFT JOIN jmsg_deliveries d ON d.id = p.delivery_id"
	lacksMessage = "(SELECT 1 FROM jmsg_messages m WHERE m.id = d.message_id) IS NULL"
	isVacant     = "(" + lacksMessage + " OR d.state <> 'waiting' AND (SELECT 1 FROM jmsg_order_holds h WHERE h.delivery_id = d.id AND d.state = 'dead') IS NULL)"
)

// RepairGroups lets the order groups go on whose head is gone. Where there are many groups, each call looks at the next ones.
func (s *Holds) RepairGroups(ctx context.Context) error {
	r := &s.repair
	r.Lock()
	defer r.Unlock()
	began := time.Now()
	if began.Before(r.nextAt) {
		return nil
	}
	defer func() { r.nextAt = time.Now().Add(min(repairRest*time.Since(began), time.Minute)) }()
	for {
		stuck, last, err := s.stuckGroups(ctx, r.after)
		for i := 0; i < len(stuck) && err == nil; i++ {
			err = s.repairGroup(ctx, stuck[i])
		}
		if err != nil {
			return fmt.Errorf("repairing order groups: %w", err)
		}
		if r.after = last; last.IsZero() || time.Since(began) > repairTime {
			return nil
		}
	}
}

// stuckGroups looks at some groups after one. It returns the last of them, or zero if none follows.
func (s *Holds) stuckGroups(ctx context.Context, after model.ID) (stuck []model.ID, last model.ID, err error) {
	query := "SELECT g.line, CASE WHEN " + isVacant + " OR d.state = 'waiting' AND d.due_at = ? THEN 1 ELSE 0 END" +
		" FROM (SELECT line, MIN(place) AS head FROM jmsg_order_places" + s.dialect.index("jmsg_order_places_line") +
		" WHERE line > ? GROUP BY line ORDER BY line LIMIT ?) g JOIN jmsg_order_places p ON p.place = g.head" + withDelivery + " ORDER BY g.line"
	seen := 0
	err = s.read(ctx, func(db *gorm.DB) error {
		return each(db, query, []any{model.Never.UnixMicro(), after[:], reviewStep}, func(rows *sql.Rows) error {
			var group sql.RawBytes
			var isStuck bool
			err := rows.Scan(&group, &isStuck)
			if last, seen = toID(group), seen+1; isStuck {
				stuck = append(stuck, last)
			}
			return err
		})
	})
	if seen < reviewStep {
		last = model.ID{}
	}
	return stuck, last, err
}

// repairGroup takes out the vacant places, with the rows of deliveries whose message is gone, and makes the head due.
func (s *Holds) repairGroup(ctx context.Context, group model.ID) (err error) {
	places := "SELECT p.delivery_id FROM jmsg_order_places p" + s.dialect.index("jmsg_order_places_line") + withDelivery + " WHERE p.line = ? AND "
	for more := true; more && err == nil; {
		err = s.transact(ctx, func(tx *gorm.DB) error {
			vacant, err := selectIDs(tx, sqlOf(places+isVacant+" ORDER BY p.place LIMIT ?", group[:], reviewStep))
			if err != nil {
				return err
			}
			more = len(vacant) == reviewStep
			orphans, err := selectIDs(tx, allOf(idsIn("d.id", vacant), sqlOf(lacksMessage)).between("SELECT d.id FROM jmsg_deliveries d WHERE ", ""))
			if err != nil {
				return err
			}
			if err := s.deleteByID(tx, "jmsg_deliveries", s.dialect.byID, orphans); err != nil {
				return err
			}
			return s.deliveries.leaveGroups(tx, []model.ID{group}, vacant, vacant)
		})
	}
	return err
}

// idsIn is the condition that a column holds one of the IDs, of which there may be none.
func idsIn(column string, ids []model.ID) clause {
	if len(ids) == 0 {
		return sqlOf("1 = 0")
	}
	return idIn(column, ids)
}
