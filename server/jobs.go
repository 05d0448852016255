package server

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"
)

// job is a piece of periodic work.
type job func(context.Context) error

// jobs runs each periodic job on its own goroutine, so that one that waits for a back end holds up no other.
type jobs struct {
	life     context.Context
	running  *sync.WaitGroup
	database *database
	log      *slog.Logger
}

// repeat calls run at an interval of at least a second, until life ends. Runs never overlap.
// A ticker follows the monotonic clock, so setting the wall clock moves no run.
func (j jobs) repeat(interval time.Duration, run func()) {
	j.running.Go(func() {
		ticker := time.NewTicker(max(interval, time.Second))
		defer ticker.Stop()
		for j.life.Err() == nil {
			select {
			case <-j.life.Done():
			case <-ticker.C:
				j.survive(run)
			}
		}
	})
}

func (j jobs) survive(run func()) {
	defer func() {
		if cause := recover(); cause != nil {
			j.log.Error("a periodic job panicked", "cause", fmt.Sprint(cause), "stack", string(debug.Stack()))
		}
	}()
	run()
}

// every repeats a job, and notes its outcomes.
func (j jobs) every(interval time.Duration, outcome *watch, run job) {
	j.repeat(interval, func() {
		if err := run(j.life); j.life.Err() == nil {
			outcome.note(err)
		}
	})
}

// everyWithStore is every for a job that needs the database's tables.
func (j jobs) everyWithStore(interval time.Duration, outcome *watch, run job) {
	j.repeat(interval, func() {
		if j.database.migrated.Load() {
			j.database.report(j.life, outcome, run(j.life))
		}
	})
}
