package tasks

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// maxKeptInstructions leaves room for cancels, pauses and resumes beside the most that can be held.
const maxKeptInstructions = model.MaxHeldInstructions + 20

// task has the rules by which a task changes. They do no I/O.
type task struct{ *model.TaskRecord }

// start gives a queued task to the worker, and answers a repeated report as it did the first.
func (t task) start(worker string, now time.Time) model.StartAnswer {
	switch {
	case t.State.Finished():
		return model.StartAnswer{Reason: string(t.State)}
	case t.State.Active() && t.Worker != worker:
		return model.StartAnswer{Reason: model.RefusedRunning}
	case t.RetryAt.After(now):
		t.PublishAt = t.RetryAt // the worker drops this copy, which may be the only one
		return model.StartAnswer{Reason: model.RefusedDelayed}
	case t.State == model.TaskQueued:
		t.Worker, t.StartedAt, t.Progress = worker, now, nil
		t.Result, t.Error, t.RetryAt = nil, "", time.Time{}
		t.PublishAt, t.PublishedAt = time.Time{}, time.Time{}
		t.Attempt++
		t.setPaused(t.PauseWanted)
	}
	return model.StartAnswer{Run: true, Attempt: t.Attempt, Paused: t.PauseWanted}
}

func (t task) setPaused(paused bool) {
	t.State = model.TaskRunning
	if paused {
		t.State = model.TaskPaused
	}
}

func (t task) progress(report model.ProgressReport, now time.Time) error {
	if !t.State.Active() || t.Worker != report.Queue {
		return t.notYours()
	}
	t.renew(now)
	if report.Paused != nil {
		t.setPaused(*report.Paused)
	}
	if t.Progress == nil && (report.Percent != nil || report.Note != nil) {
		t.Progress = &model.TaskProgress{}
	}
	if report.Percent != nil {
		t.Progress.Percent = *report.Percent
	}
	if report.Note != nil {
		t.Progress.Note = model.Clip(*report.Note, model.MaxTaskTextBytes)
	}
	return nil
}

// end takes the worker's word for the outcome, also where a cancel came too late.
func (t task) end(report model.EndReport, now time.Time) error {
	switch {
	case t.Worker != report.Queue:
		return t.notYours()
	case !t.State.Active(): // a repeat
	default:
		t.confirm(report.Received)
		t.conclude(report, now)
	}
	return nil
}

func (t task) conclude(report model.EndReport, now time.Time) {
	if report.State == model.TaskQueued {
		t.requeue(now)
		return
	}
	t.Result, t.Error = report.Result, model.Clip(report.Error, model.MaxTaskTextBytes)
	if report.State == model.TaskFailed {
		if t.Failures++; t.Failures <= t.Retries && !t.CancelWanted {
			t.RetryAt = now.Add(time.Duration(*t.RetryDelay) * time.Second)
			t.requeue(t.RetryAt)
			return
		}
	}
	t.finish(cmp.Or(report.State, model.TaskSucceeded), now)
}

// retry is by hand. It gives a finished task a fresh start, in which no earlier instruction counts.
func (t task) retry(now time.Time) error {
	switch {
	case t.State == model.TaskFailed || t.State == model.TaskCancelled:
		// A new identity voids the old URLs, and makes the next end callback no repeat of the last, on any version's node.
		t.SubmittedAt = t.SubmittedAt.Add(time.Microsecond)
		t.Worker, t.FinishedAt, t.Failures, t.LostWorkers, t.PauseWanted, t.CancelWanted = "", time.Time{}, 0, 0, false, false
		t.Instructions = []model.TaskInstruction{}
	case !t.RetryAt.After(now):
		return model.Errorf(model.CodeConflict, "the task's state is %s; only one that has failed, was cancelled or waits for its retry can be retried", t.State)
	}
	t.RetryAt = now
	t.requeue(now)
	return nil
}

