package worker_test

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/client/worker"
	"github.com/jmsg-relay/jmsg/model"
)

const (
	claimed = `{"mission": "a", "missionID": "1", "attempt": 1, "hold": 3600, "stateCallBack":
		{"progressMissionUrl": "http://127.0.0.1:1/v1/worker/t/progress", "endMissionUrl": "http://127.0.0.1:1/v1/worker/t/end"}}`
	wrongSignature = `{"code": "forbidden", "detail": "this URL's signature is wrong"}`
)

// The server stands for a balancer that gives each connection to one node. The first gets a node that is too old for a claim's reports.
func TestAClaimOutlastsANodeThatCannotReadItsReports(t *testing.T) {
	type isOld struct{}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var connections, refused atomic.Int32
	ended := make(chan model.EndReport, 1)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/v1/tasks/claim":
			_, _ = io.WriteString(w, claimed)
		case r.Context().Value(isOld{}) == true:
			refused.Add(1)
			http.Error(w, wrongSignature, http.StatusForbidden)
		case r.URL.Path == "/v1/worker/t/progress":
			_, _ = io.WriteString(w, `{"instructions": [{"instruction": "finish", "instructionID": "i", "missionID": "1"}]}`)
		default:
			var report model.EndReport
			assert.NoError(t, json.NewDecoder(r.Body).Decode(&report))
			stop()
			select {
			case ended <- report:
			default:
			}
		}
	}))
	server.Config.ConnContext = func(ctx context.Context, _ net.Conn) context.Context {
		return context.WithValue(ctx, isOld{}, connections.Add(1) == 1)
	}
	server.Start()
	defer server.Close()

	handler := func(_ context.Context, task *worker.Task) error { return task.SetResult((<-task.Instructions()).Name) }
	require.NoError(t, worker.Run(ctx, worker.Config{
		URLs: []string{server.URL}, HTTPClient: server.Client(), Handlers: map[string]worker.Handler{"a": handler}, Logger: slog.New(slog.DiscardHandler),
	}))
	assert.Equal(t, model.EndReport{State: model.TaskSucceeded, Result: json.RawMessage(`"finish"`), Received: "i"}, <-ended)
	assert.EqualValues(t, 1, refused.Load())
}

// nodeFunc answers requests without a network, so that a test can have a clock of its own.
type nodeFunc http.HandlerFunc

func (f nodeFunc) RoundTrip(r *http.Request) (*http.Response, error) {
	answer := httptest.NewRecorder()
	f(answer, r)
	return answer.Result(), nil
}

// A node that comes back with a new database has a new key, and so refuses every URL that it gave out before.
func TestAWorkerClaimsAgainOnceNoNodeKnowsItsClaim(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithTimeout(t.Context(), 2*time.Minute)
		defer stop()
		claims := 0
		node := nodeFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/v1/tasks/claim" {
				http.Error(w, wrongSignature, http.StatusForbidden)
			} else if claims++; claims == 1 {
				_, _ = io.WriteString(w, claimed)
			} else {
				stop()
				w.WriteHeader(http.StatusNoContent)
			}
		})
		require.NoError(t, worker.Run(ctx, worker.Config{
			URLs: []string{"http://127.0.0.1:1"}, HTTPClient: &http.Client{Transport: node}, Logger: slog.New(slog.DiscardHandler),
			Handlers: map[string]worker.Handler{"a": func(context.Context, *worker.Task) error { return nil }},
		}))
		assert.Equal(t, 2, claims)
	})
}
