package store

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/model"
)

// shopWhere is shop with an edit to its first consumer.
func shopWhere(edit func(*model.ConsumerRow)) *model.Config {
	rows := shop().Rows
	edit(&rows.Consumers[0])
	return model.NewConfig(rows, noExpressions{})
}

func expiringInAMinute(row *model.ConsumerRow) { row.ExpireAfter = new(int64(60)) }

// swept reads each backlog whole, or only by due time.
func swept(t *testing.T, s *Store, config *model.Config, whole bool) (total int64) {
	t.Helper()
	if s.Expiry.wholeAt = nil; !whole {
		s.Expiry.wholeAt = map[model.Ref]time.Time{config.Consumers[0].Ref: model.Never}
	}
	require.NoError(t, s.Expiry.Sweep(t.Context(), config, func(_ model.Ref, count int64) { total += count }))
	return total
}

func TestWaitingDeliveriesExpireWhateverTheyWaitFor(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		config := shopWhere(expiringInAMinute)
		paused := newRecord(s, "Order", s.Now(), model.StateWaiting)
		paused.Deliveries[0].Reason, paused.Deliveries[0].DueAt = model.ReasonPaused, s.Now()
		write(t, s, paused)
		retried := remember(t, s, "Order", model.StateWaiting, model.StateWaiting)
		running := remember(t, s, "Order", model.StateRunning)
		rememberOrderGroup(t, s, 3)

		passTime(s, 50*time.Second)
		assert.Zero(t, swept(t, s, config, true))
		passTime(s, 11*time.Second)
		assert.Zero(t, swept(t, s, shopWhere(func(row *model.ConsumerRow) { row.ExpireAfter, row.MaxParallel = new(int64(1)), new(int64(0)) }), true), "the row is invalid")
		assert.EqualValues(t, 2, swept(t, s, config, false), "the paused one and the key's first")
		assert.EqualValues(t, 3, swept(t, s, config, true))
		assert.Equal(t, []string{"1:dead", "2:waiting"}, outline(t, s, retried))
		assert.Equal(t, model.ReasonExpired, show(t, s, retried).Deliveries[0].Reason)
		assert.Equal(t, []string{"1:running"}, outline(t, s, running))
		assertNoOrderGroups(t, s)

		passTime(s, longestLease)
		assert.EqualValues(t, 1, swept(t, s, config, true), "its node is gone")
	})
}

func TestTheTimeToExpireStartsAtAScheduleOrAReplay(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		config := shopWhere(expiringInAMinute)
		scheduled := scheduledRecord(s) // without FirstDue, as the release writes it
		write(t, s, scheduled)
		dead := remember(t, s, "Order", model.StateDead)
		passTime(s, time.Until(scheduled.Message.DeliverAt)-time.Second)
		assert.Zero(t, swept(t, s, config, true))
		passTime(s, 2*time.Second)
		require.Equal(t, 1, replayed(t, s, model.Selection{ID: dead}, ""))

		claimed := claimDue(t, s, 1)
		require.Len(t, claimed, 2)
		for _, d := range claimed {
			assert.WithinDuration(t, scheduled.Message.DeliverAt, d.FirstDue, 30*time.Second)
			d.Reason, d.DueAt = model.ReasonRetry, s.Now().Add(time.Hour)
			conclude(t, s, d)
		}
		assert.Zero(t, swept(t, s, config, true))
		passTime(s, time.Minute)
		assert.EqualValues(t, 2, swept(t, s, config, true))
	})
}
