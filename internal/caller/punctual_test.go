package caller

import (
	"context"
	"io"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// freezing is a body, and the context of a process that stands still while it reads that body.
// From then on the deadline has passed, but its timer has not yet fired.
type freezing struct {
	context.Context
	io.ReadCloser
	fire   context.CancelFunc
	thawed atomic.Bool
}

func (f *freezing) Read(into []byte) (int, error) {
	if !f.thawed.Swap(true) {
		time.AfterFunc(100*time.Millisecond, f.fire)
	}
	return f.ReadCloser.Read(into)
}

func (f *freezing) Deadline() (time.Time, bool) {
	if f.thawed.Load() {
		return time.Now().Add(-time.Second), true
	}
	return time.Now().Add(time.Minute), true
}

func TestARequestIsNotSentAfterAFreezeThatOutlastedItsDeadline(t *testing.T) {
	eachWay(t, func(t *testing.T, w way) {
		var whole atomic.Int64
		caller, call := w.to(t, func(_ http.ResponseWriter, r *http.Request) {
			if _, err := io.ReadAll(r.Body); err == nil {
				whole.Add(1)
			}
		})
		// The first time it has to dial, and the second it finds a kept connection.
		for sent := range 2 {
			process := &freezing{}
			process.Context, process.fire = context.WithCancel(t.Context())
			request, err := call.request(punctual{Context: process})
			require.NoError(t, err)
			process.ReadCloser, request.Body = request.Body, process
			response, err := caller.pool.RoundTrip(request)
			if !assert.Error(t, err) {
				require.NoError(t, response.Body.Close())
			}
			require.Empty(t, caller.Post(t.Context(), call).Failure)
			assert.EqualValues(t, sent+1, whole.Load())
		}
	})
}

func TestARecheckCanCutARequestOff(t *testing.T) {
	eachWay(t, func(t *testing.T, w way) {
		caller, call := w.to(t, func(http.ResponseWriter, *http.Request) { t.Error("it was sent") })
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		call.Recheck = cancel
		assert.True(t, caller.Post(ctx, call).CutOff)
	})
}
