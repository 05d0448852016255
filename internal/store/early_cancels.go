package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/model"
)

// A cancel of a message that the history lacks is kept in jmsg_early_cancels, until the message's record is written.
// It also reserves the ID, unless a copy has, which keeps the message off the fast path at no cost to others.
//
// A cancel is written before the messages are read, and a message before the cancels are. So if the two race, one sees the other.

const (
	// earlyCancelTerm is how long a cancel waits for its message.
	earlyCancelTerm = 7 * 24 * time.Hour
	// maxEarlyCancels bounds those of one name, and those that gave only an ID. Nodes count them every recountAfter.
	maxEarlyCancels = 1_000_000
	recountAfter    = 10 * time.Second
	// cancelToken marks the reservation of a cancel. Those of records are positive.
	cancelToken = -1
)

// cancelCounts has each name's early cancels as last counted, with those that this node has added since.
type cancelCounts struct {
	sync.Mutex
	byName map[string]int
	since  time.Time
}

// CancelEarly is Cancel, but for a request of one whole message it also holds if the history does not have that yet.
func (s *Revisions) CancelEarly(ctx context.Context, request model.CancelRequest, config *model.Config) (model.CancelResult, error) {
	result, err := s.Cancel(ctx, request, config)
	whole := model.Selection{ID: request.ID, Name: request.Name}
	if model.NameKey(string(request.State)) == string(model.StateWaiting) {
		whole.State = request.State
	}
	if !errors.Is(err, model.ErrNotFound) || request.Selection != whole || !mayBeOnItsWay(request.ID, s.Now()) {
		return result, err
	}
	if result, err = s.keepCancel(ctx, request.ID, model.NameKey(request.Name), request.DryRun); err != nil {
		return result, fmt.Errorf("cancelling message %s: %w", request.ID, err)
	}
	if result.HoldsUntil.IsZero() {
		return s.Cancel(ctx, request, config)
	}
	return result, nil
}

// mayBeOnItsWay reports whether the ID can be of a message that is yet to be read, and that a cancel
// would hold for. The ID of a key tells no age. A scheduled message that was sent long ago has been pruned.
func mayBeOnItsWay(id model.ID, now time.Time) bool {
	return id.IsDerived() || id.ScheduledAt().After(now.Add(-earlyCancelTerm))
}

// keepCancel keeps the cancel of a message that was not in the history a moment ago. If that has
// arrived meanwhile, nothing is kept and the result is empty.
func (s *Revisions) keepCancel(ctx context.Context, id model.ID, nameKey string, dryRun bool) (model.CancelResult, error) {
	now := s.Now()
	result := model.CancelResult{HoldsUntil: now.Add(earlyCancelTerm).UTC().Truncate(time.Second)}
	if dryRun {
		return result, nil
	}
	if err := s.admitEarlyCancel(ctx, nameKey); err != nil {
		return model.CancelResult{}, err
	}
	err := s.transact(ctx, func(tx *gorm.DB) error {
		err := s.dialect.insert(tx, "jmsg_early_cancels", "id,name_key,ends_at", []any{id[:], nameKey, result.HoldsUntil.UnixMicro()}, s.dialect.upsert("ends_at"))
		if err == nil {
			err = s.dialect.insert(tx, "jmsg_reservations", "id,token,lapses_at", []any{id[:], cancelToken, model.Never.UnixMicro()}, s.dialect.upsert("id"))
		}
		if err != nil {
			return err
		}
		holders, err := reservationsByID(tx, []model.ID{id})
		result.MaybeSent = holders[id].token != cancelToken
		return err
	})
	if err != nil {
		return model.CancelResult{}, err
	}
	var recorded map[model.ID]int64
	err = s.transact(ctx, func(tx *gorm.DB) (err error) {
		// The lock waits for a record that is being written.
		recorded, err = tokensByID(tx, "SELECT id, 0 FROM jmsg_messages"+s.dialect.index("jmsg_messages_id")+" WHERE id IN ", []model.ID{id}, s.dialect.forUpdate)
		if err != nil || len(recorded) == 0 {
			return err
		}
		// A cancel that is gone has been applied by that record.
		left, err := tokensByID(tx, "SELECT id, 0 FROM jmsg_early_cancels WHERE id IN ", []model.ID{id}, "")
		if err != nil || len(left) == 0 {
			clear(recorded)
			return err
		}
		return s.endEarlyCancels(tx, []model.ID{id})
	})
	if err != nil || len(recorded) > 0 {
		return model.CancelResult{}, err
	}
	return result, nil
}

