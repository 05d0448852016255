package store

import (
	"context"
	"fmt"
	"sync"
	"time"

	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/model"
)

const (
	// removedGrace is how long the holds of a deleted row wait for it to be inserted again, as its waiting deliveries do.
	removedGrace = time.Minute
	reviewStep   = 500
)

// Holds lists the order keys that dead deliveries hold, and frees those that nothing should hold any more.
type Holds struct {
	*core
	deliveries *Deliveries

	mu sync.Mutex
	// removedAt is when each ref with holds was first found without a row, by the store's clock.
	removedAt map[model.Ref]time.Time
	// strayAt is when to look next for holds that an older node has left behind.
	strayAt time.Time

	repair groupRepair
}

// isStray follows "jmsg_order_holds h". A node of the release replays, cancels and prunes a delivery without ending its hold.
const isStray = " LEFT JOIN jmsg_deliveries d ON d.id = h.delivery_id LEFT JOIN jmsg_order_places p ON p.delivery_id = h.delivery_id" +
	" WHERE (d.id IS NULL OR d.state <> 'dead' OR p.place IS NULL)"

// Review ends the holds of consumers that no longer have HoldOnDead or are gone, and stray ones. It asks for
// the configuration only if there are holds, and that must be fresh: another node may have seen the column set first.
func (s *Holds) Review(ctx context.Context, fresh func(context.Context) (*model.Config, error)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.review(ctx, fresh); err != nil {
		return fmt.Errorf("reviewing held order keys: %w", err)
	}
	return nil
}

func (s *Holds) review(ctx context.Context, fresh func(context.Context) (*model.Config, error)) error {
	var refs []int64
	err := s.read(ctx, func(db *gorm.DB) (err error) {
		refs, err = selectColumn[int64](db, "SELECT DISTINCT ref FROM jmsg_order_holds")
		return err
	})
	if err != nil || len(refs) == 0 {
		clear(s.removedAt)
		return err
	}
	config, err := fresh(ctx)
	if err != nil {
		return err
	}
	known := s.removedAt
	s.removedAt = map[model.Ref]time.Time{}
	for _, number := range refs {
		ref := model.Ref(number)
		switch consumer := config.Consumer(ref); {
		case consumer == nil:
			if s.removedAt[ref] = known[ref]; known[ref].IsZero() {
				s.removedAt[ref] = s.Now()
			}
		case consumer.HoldOnDead || consumer.Invalid:
			continue
		}
		if err := s.settle(ctx, sqlOf(" WHERE h.ref = ?", number), config); err != nil {
			return err
		}
	}
	if began := time.Now(); began.After(s.strayAt) {
		err = s.settle(ctx, sqlOf(isStray), nil)
		s.strayAt = time.Now().Add(min(restFactor*time.Since(began), time.Minute))
	}
	return err
}

// settle ends the holds that a query selects, step by step. With a configuration, that may keep some.
func (s *Holds) settle(ctx context.Context, which clause, config *model.Config) error {
	for {
		var found []hold
		err := s.read(ctx, func(db *gorm.DB) (err error) {
			found, err = selectHolds(db, which.between("", " LIMIT ?", reviewStep))
			return err
		})
		if err != nil || len(found) == 0 {
			return err
		}
		settled := 0
		err = s.transact(ctx, func(tx *gorm.DB) (err error) {
			settled, err = s.settleStep(tx, found, which, config)
			return err
		})
		if err != nil || settled < reviewStep {
			return err
		}
	}
}

func (s *Holds) settleStep(tx *gorm.DB, found []hold, which clause, config *model.Config) (settled int, err error) {
	ids := make([]model.ID, len(found))
	for i, h := range found {
		ids[i] = h.delivery
	}
	lock := idIn("id", ids)
	locked, err := selectDeliveries(tx, s.dialect.byID+" WHERE "+lock.text+s.dialect.forUpdate, lock.args...)
	if err != nil {
		return 0, err
	}
	rows := map[model.ID]*model.Delivery{}
	for _, d := range locked {
		rows[d.ID] = d
	}
	holds, err := selectHolds(tx, concat(which, idIn(" AND h.delivery_id", ids)))
	if err != nil {
		return 0, err
	}
	var ending []hold
	var inherited []*model.Delivery
	for _, h := range holds {
		d := rows[h.delivery]
		if d == nil || config == nil || config.Consumer(h.ref) != nil {
			ending = append(ending, h)
		} else if heir := heirOf(d, config); heir != nil {
			d.HoldOnDead, inherited = true, append(inherited, address(d, heir)) // the next review asks whether the heir holds
		} else if s.Now().Sub(s.removedAt[h.ref]) >= removedGrace {
			ending = append(ending, h)
		}
	}
	if _, err := s.deliveries.saveInOrder(tx, nil, inherited); err != nil {
		return 0, err
	}
	return len(ending) + len(inherited), s.deliveries.endHolds(tx, ending)
}

// heirOf returns the row that has the name and the URL of a delivery whose own row is gone, or nil.
func heirOf(d *model.Delivery, config *model.Config) *model.Consumer {
	if route := config.Route(d.NameKey); route != nil {
		return route.ConsumerAt(d.URL)
	}
	return nil
}
