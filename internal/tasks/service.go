// Package tasks keeps the state of long tasks, which workers pull from RabbitMQ or claim over HTTP, and carries instructions to them.
//
// The database is the truth, and every message on the broker is a copy that can be made again: a change
// is committed first, then published, and what a crash leaves between the two the sweep publishes.
package tasks

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jmsg-relay/jmsg/internal/broker/rabbit"
	"github.com/jmsg-relay/jmsg/internal/publish"
	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/model"
)

const (
	// brokerPatience is how long a request waits for a publish that the sweep can make up for.
	brokerPatience = 2 * time.Second
	// maxLockedSends bounds the database connections that wait for the broker.
	maxLockedSends = 4
)

// Options are a service's parts and settings.
type Options struct {
	Store *store.Tasks
	// Broker and Pool are nil on the embedded back end, where all workers claim over HTTP.
	Broker *rabbit.Broker
	// Pool is not shared with messages, since a publish to a missing exchange ends its connection.
	Pool *publish.Pool
	// PublicURL is where workers reach the nodes, without a slash at its end. Without it, the URLs
	// of a claim lead to where the claim was sent, and those on the broker to OwnURL.
	PublicURL, OwnURL string
	// CallbackHosts are the hosts that callbacks may name. None means loopback.
	CallbackHosts []string
	Logger        *slog.Logger
	// MissingAfter is how long a queued task may be absent from its queue before it is published again; 30 s unless set.
	MissingAfter time.Duration
}

// Service is one node's access to the tasks. The node calls the sweeps.
type Service struct {
	options Options
	store   *store.Tasks
	signer  atomic.Pointer[signer]
	// lockedSends has an entry for each transaction that is publishing.
	lockedSends chan struct{}
	lobby       *lobby
	// copied has as its keys the missions whose queues hold copies of claimed tasks.
	copied sync.Map
	// listeningSince and listenedAt belong to EndSilentHolds.
	listeningSince, listenedAt time.Time
}

// New returns a service. It does no I/O.
func New(options Options) *Service {
	options.MissingAfter = cmp.Or(options.MissingAfter, 30*time.Second)
	return &Service{options: options, store: options.Store, lockedSends: make(chan struct{}, maxLockedSends), lobby: newLobby(options.Store.Ready)}
}

// StopWaiting ends the wait of every claim, now and later, so that none holds up the node's shutdown.
func (s *Service) StopWaiting() { s.lobby.close() }

func (s *Service) hasBroker() bool { return s.options.Broker != nil }

// Submit stores a task and queues it. With an ID that is known it changes nothing.
func (s *Service) Submit(ctx context.Context, submission model.TaskSubmission) (model.TaskReceipt, error) {
	if err := s.checkSubmission(&submission); err != nil {
		return model.TaskReceipt{}, err
	}
	now := s.now()
	task, added, err := s.store.Add(ctx, model.TaskRecord{
		Task:      model.Task{TaskSubmission: submission, State: model.TaskQueued, Instructions: []model.TaskInstruction{}, SubmittedAt: now},
		PublishAt: now.Add(publishLease),
	})
	switch {
	case err != nil:
		return model.TaskReceipt{}, err
	case task.Mission != submission.Mission:
		return model.TaskReceipt{}, model.Errorf(model.CodeConflict, "the missionID %q belongs to a task of another mission", task.MissionID)
	case added:
		s.lobby.announce()
		s.tryNow(ctx, task.MissionID, func(ctx context.Context) error { return s.publishTask(ctx, task) })
	}
	return receiptOf(task), nil
}

// Retry queues a task that has failed or was cancelled, or ends the delay of one that waits for its retry.
func (s *Service) Retry(ctx context.Context, missionID string) (model.TaskReceipt, error) {
	t, err := s.change(ctx, model.Trim(missionID), task.retry)
	if err == nil {
		s.tryNow(ctx, t.MissionID, func(ctx context.Context) error { return s.offerAgain(ctx, t.MissionID) })
	}
	return receiptOf(t), err
}

// Task returns a task, or an error that matches model.ErrNotFound.
func (s *Service) Task(ctx context.Context, missionID string) (model.Task, error) {
	task, err := s.store.Get(ctx, model.Trim(missionID))
	return task.Task, err
}

// tryNow does what the sweep would do later, so a failure is no failure of the request.
func (s *Service) tryNow(ctx context.Context, missionID string, send func(context.Context) error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), brokerPatience)
	defer cancel()
	if err := send(ctx); err != nil {
		s.options.Logger.Debug("a task's message is left to the sweep", "missionID", missionID, "error", err)
	}
}

// change applies a rule to a task, and records the callbacks that the new state calls for.
func (s *Service) change(ctx context.Context, missionID string, rule func(task, time.Time) error) (model.TaskRecord, error) {
	return s.store.Change(ctx, missionID, s.withCallbacks(rule))
}

// now has the precision that the database keeps.
func (s *Service) now() time.Time { return s.store.Now().Truncate(time.Microsecond) }

func receiptOf(task model.TaskRecord) model.TaskReceipt {
	return model.TaskReceipt{MissionID: task.MissionID, State: task.State}
}
