package metrics

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// total is a place in totals.
type total int

const (
	receivedTotal total = iota
	repeatsTotal
	deliveredTotal
	failedTotal
	deadTotal
)

// totals feed the rates, and never lose what a removed row counted.
type totals [deadTotal + 1]atomic.Int64

// addToTotals counts for all, and for a series' team if it has one.
func (m *Metrics) addToTotals(team *atomic.Pointer[totals], which total, n int64) {
	m.totals[which].Add(n)
	if own := team.Load(); own != nil {
		own[which].Add(n)
	}
}

// RateStore is where the rates of all nodes come together.
type RateStore interface {
	Now() time.Time
	Save(ctx context.Context, process model.ID, points []model.RatePoint) error
	SaveTeams(ctx context.Context, process model.ID, byTeam map[string][]model.RatePoint) error
	Prune(ctx context.Context) error
}

// RateWriter sorts this process's counts into steps, and saves them. Call it from one goroutine at a time.
type RateWriter struct {
	metrics  *Metrics
	store    RateStore
	process  model.ID
	all      curve
	teams    map[string]*curve
	prunedAt time.Time
}

// curve is the rates of one team, or of all.
type curve struct {
	// steps ends with the latest step in which something happened. Those before it are there until they are saved.
	steps   []model.RatePoint
	waiting int64
	unsaved bool
}

// NewRateWriter returns the one writer of these metrics.
func (m *Metrics) NewRateWriter(store RateStore) *RateWriter {
	return &RateWriter{metrics: m, store: store, process: model.NewID(), teams: map[string]*curve{}}
}

// Collect adds to the current step what has happened since the last call, and the size of the backlog if counts have it.
func (w *RateWriter) Collect(counts model.Counts) {
	rows, now, waiting := w.metrics.rows.Load(), w.store.Now(), map[*totals]int64{}
	for ref, count := range counts.ByRef {
		waiting[&w.metrics.totals] += count.Waiting
		if series := rows.consumers[ref]; series != nil {
			waiting[series.team.Load()] += count.Waiting
		}
	}
	collect := func(c *curve, from *totals) {
		if !counts.At.IsZero() {
			c.waiting = waiting[from]
		}
		c.collect(from, now)
	}
	collect(&w.all, &w.metrics.totals)
	for team, own := range rows.teams {
		if w.teams[team] == nil {
			w.teams[team] = &curve{}
		}
		collect(w.teams[team], own)
	}
}

func (c *curve) collect(from *totals, now time.Time) {
	repeats := from[repeatsTotal].Swap(0) // first, so that each of them is among the received
	news := model.RatePoint{
		Sent: from[receivedTotal].Swap(0), Delivered: from[deliveredTotal].Swap(0), Failed: from[failedTotal].Swap(0),
		Dead: from[deadTotal].Swap(0), Waiting: c.waiting,
	}
	c.leaveOut(repeats, &news)
	last := len(c.steps) - 1
	if last >= 0 && news == (model.RatePoint{Waiting: c.steps[last].Waiting}) {
		return
	}
	if at := now.Truncate(model.RateStep); last < 0 || at.After(c.steps[last].At) {
		c.steps = append(c.steps, model.RatePoint{At: at})
	}
	c.steps[len(c.steps)-1].Add(news)
	c.steps = slices.DeleteFunc(c.steps, func(p model.RatePoint) bool { return p.At.Before(model.FirstRateStep(now)) })
	c.unsaved = true
}

// leaveOut takes repeats off the messages sent. One shows as a repeat only when it is recorded, so an earlier step may have it.
func (c *curve) leaveOut(repeats int64, news *model.RatePoint) {
	takeFrom := func(p *model.RatePoint) {
		taken := min(repeats, p.Sent)
		p.Sent, repeats = p.Sent-taken, repeats-taken
	}
	takeFrom(news)
	for i := len(c.steps) - 1; i >= 0 && repeats > 0; i-- {
		takeFrom(&c.steps[i])
		c.unsaved = true
	}
}

func (c *curve) markSaved() { c.steps, c.unsaved = c.steps[len(c.steps)-1:], false }

// Save writes the steps that have changed, if any.
func (w *RateWriter) Save(ctx context.Context) error {
	if err := w.saveTeams(ctx); err != nil || !w.all.unsaved {
		return err
	}
	if err := w.store.Save(ctx, w.process, w.all.steps); err != nil {
		return err
	}
	w.all.markSaved()
	if at := w.all.steps[0].At; at.After(w.prunedAt) {
		w.prunedAt = at
		return w.store.Prune(ctx)
	}
	return nil
}

func (w *RateWriter) saveTeams(ctx context.Context) error {
	changed := map[string][]model.RatePoint{}
	for team, c := range w.teams {
		if c.unsaved {
			changed[team] = c.steps
		}
	}
	if len(changed) == 0 {
		return nil
	}
	if err := w.store.SaveTeams(ctx, w.process, changed); err != nil {
		return err
	}
	for team := range changed {
		w.teams[team].markSaved()
	}
	return nil
}
