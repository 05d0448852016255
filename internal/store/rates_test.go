package store

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/model"
)

func TestRatesSumProcessesAndCarryTheLevel(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *Store) {
		// The start of a step, so that the hour stays the same while the test runs.
		now := time.Now().UTC().Truncate(time.Minute)
		s.clockOffset.Store(int64(time.Until(now.Add(time.Second))))
		ago := func(minutes int) time.Time { return now.Add(-time.Duration(minutes) * time.Minute) }
		first, second := model.NewID(), model.NewID()
		save := func(process model.ID, points ...model.RatePoint) {
			require.NoError(t, s.Rates.Save(t.Context(), process, points))
		}
		save(first, model.RatePoint{At: ago(200), Sent: 99, Waiting: 99}, model.RatePoint{At: ago(100), Sent: 99, Waiting: 7})
		save(first, model.RatePoint{At: ago(2), Sent: 1, Waiting: 1})
		save(second, model.RatePoint{At: ago(2), Sent: 10, Failed: 3, Dead: 1, Waiting: 2})
		save(first, model.RatePoint{At: ago(2), Sent: 5, Delivered: 4, Waiting: 3})
		require.NoError(t, s.Rates.Prune(t.Context()))

		rates, err := s.Rates.LastHour(t.Context())
		require.NoError(t, err)
		require.Equal(t, 60, rates.StepSeconds)
		require.Len(t, rates.Points, 60)
		require.Equal(t, model.RatePoint{At: ago(59), Waiting: 7}, rates.Points[0])
		require.Equal(t, []model.RatePoint{
			{At: ago(3), Waiting: 7},
			{At: ago(2), Sent: 15, Delivered: 4, Failed: 3, Dead: 1, Waiting: 3},
			{At: ago(1), Waiting: 3},
			{At: now, Waiting: 3},
		}, rates.Points[56:])
		steps, err := selectColumn[int64](s.db.WithContext(t.Context()), "SELECT DISTINCT step_at FROM jmsg_rates ORDER BY 1")
		require.NoError(t, err)
		require.Equal(t, []int64{ago(100).UnixMicro(), ago(2).UnixMicro()}, steps)
	})
}
