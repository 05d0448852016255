package flow

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jmsg-relay/jmsg/model"
)

func TestTheBreakerCountsDifferentMessagesInARow(t *testing.T) {
	now, b := time.Now(), breaker{threshold: 3}
	for range 10 {
		b.observe(model.ID{1}, true, true, now)
	}
	b.observe(model.ID{2}, true, true, now)
	assert.False(t, b.open, "one message, however often, is one")
	b.observe(model.ID{3}, false, true, now)
	b.observe(model.ID{4}, true, true, now)
	b.observe(model.ID{5}, true, true, now)
	assert.False(t, b.open, "an answer starts the count again")
	b.observe(model.ID{6}, true, true, now)
	assert.True(t, b.open)
	for range 20 {
		b.probed(now)
		assert.WithinRange(t, b.probeAt, now.Add(time.Second), now.Add(30*time.Second))
	}
	b.setThreshold(0)
	assert.False(t, b.open)
}

func TestAConsumerThatReturnsIsRampedUp(t *testing.T) {
	now, gate := time.Now(), Gate{open: 2, breaker: breaker{threshold: 1}}
	assert.Equal(t, Unlimited, gate.Width(now))
	assert.Zero(t, gate.WidensIn(now))
	gate.Finished(model.ID{1}, true, 0, 0, now)
	assert.Equal(t, model.ReasonBreakerOpen, gate.Barred(now))
	gate.Finished(model.ID{2}, false, 0, 0, now)
	assert.Empty(t, gate.Barred(now))
	assert.Equal(t, []int{1, 4, Unlimited}, []int{gate.Width(now), gate.Width(now.Add(time.Second)), gate.Width(now.Add(time.Minute))})
	assert.Equal(t, 200*time.Millisecond, gate.WidensIn(now.Add(time.Second)))
}

func TestARateLimitSpacesRequests(t *testing.T) {
	now, gate := time.Now(), Gate{}
	gate.SetLimits(Limits{PerSecond: 4}, now)
	assert.Zero(t, gate.ReadyIn(now))
	gate.Started(false, now)
	assert.Equal(t, 250*time.Millisecond, gate.ReadyIn(now))
	assert.Equal(t, model.ReasonRateLimit, gate.WhyFull(now))
	assert.Equal(t, model.ReasonBusy, gate.WhyFull(now.Add(time.Second)))
}

func TestRowsWithOneURLShareTheirLowestLimits(t *testing.T) {
	rows := []*model.Consumer{{RateLimit: 100, BreakAfter: 0}, {MaxParallel: 4, RateLimit: 50, BreakAfter: 20}, {MaxParallel: 8}}
	assert.Equal(t, Limits{MaxParallel: 4, BreakAfter: 20, PerSecond: 25}, LowestLimits(rows, 2))
}
