package tasks

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/jmsg-relay/jmsg/internal/publish"
	"github.com/jmsg-relay/jmsg/model"
)

// PublishDue publishes the tasks that a crash or an absent broker left without a message, and those whose retry
// is due. Call it every second, if there is a broker.
func (s *Service) PublishDue(ctx context.Context) error {
	ids, err := s.store.ToPublish(ctx)
	if err != nil || len(ids) == 0 {
		return err
	}
	// A lease that is taken in vain would put its task behind later ones.
	if err := s.options.Pool.Ping(ctx); err != nil {
		return err
	}
	return forEach(ctx, ids, s.publishIfDue)
}

// Sweep takes tasks from AMQP workers that are gone, sends the instructions that are owed, publishes again what a queue has
// lost, and drops what it has too many. Call it every few seconds, if there is a broker: the broker logs each question about a live worker.
func (s *Service) Sweep(ctx context.Context) error {
	active, err := s.store.Active(ctx)
	if err != nil {
		return err
	}
	workersErr := forEach(ctx, active, s.checkWorkerOf)
	missions, err := s.store.QueuedMissions(ctx)
	return cmp.Or(workersErr, err, forEach(ctx, missions, s.refill), s.dropCopies(ctx))
}

// forEach goes on past the trouble of one task or queue, but not past an outage. It returns the first error.
func forEach(ctx context.Context, keys []string, do func(context.Context, string) error) (first error) {
	for _, key := range keys {
		err := do(ctx, key)
		if errors.Is(err, model.ErrNotFound) {
			continue
		}
		if first = cmp.Or(first, err); publish.IsOutage(err) || ctx.Err() != nil {
			break
		}
	}
	return first
}

func (s *Service) checkWorkerOf(ctx context.Context, missionID string) error {
	seen, err := s.store.Get(ctx, missionID)
	if err != nil || !seen.State.Active() || seen.Held() {
		return err
	}
	alive, err := s.options.Broker.WorkerAlive(ctx, seen.Worker)
	if err != nil {
		return err
	}
	if alive {
		return s.sendOwed(ctx, seen)
	}
	return s.takeAway(ctx, missionID, func(t task, _ time.Time) bool { return t.Worker == seen.Worker })
}

// takeAway takes a task from its worker if that is gone, and offers it to the others.
func (s *Service) takeAway(ctx context.Context, missionID string, isGone func(task, time.Time) bool) error {
	var lost string
	after, err := s.change(ctx, missionID, func(t task, now time.Time) error {
		if lost = ""; t.State.Active() && isGone(t, now) {
			lost = t.Worker
			t.loseWorker(lost, now)
		}
		return nil
	})
	if err != nil || lost == "" {
		return err
	}
	s.options.Logger.Warn("a task lost its worker", "missionID", missionID, "worker", lost, "state", after.State)
	s.tryNow(ctx, missionID, func(ctx context.Context) error { return s.offerAgain(ctx, missionID) })
	return nil
}

// refill publishes the queued tasks of a mission whose queue is empty: it was purged, or lost with the broker's
// disk, or a worker dropped them. One that a worker has in hand after all gets a second copy, which does no harm.
func (s *Service) refill(ctx context.Context, mission string) error {
	if ready, err := s.options.Broker.ReadyTasks(ctx, mission); err != nil || ready > 0 {
		return err
	}
	before := s.now().Add(-s.options.MissingAfter)
	ids, err := s.store.PublishedBefore(ctx, mission, before)
	if err != nil || len(ids) == 0 {
		return err
	}
	// The last task of a long queue is absent for a moment, between the queue and its start.
	time.Sleep(handoverTime)
	return forEach(ctx, ids, func(ctx context.Context, missionID string) error {
		return s.publishIf(ctx, missionID, func(t task, _ time.Time) bool { return !t.PublishedAt.IsZero() && !t.PublishedAt.After(before) })
	})
}
