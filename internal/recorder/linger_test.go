package recorder_test

import (
	"context"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jmsg-relay/jmsg/internal/recorder"
	"github.com/jmsg-relay/jmsg/model"
)

// slowStore takes a millisecond for a commit, and tells of its size.
type slowStore chan int

func (slowStore) Now() time.Time { return time.Now() }

func (s slowStore) Write(_ context.Context, batch model.Batch) ([]model.Due, error) {
	time.Sleep(time.Millisecond)
	s <- len(batch.Changes)
	return nil, nil
}

func TestChangesLingerUntilOneMayNotOrTheBatchIsFull(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		commits := make(slowStore, 10)
		r := recorder.New(recorder.Options[int]{Store: commits, Done: func(recorder.Result[int]) {}, Logger: slog.New(slog.DiscardHandler)})
		go r.Run(t.Context())
		add := func(count int, mayLinger bool) {
			for range count {
				r.Add(recorder.Entry[int]{Change: &model.Change{}, MayLinger: mayLinger})
				synctest.Wait()
			}
		}
		expect := func(size int, after time.Duration) {
			t.Helper()
			began := time.Now()
			assert.Equal(t, size, <-commits)
			assert.Equal(t, after, time.Since(began))
		}

		add(1, false)
		add(3, true) // during that write
		expect(1, time.Millisecond)
		expect(3, 51*time.Millisecond)

		add(2, true)
		add(1, false)
		expect(3, time.Millisecond)

		add(512, true)
		expect(512, time.Millisecond)
	})
}
