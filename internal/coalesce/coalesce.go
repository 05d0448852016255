// Package coalesce lets many callers share the runs of one job, such as reading a table afresh.
package coalesce

import (
	"context"
	"sync/atomic"
	"time"
)

// Job runs a function, one run at a time, on its callers' goroutines.
type Job struct {
	run func(context.Context) error
	// started counts the runs that have begun.
	started atomic.Uint64
	// turn is a lock that can be given up on. It guards the fields below.
	turn     chan struct{}
	finished uint64
	endedAt  time.Time
	err      error
}

// New returns a job that calls run.
func New(run func(context.Context) error) *Job {
	return &Job{run: run, turn: make(chan struct{}, 1)}
}

// Do returns the result of a run that began after the call. A run that it starts itself
// begins at least rest after the last one ended, so that callers cannot keep the job busy.
func (j *Job) Do(ctx context.Context, rest time.Duration) error {
	before := j.started.Load()
	select {
	case j.turn <- struct{}{}:
		defer func() { <-j.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if j.finished > before {
		return j.err
	}
	select {
	case <-time.After(time.Until(j.endedAt.Add(rest))):
	case <-ctx.Done():
		return ctx.Err()
	}
	number := j.started.Add(1)
	err := j.run(ctx)
	j.endedAt = time.Now()
	// A run that this caller cut short says nothing to the others.
	if ctx.Err() == nil {
		j.finished, j.err = number, err
	}
	return err
}
