package relay

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jmsg-relay/jmsg/internal/caller"
	"github.com/jmsg-relay/jmsg/model"
)

func TestTheBreakerCountsDifferentMessagesInARow(t *testing.T) {
	now, b := time.Now(), breaker{threshold: 3}
	for range 10 {
		b.observe(model.ID{1}, true, now)
	}
	b.observe(model.ID{2}, true, now)
	assert.False(t, b.open, "one message, however often, is one")
	b.observe(model.ID{3}, false, now)
	b.observe(model.ID{4}, true, now)
	b.observe(model.ID{5}, true, now)
	assert.False(t, b.open, "an answer starts the count again")
	b.observe(model.ID{6}, true, now)
	assert.True(t, b.open)
	for range 20 {
		b.probed(now)
		assert.WithinRange(t, b.probeAt, now.Add(time.Second), now.Add(30*time.Second))
	}
	b.setThreshold(0)
	assert.False(t, b.open)
}

func TestAConsumerThatReturnsIsEasedIn(t *testing.T) {
	now, down := time.Now(), answer{Answer: caller.Answer{Failure: model.ReasonNoConnection}}
	url := target{running: 2, breaker: breaker{threshold: 1}}
	assert.Equal(t, unlimited, url.cap(now))
	url.finished(model.ID{1}, down, now)
	assert.Equal(t, model.ReasonBreakerOpen, url.barred(now))
	url.finished(model.ID{2}, answer{}, now)
	assert.Empty(t, url.barred(now))
	assert.Equal(t, []int{1, 4, unlimited}, []int{url.cap(now), url.cap(now.Add(time.Second)), url.cap(now.Add(time.Minute))})
}

func TestRowsWithOneURLShareTheirLowestLimits(t *testing.T) {
	rows := []*model.Consumer{{RateLimit: 100, BreakAfter: 0}, {MaxParallel: 4, RateLimit: 50, BreakAfter: 20}, {MaxParallel: 8}}
	assert.Equal(t, limits{maxParallel: 4, breakAfter: 20, perSecond: 25}, lowestLimits(rows, 2))
}
