package flow

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jmsg-relay/jmsg/model"
)

// reply is what a consumer makes of a request.
type reply struct {
	down             bool
	took, retryAfter time.Duration
}

// consumer answers a request that finds so many others at work.
type consumer func(working int) reply

// load is an endless backlog behind an adaptive gate, on a clock of its own.
type load struct {
	gate     Gate
	now      time.Time
	parallel int
	open     []openRequest
}

type openRequest struct {
	reply
	ends time.Time
}

type tally struct {
	served, refused, breaks int
	took                    time.Duration
}

func (t tally) refusedShare() float64 { return float64(t.refused) / float64(t.served+t.refused) }

func newLoad(parallel int) *load {
	l := &load{now: time.Now(), parallel: parallel}
	l.gate.SetLimits(Limits{Adaptive: true, BreakAfter: 20}, l.now)
	return l
}

func (l *load) run(span time.Duration, answer consumer) (t tally) {
	for end := l.now.Add(span); l.now.Before(end); {
		for len(l.open) < l.parallel && l.gate.Room(l.now) > 0 && l.gate.ReadyIn(l.now) == 0 {
			working := 0
			for _, r := range l.open {
				if !r.down {
					working++
				}
			}
			l.gate.Started(l.gate.BreakerOpen(), l.now)
			r := answer(working)
			l.open = append(l.open, openRequest{r, l.now.Add(r.took)})
		}
		slices.SortStableFunc(l.open, func(a, b openRequest) int { return a.ends.Compare(b.ends) })
		if tick := l.now.Add(20 * time.Millisecond); len(l.open) == 0 || l.open[0].ends.After(tick) {
			l.now = tick
			continue
		}
		r, wasOpen := l.open[0], l.gate.BreakerOpen()
		l.open, l.now = l.open[1:], r.ends
		l.gate.Finished(model.NewID(), r.down, r.took, r.retryAfter, l.now)
		if r.down {
			t.refused++
		} else {
			t.served, t.took = t.served+1, t.took+r.took
		}
		if !wasOpen && l.gate.BreakerOpen() {
			t.breaks++
		}
	}
	return t
}

func refusing(capacity int, takes, retryAfter time.Duration) consumer {
	return func(working int) reply {
		if working >= capacity {
			return reply{down: true, took: time.Millisecond, retryAfter: retryAfter}
		}
		return reply{took: takes}
	}
}

// queueing takes every request, and shares its workers among them.
func queueing(workers int, takes time.Duration) consumer {
	return func(working int) reply {
		return reply{took: takes * time.Duration(max(working+1, workers)) / time.Duration(workers)}
	}
}

func TestAnAdaptiveWindowFindsAConsumersCapacity(t *testing.T) {
	for _, capacity := range []int{1, 2, 5, 20, 100} {
		for _, takes := range []time.Duration{10 * time.Millisecond, 2 * time.Second} {
			t.Run(fmt.Sprint(capacity, " at once for ", takes), func(t *testing.T) {
				const turns = 300
				got := newLoad(200).run(turns*takes, refusing(capacity, takes, 0))
				assert.Greater(t, float64(got.served)/float64(turns*capacity), 0.85)
				assert.Less(t, got.refusedShare(), 0.05)
				assert.Zero(t, got.breaks, "a consumer at work is not down")
			})
		}
	}
}

func TestAnAdaptiveWindowFollowsACapacityThatChanges(t *testing.T) {
	const takes = 100 * time.Millisecond
	l := newLoad(200)
	for _, capacity := range []int{50, 5, 150} {
		l.run(10*time.Second, refusing(capacity, takes, 0))
		assert.InEpsilon(t, capacity, l.gate.Adapted(), 0.21)
	}
}

func TestAnAdaptiveWindowSeldomDrawsARetryAfter(t *testing.T) {
	got := newLoad(200).run(2*time.Minute, refusing(20, 100*time.Millisecond, time.Second))
	assert.Greater(t, float64(got.served)/(20*1200), 0.8)
}

func TestAnAdaptiveWindowKeepsAConsumersQueueShort(t *testing.T) {
	l := newLoad(200)
	for _, takes := range []time.Duration{100 * time.Millisecond, time.Second} {
		l.run(100*takes, queueing(10, takes))
		got := l.run(1000*takes, queueing(10, takes))
		assert.Greater(t, got.served, 9500, "of 10,000")
		assert.Less(t, got.took/time.Duration(got.served), 3*takes, "200 at once would take 20 times as long")
	}
}

func TestDelayThatRequestsDoNotCauseLeavesTheWindowWide(t *testing.T) {
	for seed := range uint64(2) {
		checkUnrelatedDelay(t, seed)
	}
}

func checkUnrelatedDelay(t *testing.T, seed uint64) {
	mix := func(percent int, rare, usual time.Duration) consumer {
		chance := rand.New(rand.NewPCG(seed, 2))
		return func(int) reply {
			if chance.IntN(100) < percent {
				return reply{took: rare}
			}
			return reply{took: usual}
		}
	}
	for name, answer := range map[string]consumer{
		"all become slow": mix(0, 0, time.Second),
		"a few are slow":  mix(4, 15*time.Second, 100*time.Millisecond),
		"half are slow":   mix(50, time.Second, time.Millisecond),
		"a few are quick": mix(3, time.Millisecond, time.Second),
	} {
		l := newLoad(64)
		l.run(5*time.Second, mix(0, 0, 100*time.Millisecond))
		l.run(time.Minute, answer)
		narrow := 0
		for range 20 {
			if l.run(5*time.Second, answer); l.gate.Adapted() < 48 {
				narrow++
			}
		}
		assert.LessOrEqual(t, narrow, 1, "%s: it narrows once, to learn that this does not help", name)
	}
}

func TestAnOutageOpensAnAdaptiveBreakerAndEndsOnTheRamp(t *testing.T) {
	const takes = 100 * time.Millisecond
	for _, retryAfter := range []time.Duration{0, 5 * time.Second} {
		l := newLoad(200)
		l.run(10*time.Second, refusing(100, takes, 0))
		outage := l.run(time.Minute, refusing(0, takes, retryAfter))
		assert.Less(t, outage.refused, 150)
		assert.Equal(t, 1, l.gate.Adapted())
		assert.True(t, retryAfter > 0 || l.gate.BreakerOpen())
		l.run(20*time.Second, refusing(100, takes, 0))
		assert.InDelta(t, 95, l.gate.Adapted(), 10)
	}
}

func TestAnAdaptiveWindowGrowsOnlyWhileItIsUsed(t *testing.T) {
	l := newLoad(3)
	l.run(time.Minute, refusing(1000, 10*time.Millisecond, 0))
	assert.LessOrEqual(t, l.gate.Width(l.now.Add(time.Hour)), 6)
	l.gate.SetLimits(Limits{Adaptive: true, MaxParallel: 2}, l.now)
	assert.Equal(t, 2, l.gate.Width(l.now))
	l.gate.SetLimits(Limits{}, l.now)
	assert.Equal(t, []int{Unlimited, Unlimited}, []int{l.gate.Width(l.now), l.gate.Adapted()})
}
