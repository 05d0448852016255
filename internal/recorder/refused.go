package recorder

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

const (
	// The pause between tries at refused entries doubles from RetryPause to this.
	longestRefusedPause = 4 * time.Second
	// keepBodyFor is how long a message that all its consumers have is tried with its body. Then the history does without.
	keepBodyFor = 10 * time.Second
	// maxRefused is how many entries of one queue may be set aside before AwaitRoom waits.
	maxRefused = model.MaxQOS
)

// refused is what the store has refused, and what must not overtake that. Nothing is given up: a message stays
// unacknowledged, and so in the broker, until the store takes it. Only the recorder's goroutine changes it.
type refused[T any] struct {
	entries []Entry[T]
	orders  map[model.ID]bool
	// counts, by queue, and the latest refusal last through a round of tries, while entries starts empty.
	counts map[string]int
	latest string
	pause  time.Duration
	// due is nil unless a round is set.
	due <-chan time.Time
}

func (f *refused[T]) add(e Entry[T]) {
	if f.orders == nil {
		f.orders = map[model.ID]bool{}
	}
	if f.counts == nil {
		f.counts = map[string]int{}
	}
	f.entries = append(f.entries, e)
	f.counts[e.Queue]++
	if !e.Order.IsZero() {
		f.orders[e.Order] = true
	}
	if f.due == nil {
		f.pause = min(max(2*f.pause, RetryPause), longestRefusedPause)
		f.due = time.After(f.pause)
	}
}

func (f *refused[T]) uncount(e Entry[T]) {
	if f.counts[e.Queue]--; f.counts[e.Queue] == 0 {
		delete(f.counts, e.Queue)
	}
	if len(f.counts) == 0 {
		f.pause = 0
	}
}

func (f *refused[T]) problem() string {
	waiting := 0
	for _, count := range f.counts {
		waiting += count
	}
	if waiting == 0 {
		return ""
	}
	return fmt.Sprintf("%s. It is tried again every few seconds, and later messages of its order key wait for it (%d in all)", f.latest, waiting)
}

func (e *Entry[T]) describe() string {
	if e.Record == nil {
		return "an outcome of message " + e.Change.Delivery.MessageID.String()
	}
	return fmt.Sprintf("message %s of %q", e.Record.Message.ID, e.Record.Message.Name)
}

func (r *Recorder[T]) setAside(e Entry[T], cause error) {
	if e.refusedAt.IsZero() {
		e.refusedAt = time.Now()
		r.options.Logger.Error("the database refuses a write, which is set aside and tried again", "what", e.describe(), "error", cause)
	}
	if e.Record != nil && !e.Record.WithoutBody && time.Since(e.refusedAt) >= keepBodyFor && delivered(e.Record) {
		e.Record.WithoutBody = true
		r.options.Logger.Warn("a delivered message is recorded without its body", "what", e.describe(), "error", cause)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refused.latest = fmt.Sprintf("%s cannot be recorded: %.500s", e.describe(), cause)
	r.refused.add(e)
}

func delivered(record *model.Record) bool {
	return !slices.ContainsFunc(record.Deliveries, func(d model.Delivery) bool { return d.State != model.StateDelivered })
}

// retryRefused writes the entries one by one, in order.
func (r *Recorder[T]) retryRefused(ctx context.Context) {
	r.mu.Lock()
	entries := r.refused.entries
	r.refused.entries, r.refused.orders, r.refused.due = nil, nil, nil
	r.mu.Unlock()
	for i, e := range entries {
		if r.write(ctx, entries[i:i+1]); ctx.Err() != nil {
			return
		}
		r.mu.Lock()
		r.refused.uncount(e)
		r.announceLocked()
		r.mu.Unlock()
	}
}

// screen returns the entries to write. It sets aside those that wait for a refused one, and drops a refused message
// once the broker has it back. Then the ordered ones that came with it must go too, or they would overtake it.
func (r *Recorder[T]) screen(entries []Entry[T]) []Entry[T] {
	if !slices.ContainsFunc(entries, func(e Entry[T]) bool { return !e.Order.IsZero() || !e.refusedAt.IsZero() }) {
		return entries
	}
	var kept, dropped []Entry[T]
	r.mu.Lock()
	for _, e := range entries {
		switch {
		case (!e.Order.IsZero() || !e.refusedAt.IsZero()) && closed(e.Returned):
			dropped = append(dropped, e)
		case r.refused.orders[e.Order]:
			r.refused.add(e)
		default:
			kept = append(kept, e)
		}
	}
	r.mu.Unlock()
	if len(dropped) > 0 {
		r.options.Done(Result[T]{Dropped: owners(dropped)})
	}
	return kept
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
