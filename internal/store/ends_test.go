package store_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/internal/test/storetest"
	"github.com/jmsg-relay/jmsg/model"
)

func ending(d model.Delivery, state model.State, response string) model.Change {
	change := model.Change{Delivery: d, Lease: d.Lease}
	change.Delivery.State, change.Delivery.Lease, change.Delivery.Tries = state, 0, 1
	change.Delivery.AddAttempt(model.Attempt{Response: response})
	return change
}

func TestEachRowOfABatchGetsItsOwnEnd(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		writeBatch(t, s, waitingBatch(s, 1, 150))
		var changes []model.Change
		for lease := range int64(6) {
			for i, c := range claimUntil(t, s, lease+1, s.Now().Add(time.Hour)) {
				change := ending(c.Delivery, []model.State{model.StateDelivered, model.StateDead}[i%2], fmt.Sprintf("'?\\ %d é", len(changes)))
				change.Delivery.URL, change.Delivery.Tries = fmt.Sprintf("http://é/%d", i%3), 1+i%4
				changes = append(changes, change)
			}
		}
		require.Len(t, changes, 150)
		changes[0].Lease = 2 // the token of other rows in the batch
		writeBatch(t, s, model.Batch{Changes: changes})

		for i, change := range changes {
			message, err := s.History.Message(t.Context(), change.Delivery.MessageID, &model.Config{})
			require.NoError(t, err)
			got, want := message.Deliveries[0], change.Delivery
			if i == 0 {
				assert.Equal(t, model.StateRunning, got.State)
				continue
			}
			assert.Equal(t, []any{want.State, want.URL, want.Attempts}, []any{got.State, got.URL, got.Attempts})
		}
	})
}

func TestAStaleEndDoesNotHideALaterOneInItsBatch(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		writeBatch(t, s, waitingBatch(s, 1, 1))
		stale := ending(claimUntil(t, s, 1, s.Now())[0].Delivery, model.StateDead, "stale")
		current := ending(claimUntil(t, s, 2, s.Now())[0].Delivery, model.StateDelivered, "current")
		writeBatch(t, s, model.Batch{Changes: []model.Change{stale, current}})
		message, err := s.History.Message(t.Context(), current.Delivery.MessageID, &model.Config{})
		require.NoError(t, err)
		assert.Equal(t, model.StateDelivered, message.Deliveries[0].State)
	})
}
