package relay

import (
	"context"
	"slices"
)

// worker is a goroutine that makes one request after another. A new stack and context for each would slow a drain by a tenth.
type worker struct {
	jobs chan func(context.Context)
	// cutOff ends the open request, and with it the worker.
	cutOff context.CancelCauseFunc
	ctx    context.Context
}

// takeWorkerLocked returns a worker that is to be given one job.
func (r *Relay) takeWorkerLocked() *worker {
	r.working.Add(1)
	if last := len(r.idle) - 1; last >= 0 {
		w := r.idle[last]
		r.idle = r.idle[:last]
		return w
	}
	w := &worker{jobs: make(chan func(context.Context), 1)}
	w.ctx, w.cutOff = context.WithCancelCause(r.calling)
	go func() {
		for job := range w.jobs {
			job(w.ctx)
			r.working.Done()
		}
		w.cutOff(nil)
	}()
	return w
}

func (r *Relay) releaseWorkerLocked(w *worker) {
	if w.ctx.Err() != nil || r.stopping {
		close(w.jobs)
	} else {
		r.idle = append(r.idle, w)
	}
}

// retireWorkersLocked ends so many of those that have been idle for longest.
func (r *Relay) retireWorkersLocked(count int) {
	for _, w := range r.idle[:count] {
		close(w.jobs)
	}
	r.idle = slices.Delete(r.idle, 0, count)
}
