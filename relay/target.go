package relay

import (
	"math"
	"time"

	"golang.org/x/time/rate"

	"github.com/jmsg-relay/jmsg/model"
)

const (
	unlimited = math.MaxInt32
	// easeStep is how often the requests at once double, from one, for a consumer that has returned.
	easeStep = 400 * time.Millisecond
)

// target is one URL, and what all of this node's lanes to it share: its limits and its health.
type target struct {
	url         string
	lanes       []*lane
	running     int
	maxParallel int
	// limiter is nil without a rate limit.
	limiter *rate.Limiter
	breaker breaker
	// heldUntil is the end of a Retry-After, and easeFrom when the consumer last returned.
	heldUntil, easeFrom time.Time

	failingSince time.Time
	lastFailure  model.Reason
	lastError    string
}

// limits are a URL's on this node. 0 is none.
type limits struct {
	maxParallel, breakAfter int
	perSecond               float64
}

// lowestLimits takes each limit from the row that has it lowest, and shares the rate among the nodes.
func lowestLimits(consumers []*model.Consumer, nodes int) limits {
	var l limits
	for _, c := range consumers {
		l = limits{lower(l.maxParallel, c.MaxParallel), lower(l.breakAfter, c.BreakAfter), lower(l.perSecond, c.RateLimit)}
	}
	l.perSecond /= float64(nodes)
	return l
}

func lower[T int | float64](a, b T) T {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}

func (t *target) setLimits(l limits) {
	t.maxParallel = l.maxParallel
	t.breaker.setThreshold(l.breakAfter)
	// The burst only makes up for timers that fire late.
	burst := 1 + int(l.perSecond/20)
	switch {
	case l.perSecond == 0:
		t.limiter = nil
	case t.limiter == nil:
		t.limiter = rate.NewLimiter(rate.Limit(l.perSecond), burst)
	default:
		t.limiter.SetLimit(rate.Limit(l.perSecond))
		t.limiter.SetBurst(burst)
	}
}

func (t *target) perSecond() float64 {
	if t.limiter == nil {
		return unlimited
	}
	return float64(t.limiter.Limit())
}

// cap is the most requests that may be open at once.
func (t *target) cap(now time.Time) int {
	most := lower(unlimited, t.maxParallel)
	if steps := max(0, now.Sub(t.easeFrom)/easeStep); steps < 12 {
		most = min(most, 1<<steps)
	}
	return most
}

func (t *target) room(now time.Time) int { return t.cap(now) - t.running }

// barred says why nothing but a probe may be sent now, if that is so.
func (t *target) barred(now time.Time) model.Reason {
	switch {
	case now.Before(t.heldUntil):
		return model.ReasonRetryAfter
	case t.breaker.open:
		return model.ReasonBreakerOpen
	}
	return ""
}

// readyIn is how long it is until a request may start.
func (t *target) readyIn(now time.Time) time.Duration {
	var wait time.Duration
	if now.Before(t.heldUntil) {
		wait = t.heldUntil.Sub(now)
	}
	if t.breaker.open {
		wait = max(wait, t.breaker.probeAt.Sub(now))
	}
	if t.limiter != nil {
		wait = max(wait, time.Duration((1-t.limiter.TokensAt(now))/t.perSecond()*float64(time.Second)))
	}
	return wait
}

// whyFull is the reason of a delivery for which there is no room.
func (t *target) whyFull(now time.Time) model.Reason {
	if t.limiter != nil && t.limiter.TokensAt(now) < float64(t.limiter.Burst()) {
		return model.ReasonRateLimit
	}
	return model.ReasonBusy
}

func (t *target) started(probe bool, now time.Time) {
	t.running++
	if t.limiter != nil {
		t.limiter.ReserveN(now, 1)
	}
	if probe {
		t.breaker.probed(now)
	}
}

func (t *target) finished(message model.ID, a answer, now time.Time) {
	t.running--
	if a.Failure == "" {
		t.failingSince = time.Time{}
	} else if t.failingSince.IsZero() {
		t.failingSince = a.at
	}
	t.lastFailure, t.lastError = a.Failure, a.Detail
	if until := now.Add(a.RetryAfter); a.RetryAfter > 0 && until.After(t.heldUntil) {
		t.heldUntil, t.easeFrom = until, until
	}
	wasOpen := t.breaker.open
	t.breaker.observe(message, a.Down(), now)
	if wasOpen && !t.breaker.open && now.After(t.easeFrom) {
		t.easeFrom = now
	}
}