func (t task) notYours() error {
	return model.Errorf(model.CodeConflict, "this worker does not have the task, which is %s; stop working on it", t.State)
}

// loseWorker takes the task from a worker whose queue is gone or whose hold has ended, if that still has it.
func (t task) loseWorker(worker string, now time.Time) {
	if !t.State.Active() || t.Worker != worker {
		return
	}
	t.Worker = ""
	if t.LostWorkers++; t.LostWorkers < t.MaxAttempts || t.CancelWanted {
		t.requeue(now)
		return
	}
	t.Error = fmt.Sprintf("worker_lost: the task lost its worker %d times, and maxAttempts is %d", t.LostWorkers, t.MaxAttempts)
	t.finish(model.TaskFailed, now)
}

// requeue keeps a cancel or a pause in force, whether or not the last worker acted on it.
func (t task) requeue(now time.Time) {
	if t.CancelWanted {
		t.finish(model.TaskCancelled, now)
		return
	}
	t.State, t.PublishAt = model.TaskQueued, now
	t.HoldFor, t.HeldUntil = 0, time.Time{}
	if at := t.lastControl(); t.PauseWanted && at >= 0 {
		t.Instructions[at].Sent = false
	}
}

func (t task) finish(state model.TaskState, now time.Time) {
	t.State, t.FinishedAt, t.RetryAt = state, now, time.Time{}
	t.HoldFor, t.HeldUntil = 0, time.Time{}
	t.PublishAt, t.PublishedAt = time.Time{}, time.Time{}
}

// instruct adds an instruction. A finished task ignores a cancel, and refuses all else.
func (t task) instruct(instruction model.TaskInstruction) error {
	switch {
	case t.State.Finished() && instruction.Instruction == model.InstructionCancel:
		return nil
	case t.State.Finished():
		return model.Errorf(model.CodeConflict, "the task has ended as %s, and takes no more instructions", t.State)
	case !instruction.IsControl() && t.heldOwn() >= model.MaxHeldInstructions:
		return model.Errorf(model.CodeConflict, "%d instructions wait for this task's start already, which is the limit", model.MaxHeldInstructions)
	}
	switch instruction.Instruction {
	case model.InstructionCancel:
		t.CancelWanted = true
	case model.InstructionPause, model.InstructionResume:
		t.PauseWanted = instruction.Instruction == model.InstructionPause
	}
	t.Instructions = append(t.Instructions, instruction)
	t.trimInstructions()
	if t.CancelWanted && t.State == model.TaskQueued {
		t.finish(model.TaskCancelled, instruction.At)
	}
	return nil
}

// trimInstructions drops the oldest instruction that nothing depends on: one that was sent, or that a later one replaces.
func (t task) trimInstructions() {
	if len(t.Instructions) <= maxKeptInstructions {
		return
	}
	for at, old := range t.Instructions {
		replaced := old.IsControl() && slices.ContainsFunc(t.Instructions[at+1:], func(later model.TaskInstruction) bool {
			return later.Instruction == old.Instruction
		})
		if replaced || old.Sent && at != t.lastControl() {
			t.Instructions = slices.Delete(t.Instructions, at, at+1)
			return
		}
	}
}

// lastControl returns the index of the latest cancel, pause or resume, or -1.
func (t task) lastControl() int {
	for at, instruction := range slices.Backward(t.Instructions) {
		if instruction.IsControl() {
			return at
		}
	}
	return -1
}

func (t task) heldOwn() (count int) {
	for _, instruction := range t.Instructions {
		if !instruction.Sent && !instruction.IsControl() {
			count++
		}
	}
	return count
}

// owesInstructions reports whether a worker over AMQP has the task, and not all of its instructions.
func (t task) owesInstructions() bool {
	return t.State.Active() && !t.Held() && slices.ContainsFunc(t.Instructions, func(i model.TaskInstruction) bool { return !i.Sent })
}
