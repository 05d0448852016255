package console_test

import (
	"context"
	"log/slog"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/client/worker"
	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func awaitTask(t *testing.T, n nodetest.Node, id string, state model.TaskState) {
	t.Helper()
	testrig.WaitFor(t, "a task that is "+string(state), func() bool { return nodetest.Get[model.Task](n, "/v1/tasks/"+id).State == state })
}

func TestCancellingATaskThatHasJustSucceededSaysSo(t *testing.T) {
	testrig.Slow(t)
	t.Parallel()
	settings := nodetest.Servers(t)
	n := nodetest.Start(t, settings)
	submitTask(n, "export", "7")
	w := newWindow(t, n.URL)
	w.open("#/tasks")
	w.press("Cancel…")
	w.sees("It will not start")

	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() {
		handlers := map[string]worker.Handler{"export": func(context.Context, *worker.Task) error { return nil }}
		assert.NoError(t, worker.Run(t.Context(), worker.Config{URLs: settings.AMQPURLs, Handlers: handlers, Logger: slog.New(slog.DiscardHandler)}))
	})
	awaitTask(t, n, "7", model.TaskSucceeded)
	w.save("Cancel task")
	w.sees("Nothing was cancelled: the task had already ended as succeeded")
	w.open("#/audit")
	w.sees("cancel: no effect, since the task had ended as succeeded")
}

func TestAnInstructionWithTheBrokerAwayIsShownAsUnsentAndArrivesLater(t *testing.T) {
	testrig.Slow(t)
	t.Parallel()
	settings := nodetest.Servers(t)
	startWorker(t, settings)
	broker, url := testrig.ProxyURL(t, settings.AMQPURLs[0])
	viaProxy := settings
	viaProxy.AMQPURLs = []string{url}
	n := nodetest.Start(t, viaProxy)
	submitTask(n, "transcode", "7")
	awaitTask(t, n, "7", model.TaskRunning)
	w := newWindow(t, n.URL)
	w.open("#/tasks/7")

	broker.Refuse()
	w.press("Cancel…")
	w.save("Cancel task")
	w.sees("The cancel is saved, but has not reached the worker", "Not sent yet")
	w.open("#/audit")
	w.sees("cancel: saved, but the worker could not be reached yet")

	require.NoError(t, broker.Heal())
	awaitTask(t, n, "7", model.TaskCancelled)
}
