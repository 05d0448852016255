// Package worker runs jmsg's long tasks: it takes them one at a time, from RabbitMQ or over HTTP, reports
// their start and end to a node, and lets them be paused, cancelled and instructed.
package worker

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/jmsg-relay/jmsg/internal/publish"
	"github.com/jmsg-relay/jmsg/internal/waits"
	"github.com/jmsg-relay/jmsg/model"
)

// The causes with which a handler's context ends, as context.Cause gives them.
var (
	// ErrCancelled follows a cancel instruction.
	ErrCancelled = errors.New("the task was cancelled")
	// ErrShutdown follows the end of Run's context and of the grace. The task is handed back.
	ErrShutdown = errors.New("the worker is shutting down")
	// ErrLost follows the loss of the connection to the broker or of the worker's queue, a hold that could not be renewed, or word that another worker has the task.
	ErrLost = errors.New("the worker no longer has the task")
)

const (
	defaultGrace   = 20 * time.Second
	reconnectPause = time.Second
)

// Handler does one task, and must return soon after ctx ends. With a nil error the task has succeeded. An error
// fails it, unless ctx has ended: then it is cancelled, or handed back for another worker. A panic fails it.
type Handler func(ctx context.Context, task *Task) error

// Config says how a worker runs. URLs and Handlers must be set.
type Config struct {
	// URLs are the nodes of one RabbitMQ cluster (amqp, amqps), or jmsg's own nodes (http, https).
	// An element may be a comma-separated list.
	URLs []string
	// Token is for claims over HTTP, if the nodes need one.
	Token string
	// Hold is how long a worker over HTTP may be out of touch before it loses its task: 30 s unless set.
	Hold time.Duration
	// Handlers has one for each mission that the worker takes.
	Handlers map[string]Handler
	// OnBroadcast gets the broadcasts of the worker's own kinds while it has no task, only over AMQP. It must be quick.
	OnBroadcast func(Instruction)
	// Grace is how long a task may go on after Run's context has ended: 20 s unless set, and none if negative.
	Grace time.Duration
	// RequestedHeartbeat is 10 s unless set.
	RequestedHeartbeat time.Duration
	// TLS is for URLs, and HTTPClient for all calls to the nodes. An HTTPClient brings its own TLS.
	TLS        *tls.Config
	HTTPClient *http.Client
	// Logger is slog's default unless set.
	Logger *slog.Logger
}

// worker is one call of Run.
type worker struct {
	Config
	// dialer is nil over HTTP.
	dialer   *publish.Dialer
	missions []string
	nodes    *nodes
}

// Run takes tasks until ctx ends, and reconnects whenever it must. It then lets its task finish or
// hands it back, and returns nil. Its only errors are those of the configuration, such as a token that the nodes refuse.
func Run(ctx context.Context, config Config) error {
	w, err := newWorker(config)
	if err != nil {
		return err
	}
	var answering sync.WaitGroup
	answerCtx, stopAnswers := context.WithCancel(context.WithoutCancel(ctx))
	defer stopAnswers()
	answering.Go(func() { w.nodes.sendAnswers(answerCtx) })

	if w.dialer == nil {
		err = w.claimTasks(ctx)
	} else {
		w.serve(ctx)
	}

	close(w.nodes.answers)
	defer time.AfterFunc(callTimeout, stopAnswers).Stop()
	answering.Wait()
	w.nodes.closeIdle()
	return err
}

func newWorker(config Config) (*worker, error) {
	if len(config.Handlers) == 0 {
		return nil, model.Errorf(model.CodeInvalid, "the worker has no Handlers")
	}
	handlers := map[string]Handler{}
	for mission, handler := range config.Handlers {
		if err := model.CheckMission(mission); err != nil {
			return nil, fmt.Errorf("in Handlers: %w", err)
		}
		if mission = model.Trim(mission); handler == nil || handlers[mission] != nil {
			return nil, model.Errorf(model.CodeInvalid, "the mission %q must have exactly one handler", mission)
		}
		handlers[mission] = handler
	}
	config.Handlers, config.Grace, config.Logger = handlers, cmp.Or(config.Grace, defaultGrace), cmp.Or(config.Logger, slog.Default())
	config.Token = model.Trim(config.Token)
	urls := publish.SplitURLs(config.URLs)
	bases, err := parseBases(urls)
	w := &worker{Config: config, missions: slices.Sorted(maps.Keys(handlers)), nodes: newNodes(config, bases)}
	if err == nil && len(bases) == 0 {
		w.dialer, err = publish.NewDialer(publish.DialOptions{URLs: urls, Name: "jmsg worker", Heartbeat: config.RequestedHeartbeat, TLS: config.TLS})
	}
	return w, err
}

// serve runs one connection after another, and logs an error once for as long as it repeats.
func (w *worker) serve(ctx context.Context) {
	for logged := ""; ctx.Err() == nil; waits.Pause(ctx, reconnectPause) {
		c, err := w.connect(ctx)
		if err == nil {
			logged = ""
			err = c.takeTasks(ctx)
			c.close()
		}
		if ctx.Err() == nil && err.Error() != logged {
			logged = err.Error()
			w.Logger.Warn("the worker connects again", "error", err)
		}
	}
}
