package coalesce

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestCallersShareRunsThatBeganAfterThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var table, read, runs atomic.Int64
		job := New(func(context.Context) error {
			runs.Add(1)
			seen := table.Load()
			time.Sleep(10 * time.Millisecond)
			read.Store(seen)
			return nil
		})
		var callers sync.WaitGroup
		for range 1000 {
			callers.Go(func() {
				written := table.Add(1)
				assert.NoError(t, job.Do(t.Context(), 90*time.Millisecond))
				assert.GreaterOrEqual(t, read.Load(), written)
			})
			time.Sleep(time.Millisecond)
		}
		callers.Wait()
		assert.LessOrEqual(t, runs.Load(), int64(11))
	})
}

func TestACallerThatGivesUpFailsNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		job := New(func(ctx context.Context) error {
			time.Sleep(time.Second)
			return ctx.Err()
		})
		hasty, cancel := context.WithTimeout(t.Context(), 1500*time.Millisecond)
		defer cancel()
		var callers sync.WaitGroup
		for _, ctx := range []context.Context{t.Context(), hasty, t.Context()} {
			callers.Go(func() { assert.Equal(t, ctx == hasty, job.Do(ctx, 0) != nil) })
			synctest.Wait()
		}
		callers.Wait()
	})
}