func (s *Revisions) admitEarlyCancel(ctx context.Context, nameKey string) error {
	c := &s.earlyCancels
	c.Lock()
	defer c.Unlock()
	if time.Since(c.since) > recountAfter {
		c.byName, c.since = map[string]int{}, time.Now()
	}
	if _, counted := c.byName[nameKey]; !counted {
		err := s.read(ctx, func(db *gorm.DB) error {
			counts, err := selectColumn[int64](db, "SELECT COUNT(*) FROM jmsg_early_cancels WHERE name_key = ?", nameKey)
			if err == nil {
				c.byName[nameKey] = int(counts[0])
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	if c.byName[nameKey] >= maxEarlyCancels {
		return model.Errorf(model.CodeUnavailable, "the message is not in the history yet, and the limit of %d such cancels is reached; try again later", maxEarlyCancels)
	}
	c.byName[nameKey]++
	return nil
}

// endEarlyCancels deletes them, with the reservations that are their own.
func (s *core) endEarlyCancels(tx *gorm.DB, ids []model.ID) error {
	if err := s.deleteByID(tx, "jmsg_early_cancels", s.dialect.byID, ids); err != nil {
		return err
	}
	holders, err := reservationsByID(tx, ids)
	if err != nil {
		return err
	}
	own := slices.DeleteFunc(slices.Clone(ids), func(id model.ID) bool { return holders[id].token != cancelToken })
	return s.deleteByID(tx, "jmsg_reservations", s.dialect.byID, own)
}

// mayBeCancelled reports whether the record is of a kind that an early cancel holds for, and has something to cancel.
func mayBeCancelled(record *model.Record) bool {
	return (record.MaybeSeen || !record.Message.DeliverAt.IsZero()) &&
		slices.ContainsFunc(record.Deliveries, func(d model.Delivery) bool { return d.State != model.StateDelivered })
}

// applyEarlyCancels takes records that were just inserted, and returns them with a cancelled copy in place of each that has a cancel.
func (s *Deliveries) applyEarlyCancels(tx *gorm.DB, records []*model.Record) ([]*model.Record, error) {
	var ids, applied []model.ID
	for _, record := range records {
		if record.Cancelled = false; mayBeCancelled(record) {
			ids = append(ids, record.Message.ID)
		}
	}
	ends, err := tokensByID(tx, "SELECT id, ends_at FROM jmsg_early_cancels WHERE id IN ", ids, "")
	if err != nil || len(ends) == 0 {
		return records, err
	}
	records, now := slices.Clone(records), s.Now()
	for i, record := range records {
		if ends[record.Message.ID] > now.UnixMicro() {
			record.Cancelled, applied = true, append(applied, record.Message.ID)
			records[i] = cancelledCopy(record, now)
		}
	}
	return records, s.endEarlyCancels(tx, applied)
}

// cancelledCopy leaves the record as it is, since the transaction may be tried again.
func cancelledCopy(record *model.Record, now time.Time) *model.Record {
	cancelled := *record
	cancelled.Deliveries = slices.Clone(record.Deliveries)
	for i := range cancelled.Deliveries {
		if d := &cancelled.Deliveries[i]; d.State != model.StateDelivered {
			if d.Lease != 0 {
				d.AddAttempt(model.Attempt{At: now, Error: outcomeUnknown})
			}
			markCancelled(d, now)
		}
	}
	return &cancelled
}

// PruneEarlyCancels deletes those whose message has not come in their time.
func (s *Deliveries) PruneEarlyCancels(ctx context.Context) error {
	for {
		var ids []model.ID
		over := sqlOf("SELECT id FROM jmsg_early_cancels"+s.dialect.index("jmsg_early_cancels_end")+" WHERE ends_at < ? LIMIT ?", s.Now().UnixMicro(), maxListIDs)
		err := s.read(ctx, func(db *gorm.DB) (err error) {
			ids, err = selectIDs(db, over)
			return err
		})
		if err != nil || len(ids) == 0 {
			return err
		}
		// The lock keeps one from being deleted just as it is made again.
		err = s.transact(ctx, func(tx *gorm.DB) error {
			locked, err := selectIDs(tx, over.between("", s.dialect.forUpdate))
			if err != nil {
				return err
			}
			return s.endEarlyCancels(tx, locked)
		})
		if err != nil || len(ids) < maxListIDs {
			return err
		}
	}
}
