package console_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jmsg-relay/jmsg/client/worker"
	"github.com/jmsg-relay/jmsg/conf"
	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/model"
)

func submitTask(n nodetest.Node, mission, id string) {
	body := fmt.Sprintf(`{"mission": %q, "missionID": %q, "stateParam": {"asset": 12345678901234567890}}`, mission, id)
	n.Call("POST /v1/tasks", body).Is(http.StatusAccepted)
}

// startWorker takes one task of the mission "transcode", and keeps it at 42% until it is cancelled.
func startWorker(t *testing.T, settings conf.Settings) {
	transcode := func(ctx context.Context, task *worker.Task) error {
		if err := task.Progress(ctx, 42.5, "frame 1,020 of 2,400"); err != nil {
			return err
		}
		<-ctx.Done()
		return context.Cause(ctx)
	}
	var running sync.WaitGroup
	running.Go(func() {
		assert.NoError(t, worker.Run(t.Context(), worker.Config{
			URLs: settings.AMQPURLs, Handlers: map[string]worker.Handler{"transcode": transcode}, Grace: -1, Logger: slog.New(slog.DiscardHandler),
		}))
	})
	t.Cleanup(running.Wait)
}

func TestATaskShowsItsProgressAndIsPausedResumedAndCancelled(t *testing.T) {
	t.Parallel()
	settings := nodetest.Servers(t)
	n := nodetest.Start(t, settings)
	startWorker(t, settings)
	submitTask(n, "transcode", "film/7")
	w := newWindow(t, n.URL)
	shows := func(state string) { w.until(`document.querySelector(".badge")?.textContent === %s`, state) }

	w.open("#/tasks")
	w.sees("42%", "frame 1,020 of 2,400")
	w.press("Pause")
	shows("Paused")
	w.press("Resume")
	shows("Running")
	w.press("film/7")
	w.sees("Instructions", "12345678901234567890")
	w.press("Cancel…")
	w.save("Cancel task")
	shows("Cancelled")
	assert.Equal(t, model.TaskCancelled, nodetest.Get[model.Task](n, "/v1/tasks/film%2F7").State)
	w.press("Retry")
	shows("Running")
}
