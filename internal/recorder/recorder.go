// Package recorder writes messages and outcomes to the store, in batches. A batch is whatever
// gathered while the last one was being written, and the queues take turns in it.
//
// A write has one of four ends:
//
//   - The store takes it, and Options.Done is told.
//   - The store is away, or takes no writes, and the journal takes it instead. See sinks.go.
//   - Neither takes it. The batch is tried until one does, and AwaitRoom holds back more.
//   - The store refuses an entry. That one is set aside with the later ones of its order key, and tried
//     again every few seconds, while all others go on. See refused.go.
package recorder

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/jmsg-relay/jmsg/internal/waits"
	"github.com/jmsg-relay/jmsg/model"
)

const (
	// RetryPause is the time between tries at a store that is away.
	RetryPause = 250 * time.Millisecond
	// linger is how long an entry that holds nothing up waits for others to share its commit and its block.
	linger = 50 * time.Millisecond
)

// Store is as in package relay.
type Store interface {
	Now() time.Time
	Write(ctx context.Context, batch model.Batch) ([]model.Due, error)
}

// Options are a recorder's parts. T is what the caller knows an entry by.
type Options[T any] struct {
	Store Store
	// Journal, if set, keeps a batch safe until the store takes it. Writable, if set, says when not to try the store first.
	Journal  func(context.Context, model.Batch) error
	Writable func() bool
	// Subject names the entries in a problem, as in "messages".
	Subject string
	// LeaseTerm is how long the leases in a record last, from when it is written.
	LeaseTerm time.Duration
	// Done is told of each entry once, from the recorder's goroutine.
	Done   func(Result[T])
	Logger *slog.Logger
}

// Result names entries that the recorder is through with.
type Result[T any] struct {
	// Written are in the store. Dropped are not, and the broker has taken their messages back.
	Written, Dropped []T
	// Journaled says that Written are only in the journal so far.
	Journaled bool
	// Due says when the rows that the write left waiting are due.
	Due []model.Due
}

// Recorder writes the entries of one queue in the order in which they came.
type Recorder[T any] struct {
	options Options[T]
	// wake tells of an entry, and hurry of one that must not linger.
	wake, hurry chan struct{}
	// storeFailedAt belongs to Run.
	storeFailedAt time.Time

	mu      sync.Mutex
	pending pending[T]
	refused refused[T]
	// failure is why nothing can be written, while that is so.
	failure error
	// progress is closed, and replaced, after each batch.
	progress chan struct{}
}

// New returns a recorder, which writes while Run runs.
func New[T any](options Options[T]) *Recorder[T] {
	return &Recorder[T]{options: options, wake: make(chan struct{}, 1), hurry: make(chan struct{}, 1), progress: make(chan struct{})}
}

// Add takes an entry without waiting. The caller leaves its Record or Change alone until it is done.
func (r *Recorder[T]) Add(e Entry[T]) {
	e.weight, e.addedAt = e.weigh(), time.Now()
	r.mu.Lock()
	r.pending.add(e)
	full := r.pending.full()
	r.mu.Unlock()
	waits.Wake(r.wake)
	if full || !e.MayLinger {
		waits.Wake(r.hurry)
	}
}

// AwaitRoom waits until the store keeps up with a queue. It reports false if ctx ended first.
func (r *Recorder[T]) AwaitRoom(ctx context.Context, queue string) bool {
	return r.await(ctx, func() bool {
		return r.failure == nil && r.pending.weights[queue] < maxPendingWeight && r.refused.counts[queue] < maxRefused
	})
}

// Flush waits until all is written. It reports false if ctx ended first, or if something is refused.
func (r *Recorder[T]) Flush(ctx context.Context) bool {
	var clean bool
	return r.await(ctx, func() bool {
		clean = len(r.refused.counts) == 0
		return len(r.pending.weights) == 0
	}) && clean
}

func (r *Recorder[T]) await(ctx context.Context, readyLocked func() bool) bool {
	for {
		r.mu.Lock()
		ready, progress := readyLocked(), r.progress
		r.mu.Unlock()
		if ready {
			return true
		}
		select {
		case <-progress:
		case <-ctx.Done():
			return false
		}
	}
}

// Problem says what cannot be recorded and why, or is empty.
func (r *Recorder[T]) Problem() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.failure != nil {
		return fmt.Sprintf("%s cannot be recorded, and wait: %.500s", r.options.Subject, r.failure)
	}
	return r.refused.problem()
}

// Run writes until ctx ends.
func (r *Recorder[T]) Run(ctx context.Context) {
	for ctx.Err() == nil {
		select {
		case <-r.wake:
		case <-r.refused.due:
			r.retryRefused(ctx)
		case <-ctx.Done():
		}
		for r.gather(); ctx.Err() == nil && r.writeNext(ctx); r.gather() {
			select {
			case <-r.refused.due:
				r.retryRefused(ctx)
			default:
			}
		}
	}
}

// gather waits for more entries while all that are pending may linger.
func (r *Recorder[T]) gather() {
	r.mu.Lock()
	select {
	case <-r.hurry:
	default:
	}
	mayLinger := r.pending.mayLinger()
	r.mu.Unlock()
	if mayLinger {
		select {
		case <-r.hurry:
		case <-time.After(linger):
		}
	}
}

// writeNext reports whether there was a batch.
func (r *Recorder[T]) writeNext(ctx context.Context) bool {
	r.mu.Lock()
	batch := r.pending.takeBatch()
	r.mu.Unlock()
	if len(batch) == 0 {
		return false
	}
	if r.write(ctx, batch); ctx.Err() == nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.pending.finish(batch)
		r.announceLocked()
	}
	return true
}

func (r *Recorder[T]) announceLocked() {
	close(r.progress)
	r.progress = make(chan struct{})
}

// write brings each entry to one of its ends, unless ctx ends first.
func (r *Recorder[T]) write(ctx context.Context, entries []Entry[T]) {
	if entries = r.screen(entries); len(entries) == 0 {
		return
	}
	result, err := r.insist(ctx, entries)
	switch {
	case err == nil:
		result.Written = owners(entries)
		r.options.Done(result)
	case ctx.Err() != nil:
	case len(entries) > 1:
		// One bad value must not hold up the rest.
		r.write(ctx, entries[:len(entries)/2])
		r.write(ctx, entries[len(entries)/2:])
	default:
		r.setAside(entries[0], err)
	}
}

// insist tries until the entries are taken or refused, or ctx ends.
func (r *Recorder[T]) insist(ctx context.Context, entries []Entry[T]) (Result[T], error) {
	for {
		result, err := r.offer(ctx, entries)
		if isFinal(ctx, err) {
			_ = r.setFailure(nil)
			return result, err
		}
		if r.setFailure(err) == nil {
			r.options.Logger.Warn("cannot record; they wait, and outcomes are kept in memory", "what", r.options.Subject, "error", err)
		}
		if !waits.Pause(ctx, RetryPause) {
			return result, err
		}
	}
}

func (r *Recorder[T]) setFailure(err error) (before error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	before, r.failure = r.failure, err
	return before
}
