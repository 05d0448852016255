package metrics

import (
	"context"
	"slices"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// RateStore is where the rates of all nodes come together.
type RateStore interface {
	Now() time.Time
	Save(ctx context.Context, process model.ID, points []model.RatePoint) error
	Prune(ctx context.Context) error
}

// RateWriter sorts this process's counts into steps, and saves them. Call it from one goroutine at a time.
type RateWriter struct {
	metrics *Metrics
	store   RateStore
	process model.ID
	// steps ends with the latest step in which something happened. Those before it are there until they are saved.
	steps    []model.RatePoint
	waiting  int64
	unsaved  bool
	prunedAt time.Time
}

// NewRateWriter returns the one writer of these metrics.
func (m *Metrics) NewRateWriter(store RateStore) *RateWriter {
	return &RateWriter{metrics: m, store: store, process: model.NewID()}
}

// Collect adds to the current step what has happened since the last call, and the size of the backlog if counts have it.
func (w *RateWriter) Collect(counts model.Counts) {
	if !counts.At.IsZero() {
		w.waiting = 0
		for _, count := range counts.ByRef {
			w.waiting += count.Waiting
		}
	}
	m, now := w.metrics, w.store.Now()
	repeats := m.repeats.Swap(0) // first, so that each of them is among the received
	news := model.RatePoint{
		Sent: m.received.Swap(0), Delivered: m.delivered.Swap(0), Failed: m.failed.Swap(0), Dead: m.dead.Swap(0), Waiting: w.waiting,
	}
	w.leaveOut(repeats, &news)
	last := len(w.steps) - 1
	if last >= 0 && news == (model.RatePoint{Waiting: w.steps[last].Waiting}) {
		return
	}
	if at := now.Truncate(model.RateStep); last < 0 || at.After(w.steps[last].At) {
		w.steps = append(w.steps, model.RatePoint{At: at})
	}
	w.steps[len(w.steps)-1].Add(news)
	w.steps = slices.DeleteFunc(w.steps, func(p model.RatePoint) bool { return p.At.Before(model.FirstRateStep(now)) })
	w.unsaved = true
}

// leaveOut takes repeats off the messages sent. One shows as a repeat only when it is recorded, so an earlier step may have it.
func (w *RateWriter) leaveOut(repeats int64, news *model.RatePoint) {
	takeFrom := func(p *model.RatePoint) {
		taken := min(repeats, p.Sent)
		p.Sent, repeats = p.Sent-taken, repeats-taken
	}
	takeFrom(news)
	for i := len(w.steps) - 1; i >= 0 && repeats > 0; i-- {
		takeFrom(&w.steps[i])
		w.unsaved = true
	}
}

// Save writes the steps that have changed, if any.
func (w *RateWriter) Save(ctx context.Context) error {
	if !w.unsaved {
		return nil
	}
	if err := w.store.Save(ctx, w.process, w.steps); err != nil {
		return err
	}
	w.steps, w.unsaved = w.steps[len(w.steps)-1:], false
	if at := w.steps[0].At; at.After(w.prunedAt) {
		w.prunedAt = at
		return w.store.Prune(ctx)
	}
	return nil
}
