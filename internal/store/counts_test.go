package store

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func TestCountsSumUpEachConsumer(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		var newestDead model.MessageInfo
		for range 12 {
			newestDead = show(t, s, remember(t, s, "Order", model.StateDead, model.StateWaiting))
		}
		refund := show(t, s, remember(t, s, "Refund", model.StateWaiting))
		line := rememberOrderGroup(t, s, 11)
		remember(t, s, "Typo")

		var counts model.Counts
		var dead model.DeadGroups
		testrig.WaitFor(t, "the counts", func() bool {
			var countErr, deadErr error
			counts, countErr = s.Counts.ByRef(t.Context())
			dead, deadErr = s.Counts.DeadGroups(t.Context(), shop())
			require.NoError(t, errors.Join(countErr, deadErr))
			return !counts.At.IsZero() && !dead.At.IsZero()
		})
		head, consumers := show(t, s, line[0]), shop().Consumers
		assert.Equal(t, model.Count{Waiting: 11, Dead: 12, NextAt: *head.Deliveries[0].NextAt, OldestAt: head.SentAt}, counts.ByRef[consumers[0].Ref])
		assert.Equal(t, model.Count{Waiting: 1, NextAt: *refund.Deliveries[0].NextAt, OldestAt: refund.SentAt}, counts.ByRef[consumers[2].Ref])
		assert.Equal(t, model.Count{Dead: 1}, counts.ByRef[0])

		require.Len(t, dead.Items, 2)
		first := dead.Items[0]
		assert.Equal(t, model.DeadGroup{
			Name: "Order", ConsumerID: 1, URL: billingURL, Reason: model.ReasonBadStatus, Count: 12, FirstAt: first.FirstAt, LastAt: first.LastAt,
			Example: &model.Attempt{At: newestDead.SentAt, Status: 500, Response: "no"},
		}, first)
		assert.True(t, first.FirstAt.Before(first.LastAt))
		assert.Equal(t, model.ReasonUnknownMessage, dead.Items[1].Reason)
	})
}

func TestASlowCountIsMadeRarelyAndNeverWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c cached[int]
		builds := make(chan struct{}, 1000)
		get := func() int {
			began := time.Now()
			value, err := c.get(t.Context(), func(ctx context.Context) (int, error) {
				builds <- struct{}{}
				select {
				case <-time.After(3 * time.Second):
				case <-ctx.Done():
				}
				return len(builds), ctx.Err()
			})
			require.NoError(t, err)
			assert.LessOrEqual(t, time.Since(began), refreshWait)
			return value
		}
		assert.Zero(t, get())
		time.Sleep(time.Hour)
		assert.Len(t, builds, 1, "nobody asked")
		for range 600 {
			assert.Positive(t, get())
			time.Sleep(time.Second)
		}
		assert.InDelta(t, 11, len(builds), 1)
		c.forget()
		get()
		c.close()
	})
}

func TestAQuickCountIsFreshAndOutlastsAFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c cached[int]
		get := func(value int, err error) (int, error) {
			return c.get(t.Context(), func(context.Context) (int, error) { return value, err })
		}
		for want := range 3 {
			c.forget()
			got, _ := get(want, nil)
			assert.Equal(t, want, got)
		}
		time.Sleep(minFreshTime)
		got, err := get(0, errors.New("away"))
		assert.Equal(t, 2, got)
		assert.Error(t, err)
	})
}
