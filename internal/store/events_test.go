package store_test

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/internal/test/storetest"
	"github.com/jmsg-relay/jmsg/model"
	"github.com/jmsg-relay/jmsg/relay"
)

func deadBatch(s *store.Store, name string, n int) model.Batch {
	batch := waitingBatch(s, 1, n)
	for _, record := range batch.Records {
		d := &record.Deliveries[0]
		record.Message.Name, d.NameKey, d.State, d.Reason = name, name, model.StateDead, model.ReasonFilterError
	}
	return batch
}

// countDeaths has several nodes take the notes at once.
func countDeaths(t *testing.T, s *store.Store) map[model.Reason]int64 {
	var nodes sync.WaitGroup
	taken := make([][]store.Death, 3)
	for i := range taken {
		nodes.Go(func() {
			assert.NoError(t, s.Events.Advance(t.Context(), func(ledger store.Ledger) ([]byte, []*model.Record) {
				taken[i] = ledger.Deaths
				return nil, nil
			}))
		})
	}
	nodes.Wait()
	counts := map[model.Reason]int64{}
	for _, deaths := range taken {
		for _, death := range deaths {
			counts[death.Reason] += death.Count
		}
	}
	return counts
}

func TestEachDeathIsNotedOnceWhereverItHappens(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		writeBatch(t, s, deadBatch(s, "order", 1))
		assert.Empty(t, countDeaths(t, s), "nobody subscribes")
		s.Events.NoteDeaths(true)
		twice := func(batch model.Batch) { // as after a lost answer, or from the journal
			writeBatch(t, s, batch)
			writeBatch(t, s, batch)
		}
		twice(deadBatch(s, "order", 3))
		twice(deadBatch(s, model.EventDeliveryDead, 1))

		holder, standIn := keyedCopy(s, "k", "first", 1), keyedCopy(s, "k", "second", 2)
		for _, record := range []*model.Record{holder, standIn} {
			record.Deliveries[0].State, record.Deliveries[0].Reason = model.StateDead, model.ReasonInvalidBody
		}
		reserve(t, s, time.Hour, holder)
		writeRecords(t, s, standIn)
		writeRecords(t, s, holder)

		writeBatch(t, s, waitingBatch(s, 1, 4))
		var changes model.Batch
		for i, claimed := range claimUntil(t, s, 7, s.Now()) {
			d := claimed.Delivery
			d.State, d.Reason, d.Lease = model.StateDead, model.ReasonTimeout, 0
			changes.Changes = append(changes.Changes, model.Change{Delivery: d, Lease: 7 + int64(i%2)}) // every other has lost its lease
		}
		twice(changes)
		_, err := s.Deliveries.Amend(t.Context(), 1, func(d *model.Delivery) bool {
			d.State, d.Reason = model.StateDead, model.ReasonConsumerRemoved
			return true
		})
		require.NoError(t, err)

		config := relay.NewConfig(model.Rows{
			Messages:  []model.MessageRow{{ID: 1, MessageName: "order", ExchangeName: "shop", ExpireAfter: new(int64(1))}},
			Consumers: []model.ConsumerRow{{ID: 1, MessageName: "order", URL: "http://billing/"}},
		})
		old := waitingBatch(s, config.Consumers[0].Ref, 5)
		for _, record := range old.Records {
			record.Deliveries[0].FirstDue = s.Now().Add(-time.Hour)
		}
		writeBatch(t, s, old)
		require.NoError(t, s.Expiry.Sweep(t.Context(), config, func(model.Ref, int64) {}))

		assert.Equal(t, map[model.Reason]int64{
			model.ReasonFilterError: 3, model.ReasonInvalidBody: 1, model.ReasonTimeout: 2, model.ReasonConsumerRemoved: 2, model.ReasonExpired: 5,
		}, countDeaths(t, s))
		assert.Empty(t, countDeaths(t, s))
	})
}
