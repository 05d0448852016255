package metrics

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/model"
)

type recordedRates struct {
	now     time.Time
	failure error
	writes  [][]model.RatePoint
	prunes  int
}

func (r *recordedRates) Now() time.Time { return r.now }

func (r *recordedRates) Save(_ context.Context, _ model.ID, points []model.RatePoint) error {
	if r.failure == nil {
		r.writes = append(r.writes, slices.Clone(points))
	}
	return r.failure
}

func (r *recordedRates) SaveTeams(context.Context, model.ID, map[string][]model.RatePoint) error {
	return errors.New("no row has a team")
}

func (r *recordedRates) Prune(context.Context) error { r.prunes++; return nil }

func TestRatesAreWrittenOnlyOnNewsAndOutlastAnOutage(t *testing.T) {
	t.Parallel()
	start := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	m, store := New("test", nil), &recordedRates{now: start}
	w := m.NewRateWriter(store)
	counts := model.Counts{At: start, ByRef: map[model.Ref]model.Count{1: {Waiting: 2}, 2: {Waiting: 3}}}
	minute := func(sent int64, counts model.Counts) {
		m.totals[receivedTotal].Add(sent)
		w.Collect(counts)
		require.Equal(t, store.failure, w.Save(t.Context()))
		store.now = store.now.Add(time.Minute)
	}
	minute(1, counts)
	minute(0, counts)
	require.Equal(t, [][]model.RatePoint{{{At: start, Sent: 1, Waiting: 5}}}, store.writes)

	store.failure = errors.New("away")
	for range 100 {
		minute(7, model.Counts{})
	}
	store.failure = nil
	minute(0, counts)
	require.Len(t, store.writes, 2)
	require.Len(t, store.writes[1], model.RateSteps)
	require.Equal(t, model.RatePoint{At: start.Add(101 * time.Minute), Sent: 7, Waiting: 5}, store.writes[1][model.RateSteps-1])
	require.Equal(t, 2, store.prunes)
}

func TestARepeatThatShowsLateIsTakenOffTheStepThatCountedIt(t *testing.T) {
	m, store := New("test", nil), &recordedRates{now: time.Date(2030, 1, 1, 9, 0, 59, 0, time.UTC)}
	writer := m.NewRateWriter(store)
	m.totals[receivedTotal].Add(5)
	writer.Collect(model.Counts{})
	require.NoError(t, writer.Save(t.Context()))

	store.now = store.now.Add(2 * time.Second)
	m.totals[repeatsTotal].Add(3)
	writer.Collect(model.Counts{})
	require.True(t, writer.all.unsaved)
	require.Equal(t, []model.RatePoint{{At: store.now.Add(-61 * time.Second), Sent: 2}}, writer.all.steps)
}
