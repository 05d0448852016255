package tasks

import (
	"context"
	"errors"
	"time"

	"github.com/jmsg-relay/jmsg/internal/publish"
	"github.com/jmsg-relay/jmsg/model"
)

// handoverTime covers a task's way from one holder to the next. For one, the broker may
// give a dead worker's task to another before it has removed that worker's queue.
const handoverTime = 250 * time.Millisecond

// Start is the gate: it says whether the worker is to run the ticket's task.
func (s *Service) Start(ctx context.Context, ticket string, report model.StartReport) (model.StartAnswer, error) {
	id, err := s.admit(ctx, ticket, checkWorker(report.Queue))
	if err != nil {
		return model.StartAnswer{}, err
	}
	answer, t, err := s.start(ctx, id, report.Queue, "")
	if err == nil && answer.Reason == model.RefusedRunning {
		var alive bool
		if alive, err = s.staysAlive(ctx, t.Worker); err == nil && !alive {
			answer, t, err = s.start(ctx, id, report.Queue, t.Worker)
		}
	}
	if err != nil {
		return model.StartAnswer{}, err
	}
	s.tryNow(ctx, id.missionID(), func(ctx context.Context) error {
		if !answer.Run {
			return s.sendRefusal(ctx, id.missionID(), report.Queue)
		}
		return s.sendOwed(ctx, t)
	})
	return answer, nil
}

// start first takes the task from the worker named gone, if there is one.
func (s *Service) start(ctx context.Context, id identity, worker, gone string) (answer model.StartAnswer, after model.TaskRecord, err error) {
	after, err = s.changeSigned(ctx, id, func(t task, now time.Time) error {
		t.loseWorker(gone, now)
		answer = t.start(worker, now)
		return nil
	})
	if errors.Is(err, model.ErrNotFound) {
		return model.StartAnswer{Reason: model.RefusedUnknown}, after, nil
	}
	return answer, after, err
}

func (s *Service) staysAlive(ctx context.Context, worker string) (bool, error) {
	alive, err := s.options.Broker.WorkerAlive(ctx, worker)
	if err == nil && alive {
		time.Sleep(handoverTime)
		alive, err = s.options.Broker.WorkerAlive(ctx, worker)
	}
	if err != nil {
		return false, publish.Unavailable("another worker has the task, and there is no telling whether it lives: %v", err)
	}
	return alive, nil
}

// Progress records how far the ticket's task is. Its error matches model.ErrConflict if the worker does not have the task.
func (s *Service) Progress(ctx context.Context, ticket string, report model.ProgressReport) (model.TaskReceipt, error) {
	id, err := s.admit(ctx, ticket, checkProgress(report))
	if err != nil {
		return model.TaskReceipt{}, err
	}
	t, err := s.changeSigned(ctx, id, func(t task, _ time.Time) error { return t.progress(report) })
	return receiptOf(t), err
}

// End records the outcome of the ticket's task, or queues it again. Its error is as Progress's.
func (s *Service) End(ctx context.Context, ticket string, report model.EndReport) (model.TaskReceipt, error) {
	id, err := s.admit(ctx, ticket, checkEnd(&report))
	if err != nil {
		return model.TaskReceipt{}, err
	}
	t, err := s.changeSigned(ctx, id, func(t task, now time.Time) error { return t.end(report, now) })
	if err == nil && t.State == model.TaskQueued {
		s.tryNow(ctx, t.MissionID, func(ctx context.Context) error { return s.publishIfDue(ctx, t.MissionID) })
	}
	return receiptOf(t), err
}

// admit returns the ticket's task. A wrong signature comes before what is wrong with the report.
func (s *Service) admit(ctx context.Context, ticket string, reportErr error) (identity, error) {
	subject, err := s.subjectOf(ctx, forTask, ticket)
	if err != nil {
		return "", err
	}
	return identity(subject), reportErr
}

func (s *Service) changeSigned(ctx context.Context, id identity, rule func(task, time.Time) error) (model.TaskRecord, error) {
	return s.change(ctx, id.missionID(), func(t task, now time.Time) error {
		if identityOf(t.TaskRecord) != id {
			return model.Errorf(model.CodeNotFound, "this URL is for an earlier task with the same missionID")
		}
		return rule(t, now)
	})
}
