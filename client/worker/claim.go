package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/jmsg-relay/jmsg/internal/waits"
	"github.com/jmsg-relay/jmsg/model"
)

const (
	// claimWait is below the time after which common proxies give up.
	claimWait = 10 * time.Second
	// renewEvery bounds how long an instruction takes to arrive.
	renewEvery = time.Second
	// refusalsPerNode is above 1 because a node that is too old for claims may share an address with others.
	refusalsPerNode = 3
)

// claimTasks does one task after another. It gives up only if the nodes refuse its claims from the start.
func (w *worker) claimTasks(ctx context.Context) error {
	request := model.ClaimRequest{Missions: w.missions, Wait: claimWait.Seconds(), Hold: w.Hold.Seconds()}
	if limit := w.nodes.client.Timeout; limit > 0 {
		request.Wait = min(claimWait, limit/2).Seconds()
	}
	if host, err := os.Hostname(); err == nil && model.CheckTaskName("worker", host) == nil {
		request.Worker = host
	}
	admitted, refusals, logged := false, 0, ""
	for ctx.Err() == nil {
		claimed, err := w.nodes.claim(ctx, w.Token, request)
		if err == nil {
			if admitted, logged = true, ""; claimed.MissionID != "" {
				w.runClaimed(ctx, claimed)
			}
			continue
		}
		if isRefusal(err) && !admitted {
			if refusals++; refusals == refusalsPerNode*len(w.nodes.bases) {
				return fmt.Errorf("claiming a task: %w", err)
			}
		} else if ctx.Err() == nil && err.Error() != logged {
			logged = err.Error()
			w.Logger.Warn("the worker cannot claim a task, and keeps trying", "error", err)
		}
		waits.Pause(ctx, reconnectPause)
	}
	return nil
}

// hold is one claim.
type hold struct {
	session
	task   *Task
	length time.Duration
	// lapse ends the session, unless a renewal puts it off. By then the nodes may give the task to another.
	lapse *time.Timer
	// received is the ID of the last instruction.
	received string
}

func (w *worker) runClaimed(ctx context.Context, claimed model.ClaimedTask) {
	alive, lose := context.WithCancel(context.WithoutCancel(ctx))
	defer lose()
	working, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	defer stop(nil)
	h := &hold{session: session{worker: w, alive: alive}, length: time.Duration(claimed.Hold * float64(time.Second))}
	h.task, h.lapse = newTask(&h.session, claimed.TaskMessage, stop), time.AfterFunc(h.length, lose)
	defer h.lapse.Stop()
	h.current.Store(h.task)
	h.task.begin(model.StartAnswer{Attempt: claimed.Attempt, Paused: claimed.Paused})

	var renewer sync.WaitGroup
	renewing, stopRenewing := context.WithCancel(alive)
	renewer.Go(func() { h.keep(renewing) })
	report := h.work(ctx, working, h.task, w.Handlers[claimed.Mission])
	stopRenewing()
	renewer.Wait()

	report.Received = h.received
	_ = h.reportEnd(ctx, h.task, report) // it is logged, and the hold's end frees the task
}

// keep renews the hold, and acts on the answers.
func (h *hold) keep(ctx context.Context) {
	for failing := false; ; {
		err := h.renew(ctx)
		if errors.Is(h.task.stopIfLost(err), model.ErrConflict) || ctx.Err() != nil {
			return
		}
		if err != nil && !failing {
			h.Logger.Warn("the worker cannot renew its hold, and keeps trying", "missionID", h.task.ID, "error", err)
		}
		if failing = err != nil; !waits.Pause(ctx, min(renewEvery, h.length/4)) {
			return
		}
	}
}

func (h *hold) renew(ctx context.Context) error {
	// A node that hangs must leave time to try another.
	ctx, cancel := context.WithTimeout(ctx, h.length/2)
	defer cancel()
	var answer model.ProgressAnswer
	sentAt := time.Now()
	if err := h.nodes.post(ctx, h.task.urls.ProgressMissionURL, encode(model.ProgressReport{Received: &h.received}), &answer); err != nil {
		return err
	}
	h.lapse.Reset(h.length - time.Since(sentAt))
	for _, instruction := range answer.Instructions {
		h.received = instruction.InstructionID
		h.obey(instruction)
	}
	// A broadcast through a node of the first release comes only this way.
	if answer.CancelWanted {
		h.task.stop(ErrCancelled)
	} else if answer.PauseWanted != h.task.Paused() {
		h.task.setPaused(answer.PauseWanted)
	}
	return nil
}
