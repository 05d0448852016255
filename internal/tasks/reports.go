package tasks

import (
	"cmp"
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
	from, err := s.admit(ctx, ticket, report.Queue, nil)
	if err != nil {
		return model.StartAnswer{}, err
	}
	if from.claimed() {
		return s.startAgain(ctx, from)
	}
	answer, t, err := s.start(ctx, from, "")
	if err == nil && answer.Reason == model.RefusedRunning && !t.Held() {
		var alive bool
		if alive, err = s.staysAlive(ctx, t.Worker); err == nil && !alive {
			answer, t, err = s.start(ctx, from, t.Worker)
		}
	}
	if err != nil {
		return model.StartAnswer{}, err
	}
	s.tryNow(ctx, from.task.missionID(), func(ctx context.Context) error {
		if !answer.Run {
			return s.sendRefusal(ctx, from.task.missionID(), from.worker)
		}
		return s.sendOwed(ctx, t)
	})
	return answer, nil
}

// start first takes the task from the worker named gone, if there is one.
func (s *Service) start(ctx context.Context, from reporter, gone string) (answer model.StartAnswer, after model.TaskRecord, err error) {
	after, err = s.changeSigned(ctx, from, func(t task, now time.Time) error {
		t.loseWorker(gone, now)
		answer = t.start(from.worker, now)
		return nil
	})
	if errors.Is(err, model.ErrNotFound) {
		return model.StartAnswer{Reason: model.RefusedUnknown}, after, nil
	}
	return answer, after, err
}

// startAgain answers a worker that reports the start of a task that it has claimed. A claim that is lost stays lost.
func (s *Service) startAgain(ctx context.Context, from reporter) (model.StartAnswer, error) {
	t, err := s.changeSigned(ctx, from, func(t task, now time.Time) error {
		return t.progress(model.ProgressReport{Queue: from.worker}, now)
	})
	if errors.Is(err, model.ErrConflict) {
		return model.StartAnswer{Reason: model.RefusedLost}, nil
	}
	return model.StartAnswer{Run: true, Attempt: t.Attempt, Paused: t.PauseWanted}, err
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

// Progress records how far the ticket's task is, and gives a worker over HTTP its instructions, with URLs as
// Claim makes them. Its error matches model.ErrConflict if the worker does not have the task.
func (s *Service) Progress(ctx context.Context, ticket string, report model.ProgressReport, base string) (model.ProgressAnswer, error) {
	from, err := s.admit(ctx, ticket, report.Queue, checkProgress(report))
	if err != nil {
		return model.ProgressAnswer{}, err
	}
	signer, err := s.loadSigner(ctx)
	if err != nil {
		return model.ProgressAnswer{}, err
	}
	report.Queue, signer = from.worker, signer.at(cmp.Or(s.options.PublicURL, base))
	var instructions []model.InstructionMessage
	t, err := s.changeSigned(ctx, from, func(t task, now time.Time) error {
		if err := t.progress(report, now); err != nil || !t.Held() {
			return err
		}
		instructions = []model.InstructionMessage{}
		for _, instruction := range t.tell(report.Received) {
			instructions = append(instructions, signer.instructionMessage(t.MissionID, instruction))
		}
		return nil
	})
	return model.ProgressAnswer{TaskReceipt: receiptOf(t), PauseWanted: t.PauseWanted, CancelWanted: t.CancelWanted, Instructions: instructions}, err
}

// End records the outcome of the ticket's task, or queues it again. Its error is as Progress's.
func (s *Service) End(ctx context.Context, ticket string, report model.EndReport) (model.TaskReceipt, error) {
	reportErr := checkEnd(&report)
	from, err := s.admit(ctx, ticket, report.Queue, reportErr)
	if err != nil {
		return model.TaskReceipt{}, err
	}
	return s.end(ctx, from, report)
}

func (s *Service) end(ctx context.Context, from reporter, report model.EndReport) (model.TaskReceipt, error) {
	report.Queue = from.worker
	t, err := s.changeSigned(ctx, from, func(t task, now time.Time) error { return t.end(report, now) })
	if err == nil && t.State == model.TaskQueued {
		s.tryNow(ctx, t.MissionID, func(ctx context.Context) error { return s.offerAgain(ctx, t.MissionID) })
	}
	return receiptOf(t), err
}

// admit returns who reports on which task. A wrong signature comes before what is wrong with the report.
func (s *Service) admit(ctx context.Context, ticket, queue string, reportErr error) (reporter, error) {
	if subject, err := s.subjectOf(ctx, forClaim, ticket); err == nil {
		return parseClaim(subject), reportErr
	}
	subject, err := s.subjectOf(ctx, forTask, ticket)
	return reporter{identity(subject), queue}, cmp.Or(err, reportErr, s.checkWorker(queue))
}

func (s *Service) changeSigned(ctx context.Context, from reporter, rule func(task, time.Time) error) (model.TaskRecord, error) {
	t, err := s.change(ctx, from.task.missionID(), func(t task, now time.Time) error {
		if identityOf(t.TaskRecord) != from.task {
			return model.Errorf(model.CodeNotFound, "this URL is for an earlier task with the same missionID")
		}
		return rule(t, now)
	})
	// A worker over HTTP needs to know only one status.
	if from.claimed() && errors.Is(err, model.ErrNotFound) {
		err = model.Errorf(model.CodeConflict, "this worker does not have the task any more; stop working on it")
	}
	return t, err
}
