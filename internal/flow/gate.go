// Package flow decides how many requests a URL may get, and when: its limits, its breaker, a
// Retry-After, and the window that ramps up and adapts. It reads no clock and takes no lock.
package flow

import (
	"math"
	"time"

	"golang.org/x/time/rate"

	"github.com/jmsg-relay/jmsg/model"
)

// Unlimited stands for no limit on requests at once, or on their rate.
const Unlimited = math.MaxInt32

// Limits are a URL's on one node. 0 is none.
type Limits struct {
	MaxParallel, BreakAfter int
	PerSecond               float64
	Adaptive                bool
}

// LowestLimits takes each limit from the row that has it lowest, and shares the rate among the nodes.
// One adaptive row makes the URL so.
func LowestLimits(consumers []*model.Consumer, nodes int) Limits {
	var l Limits
	for _, c := range consumers {
		l = Limits{lower(l.MaxParallel, c.MaxParallel), lower(l.BreakAfter, c.BreakAfter), lower(l.PerSecond, c.RateLimit), l.Adaptive || c.Adaptive}
	}
	l.PerSecond /= float64(nodes)
	return l
}

func lower[T int | float64](a, b T) T {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}

// Gate is what all requests to one URL pass. The zero value lets everything through.
type Gate struct {
	open        int
	maxParallel int
	// limiter is nil without a rate limit.
	limiter *rate.Limiter
	breaker breaker
	window  window
	// heldUntil is the end of a Retry-After.
	heldUntil time.Time
}

// SetLimits keeps what is known of the URL's health.
func (g *Gate) SetLimits(l Limits, now time.Time) {
	g.maxParallel = l.MaxParallel
	g.breaker.setThreshold(l.BreakAfter)
	g.window.setAdaptive(l.Adaptive, g.open, now)
	// The burst only makes up for timers that fire late.
	burst := 1 + int(l.PerSecond/20)
	switch {
	case l.PerSecond == 0:
		g.limiter = nil
	case g.limiter == nil:
		g.limiter = rate.NewLimiter(rate.Limit(l.PerSecond), burst)
	default:
		g.limiter.SetLimitAt(now, rate.Limit(l.PerSecond))
		g.limiter.SetBurstAt(now, burst)
	}
}

// MaxParallel is the configured limit, or 0.
func (g *Gate) MaxParallel() int { return g.maxParallel }

// RateLimited reports whether there is a limit on the rate.
func (g *Gate) RateLimited() bool { return g.limiter != nil }

// PerSecond is the limit on the rate.
func (g *Gate) PerSecond() float64 {
	if g.limiter == nil {
		return Unlimited
	}
	return float64(g.limiter.Limit())
}

// Ramp starts over with one request at a time, as for a consumer that was paused.
func (g *Gate) Ramp(now time.Time) { g.window.ramp(now) }

// Width is the most requests that may be open at once.
func (g *Gate) Width(now time.Time) int { return lower(g.window.width(g.open, now), g.maxParallel) }

// Adapted is the limit that the consumer's answers have led to, or Unlimited if the URL is not adaptive.
func (g *Gate) Adapted() int {
	if !g.window.adaptive {
		return Unlimited
	}
	return g.window.size
}

// WidensIn is how long it is until the ramp's next step, or 0 if it holds nothing back.
func (g *Gate) WidensIn(now time.Time) time.Duration {
	if g.Width(now) == lower(Unlimited, g.maxParallel) {
		return 0
	}
	return g.window.widensIn(g.open, now)
}

// Room is how many more requests may be open.
func (g *Gate) Room(now time.Time) int { return g.Width(now) - g.open }

// Barred says why nothing but a probe may be sent now, if that is so.
func (g *Gate) Barred(now time.Time) model.Reason {
	switch {
	case now.Before(g.heldUntil):
		return model.ReasonRetryAfter
	case g.breaker.open:
		return model.ReasonBreakerOpen
	}
	return ""
}

// ReadyIn is how long it is until a request may start. Past an open breaker, that request is a probe.
func (g *Gate) ReadyIn(now time.Time) time.Duration {
	var wait time.Duration
	if now.Before(g.heldUntil) {
		wait = g.heldUntil.Sub(now)
	}
	if g.breaker.open {
		wait = max(wait, g.breaker.probeAt.Sub(now))
	}
	if g.limiter != nil {
		wait = max(wait, time.Duration((1-g.limiter.TokensAt(now))/g.PerSecond()*float64(time.Second)))
	}
	return wait
}

// WhyFull is the reason of a delivery for which there is no room.
func (g *Gate) WhyFull(now time.Time) model.Reason {
	if g.limiter != nil && g.limiter.TokensAt(now) < float64(g.limiter.Burst()) {
		return model.ReasonRateLimit
	}
	return model.ReasonBusy
}

// BreakerOpen reports whether the URL counts as down.
func (g *Gate) BreakerOpen() bool { return g.breaker.open }

// ProbeNow ends the wait for the next probe.
func (g *Gate) ProbeNow() { g.breaker.probeAt = time.Time{} }

// ExpectProbe keeps others from probing while one looks for a delivery to probe with.
func (g *Gate) ExpectProbe(now time.Time) { g.breaker.probeAt = now.Add(firstProbeWait) }

// Started counts a request in.
func (g *Gate) Started(probe bool, now time.Time) {
	g.window.started(g.open, now)
	g.open++
	if g.limiter != nil {
		g.limiter.ReserveN(now, 1)
	}
	if probe {
		g.breaker.probed(now)
	}
}

// Abandoned counts out a request that ended without saying anything about the URL.
func (g *Gate) Abandoned() { g.open-- }

// Finished counts out a request that took so long to find the URL down or up, and that it may have asked for a wait.
func (g *Gate) Finished(message model.ID, down bool, took, retryAfter time.Duration, now time.Time) {
	if down {
		g.window.refused(now.Add(-took), now)
	} else {
		g.window.answered(g.open, now.Add(-took), now)
	}
	g.open--
	if until := now.Add(retryAfter); retryAfter > 0 && until.After(g.heldUntil) {
		g.heldUntil = until
		g.window.rest(until)
	}
	wasOpen := g.breaker.open
	g.observe(message, down, now)
	if wasOpen && !g.breaker.open {
		g.window.ramp(now)
	}
}

// AlsoDown counts one more message of a finished request that found the URL down.
func (g *Gate) AlsoDown(message model.ID, now time.Time) { g.observe(message, true, now) }

// observe tells the breaker. While a consumer works on other requests, a refusal is for an adaptive window to answer.
func (g *Gate) observe(message model.ID, down bool, now time.Time) {
	g.breaker.observe(message, down, !g.window.adaptive || g.open == 0, now)
}
