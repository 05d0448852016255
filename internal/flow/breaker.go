package flow

import (
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// The wait between probes doubles from the first to the longest.
const (
	firstProbeWait   = time.Second
	longestProbeWait = 16 * time.Second
)

// breaker stops requests to a URL that is down. It counts different messages,
// so that one which a consumer cannot stomach does not stop the others.
type breaker struct {
	// threshold is 0 for a breaker that never opens.
	threshold int
	down      map[model.ID]struct{}
	open      bool
	probeWait time.Duration
	probeAt   time.Time
}

func (b *breaker) setThreshold(threshold int) {
	if threshold == 0 {
		*b = breaker{}
	}
	b.threshold = threshold
}

// observe takes note of whether a message found the URL down. Any other answer closes the breaker.
func (b *breaker) observe(message model.ID, down, mayOpen bool, now time.Time) {
	if !down {
		*b = breaker{threshold: b.threshold}
		return
	}
	if b.open || b.threshold == 0 {
		return
	}
	if b.down == nil {
		b.down = map[model.ID]struct{}{}
	}
	if len(b.down) < b.threshold {
		b.down[message] = struct{}{}
	}
	if len(b.down) >= b.threshold && mayOpen {
		*b = breaker{threshold: b.threshold, open: true, probeWait: firstProbeWait, probeAt: now.Add(firstProbeWait)}
	}
}

// probed sets the next probe by the start of this one, which may hang.
func (b *breaker) probed(now time.Time) {
	b.probeWait = min(2*b.probeWait, longestProbeWait)
	b.probeAt = now.Add(b.probeWait)
}
