package tasks

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestWaitingClaimsShareOneQueryAndATaskCallsOneOfThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var looks, called, left atomic.Int32
		queued := make(chan []string, 1)
		l := newLobby(func(_ context.Context, missions []string) ([]string, error) {
			assert.Equal(t, []string{"a", "b"}, missions)
			if looks.Add(1); len(queued) == 0 {
				return nil, nil
			}
			return <-queued, nil
		})
		for range 50 {
			go func() {
				if ok, _ := l.wait(t.Context(), []string{"b", "a"}); ok {
					called.Add(1)
				}
				left.Add(1)
			}()
		}
		time.Sleep(10*lookEvery + lookEvery/2)
		assert.EqualValues(t, 10, looks.Load())

		queued <- []string{"a", "b"}
		l.announce()
		synctest.Wait()
		assert.EqualValues(t, 2, called.Load())

		l.close()
		time.Sleep(time.Hour)
		assert.Equal(t, []int32{11, 2, 50}, []int32{looks.Load(), called.Load(), left.Load()})
	})
}
