package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/jmsg-relay/jmsg/internal/waits"
	"github.com/jmsg-relay/jmsg/model"
)

// lastWordTimeout is how long a worker that is leaving tries to report its task's end.
const lastWordTimeout = 10 * time.Second

// handle takes one message through the gate, the handler and the end report. An ack
// fails after the consumer timeout, and is not missed: the gate turns every copy away.
// After an error the connection must be closed, so that the nodes see that the task is free.
func (c *connection) handle(ctx context.Context, o offer) error {
	message, err := parseTask(o.Body)
	if err != nil {
		c.Logger.Error("a malformed task is dropped", "queue", model.TaskQueuePrefix+o.mission, "error", err)
		return o.Reject(false)
	}
	// staying ends when the worker shuts down or loses its queue.
	staying, leave := context.WithCancel(ctx)
	defer leave()
	defer context.AfterFunc(c.alive, leave)()
	working, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	defer stop(nil)
	task := newTask(&c.session, message, stop)
	c.current.Store(task)
	defer c.current.Store(nil)

	var answer model.StartAnswer
	switch err := c.nodes.insist(staying, message.StateCallBack.StartMissionURL, encode(model.StartReport{Queue: c.queue}), &answer); {
	case isRefusal(err):
		c.Logger.Error("a task whose start is refused is dropped", "missionID", task.ID, "error", err)
		return o.Reject(false)
	case err != nil:
		// The report may have arrived. The message goes back with the connection.
		_ = c.nodes.post(context.WithoutCancel(ctx), message.StateCallBack.EndMissionURL, encode(model.EndReport{Queue: c.queue, State: model.TaskQueued}), nil)
		return fmt.Errorf("reporting a task's start: %w", err)
	case answer.Run:
		task.begin(answer)
		if err := c.reportEnd(staying, task, c.work(ctx, working, task, c.Handlers[o.mission])); err != nil {
			return fmt.Errorf("reporting a task's end: %w", err)
		}
	}
	_ = o.Ack(false)
	return nil
}

func parseTask(body []byte) (message model.TaskMessage, err error) {
	if err := json.Unmarshal(body, &message); err != nil {
		return message, err
	}
	if message.MissionID == "" {
		return message, errors.New("it has no missionID")
	}
	for _, text := range []string{message.StateCallBack.StartMissionURL, message.StateCallBack.EndMissionURL} {
		if _, err := model.ParseURL(text); err != nil {
			return message, fmt.Errorf("a URL in its stateCallBack %w", err)
		}
	}
	return message, nil
}

// work runs the handler beside what watches over it, and returns the outcome.
func (s *session) work(running, working context.Context, task *Task, handler Handler) model.EndReport {
	var watchers sync.WaitGroup
	defer watchers.Wait()
	watching, done := context.WithCancel(working)
	defer done()
	defer context.AfterFunc(s.alive, func() { task.stop(ErrLost) })()
	watchers.Go(func() { task.reportPauses(watching) })
	watchers.Go(func() { s.stopAfterGrace(running, watching, task) })

	report := model.EndReport{Queue: s.queue, State: model.TaskFailed}
	panicked, err := s.call(working, handler, task)
	switch cause := context.Cause(working); {
	case err == nil:
		report.State = model.TaskSucceeded
	case panicked || cause == nil:
		report.Error = model.Clip(err.Error(), model.MaxTaskTextBytes)
	case errors.Is(cause, ErrCancelled):
		report.State = model.TaskCancelled
	default:
		report.State = model.TaskQueued
	}
	report.Result = task.takeResult()
	return report
}

// stopAfterGrace gives no grace to a paused task, which would not use it.
func (s *session) stopAfterGrace(running, watching context.Context, task *Task) {
	select {
	case <-running.Done():
		if task.Paused() || waits.Pause(watching, s.Grace) {
			task.stop(ErrShutdown)
		}
	case <-watching.Done():
	}
}

func (s *session) call(ctx context.Context, handler Handler, task *Task) (panicked bool, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			s.Logger.Error("a task panicked", "missionID", task.ID, "cause", fmt.Sprint(cause), "stack", string(debug.Stack()))
			panicked, err = true, fmt.Errorf("panic: %v", cause)
		}
	}()
	if ctx.Err() != nil {
		return false, ctx.Err()
	}
	return false, handler(ctx, task)
}

// reportEnd tries for as long as the worker stays, and then a little longer.
func (s *session) reportEnd(staying context.Context, task *Task, report model.EndReport) error {
	err := s.nodes.insist(staying, task.urls.EndMissionURL, encode(report), nil)
	if err != nil && !isRefusal(err) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(staying), lastWordTimeout)
		defer cancel()
		err = s.nodes.insist(ctx, task.urls.EndMissionURL, encode(report), nil)
	}
	if err != nil {
		s.Logger.Warn("a task's end was not taken", "missionID", task.ID, "state", report.State, "error", err)
	}
	if errors.Is(err, model.ErrConflict) || errors.Is(err, model.ErrNotFound) {
		return nil
	}
	return err
}
