package flow

import "time"

const (
	// On the ramp, the requests at once start at one, and double with each step. Unless it adapts, it ends after rampSteps.
	rampStep  = 400 * time.Millisecond
	rampSteps = 12
	// shortestRound keeps a small window, which is refused once each time that it grows too far, under 4% of refusals.
	shortestRound = 25
	// patience is how long after a Retry-After the size that drew it is not tried again, since each try costs such a wait.
	patience = 10 * time.Second
)

// window is how many requests a URL may have open, apart from its configured limits. The zero value is no limit.
//
// A consumer that returns is on the ramp, where the window doubles from one. That leads to no limit, unless the
// window is adaptive. Then it doubles only while it is in use, and until the consumer shows strain. From there on
// it shrinks with strain, and grows after each round of answers without: slowly near the size that was too much.
type window struct {
	size    int
	ramping bool
	// since is when the ramp began or, if it adapts, last started a request.
	since time.Time

	adaptive bool
	// ceiling is the size that was last too much, or 0.
	ceiling int
	// cutAt is when it last shrank by a share. Requests from before then say nothing about the new size.
	cutAt        time.Time
	patientUntil time.Time
	round        round
	delay        delayWatch
}

// round is a run of answers, about one for each place in the window.
type round struct {
	length, answers int
	total, quickest time.Duration
	// filled says that the window was full at some time, so that more room would have been used.
	filled bool
}

// setAdaptive starts an adaptive window from the requests that are open.
func (w *window) setAdaptive(adaptive bool, open int, now time.Time) {
	if adaptive == w.adaptive {
		return
	}
	if *w = (window{adaptive: adaptive}); adaptive {
		w.ramp(now)
		w.size = max(1, open)
	}
}

// ramp starts over, knowing nothing of the consumer.
func (w *window) ramp(from time.Time) {
	if from.Before(w.since) {
		from = w.since
	}
	*w = window{adaptive: w.adaptive, size: 1, ramping: true, since: from}
	w.startRound()
}

// rest starts over after a Retry-After. The ceiling stays, unless the consumer refused everything.
func (w *window) rest(until time.Time) {
	ceiling := w.ceiling
	if w.ramp(until); ceiling > 2 {
		w.ceiling, w.patientUntil = ceiling, until.Add(patience)
	}
}

func (w *window) startRound() { w.round = round{length: max(w.size, shortestRound)} }

// rampEnd is the size at which an adaptive window leaves the ramp.
func (w *window) rampEnd() int {
	if w.ceiling == 0 {
		return Unlimited
	}
	return w.ceiling - 1
}

func (w *window) width(open int, now time.Time) int {
	if w.size == 0 {
		return Unlimited
	}
	switch steps := max(0, now.Sub(w.since)/rampStep); {
	case !w.adaptive && steps >= rampSteps:
		return Unlimited
	case !w.adaptive:
		return 1 << steps
	case w.ramping && steps > 0 && open >= w.size:
		return min(2*w.size, w.rampEnd()) // so that a request that hangs does not stop the ramp
	}
	return w.size
}

// widensIn is how long it is until time alone makes more room, or 0 if it will not.
func (w *window) widensIn(open int, now time.Time) time.Duration {
	passed := max(0, now.Sub(w.since))
	if !w.ramping || w.adaptive && (open < w.size || passed >= rampStep) {
		return 0
	}
	return rampStep - passed%rampStep
}

// started takes note of a request that joins those that are open.
func (w *window) started(open int, now time.Time) {
	if !w.adaptive {
		return
	}
	if w.ramping {
		w.rampTo(w.width(open, now))
		w.since = now
	}
	w.round.filled = w.round.filled || open+1 >= w.size
}

func (w *window) rampTo(size int) { w.size, w.ramping = size, size < w.rampEnd() }

// refused takes a tenth off the window. Each further refusal of a request from before then takes off one place.
func (w *window) refused(startedAt, now time.Time) {
	switch {
	case !w.adaptive:
	case now.Before(w.since): // it rests, and will stop short of what is refused
		if w.ceiling--; w.ceiling <= 2 {
			w.ceiling = 0
		}
	case startedAt.Before(w.cutAt):
		w.size, w.ceiling = max(1, w.size-1), max(2, w.ceiling-1)
	default:
		w.cut(w.size*9/10, now)
	}
}

func (w *window) cut(to int, now time.Time) {
	w.size, w.ceiling, w.ramping, w.cutAt = max(1, to), max(2, w.size), false, now
	w.startRound()
}

// answered takes note of a request that the consumer dealt with. It is still among the open ones.
func (w *window) answered(open int, startedAt, now time.Time) {
	if !w.adaptive || startedAt.Before(w.cutAt) || now.Before(w.since) {
		return
	}
	if w.ramping && 2*open > w.size {
		w.rampTo(w.size + 1)
	}
	r, took := &w.round, now.Sub(startedAt)
	if r.answers++; r.answers == 1 || took < r.quickest {
		r.quickest = took
	}
	if r.total += took; r.answers >= r.length {
		w.endRound(now)
	}
}

func (w *window) endRound(now time.Time) {
	r := w.round
	size := w.delay.judge(delays{mean: r.total / time.Duration(r.answers), quickest: r.quickest}, w.size)
	switch {
	case size < w.size:
		w.cut(size, now)
	case size > w.size:
		w.size, w.ceiling = size, size
	case r.filled && !w.ramping && !w.delay.strained() && (w.size < w.rampEnd() || !now.Before(w.patientUntil)):
		w.size += max(1, (w.ceiling-w.size)/2, (w.size-w.ceiling)/2)
	}
	w.startRound()
}
