package relay_test

import (
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

// gated answers once the channel is closed.
func gated(open <-chan struct{}) testrig.Answer {
	return func(_ http.ResponseWriter, r testrig.Request) {
		select {
		case <-open:
		case <-r.Done:
		}
	}
}

func TestAHangingConsumerHoldsUpNoNeighbourAndMissesNothing(t *testing.T) {
	open := make(chan struct{})
	hanging, healthy := testrig.NewConsumer(t).Answer(gated(open)), testrig.NewConsumer(t)
	g := onSQLite(t, hanging.URL, healthy.URL)
	g.change(func(rows *model.Rows) { rows.Queues[0].QOS = new(int64(10)) })
	g.send(200)
	healthy.Wait(t, 200)
	g.waitAcked(200)
	assert.Equal(t, 10, hanging.Count())
	close(open)
	g.waitFor(400, model.StateDelivered)
	assert.Equal(t, []int{200, 200}, []int{hanging.Count(), healthy.Count()})
}

func TestMaxParallelTakesThePlaceOfParallelCount(t *testing.T) {
	open := make(chan struct{})
	consumer := testrig.NewConsumer(t).Answer(gated(open))
	g := onSQLite(t, consumer.URL)
	g.change(func(rows *model.Rows) { rows.Consumers[0].MaxParallel = new(int64(3)) })
	g.send(40)
	g.waitAcked(40)
	assert.Equal(t, 3, consumer.Count())
	g.change(func(rows *model.Rows) { rows.Consumers[0].MaxParallel = new(int64(20)) })
	consumer.Wait(t, 20)
	close(open)
	g.waitFor(40, model.StateDelivered)
	assert.Equal(t, []int{20, 40}, []int{consumer.TakePeak(), consumer.Count()})
}

func TestARetryGoesOnlyToTheConsumerThatFailed(t *testing.T) {
	failing, healthy := testrig.NewConsumer(t).Answer(testrig.Status(500, "broken")), testrig.NewConsumer(t)
	g := onSQLite(t, failing.URL, healthy.URL)
	g.send(1)
	dead := g.waitFor(1, model.StateDead)[0]
	assert.Len(t, dead.Attempts, 4)
	assert.Equal(t, "broken", dead.Attempts[3].Response)
	assert.Equal(t, "4", failing.Requests()[3].Header.Get("Jmsg-Attempt"))
	assert.Equal(t, []int{4, 1}, []int{failing.Count(), healthy.Count()})
}

func TestAPausedConsumersDeliveriesFollowItsNewURL(t *testing.T) {
	old, moved := testrig.NewConsumer(t), testrig.NewConsumer(t)
	g := onSQLite(t, old.URL)
	g.change(func(rows *model.Rows) { rows.Consumers[0].Paused = new(true) })
	g.send(50)
	assert.Equal(t, model.ReasonPaused, g.waitFor(50, model.StateWaiting)[0].Reason)
	g.change(func(rows *model.Rows) { rows.Consumers[0].Paused, rows.Consumers[0].URL = nil, moved.URL })
	assert.Equal(t, moved.URL, g.waitFor(50, model.StateDelivered)[0].URL)
	assert.Equal(t, []int{0, 50}, []int{old.Count(), moved.Count()})
}

func TestAnOpenBreakerProbesAndSpendsNoAttempts(t *testing.T) {
	consumer := testrig.NewConsumer(t).Answer(testrig.Status(503, "down"))
	g := onSQLite(t, consumer.URL)
	g.change(func(rows *model.Rows) {
		rows.Messages[0].MaxRetryCount, rows.Messages[0].DelayTime = new(int64(1)), new(int64(1))
		rows.Consumers[0].BreakAfter, rows.Consumers[0].MaxParallel = new(int64(3)), new(int64(1))
	})
	g.send(30)
	g.waitAcked(30)
	for n := 4; n < 70; n++ {
		g.relay.Wake()
		consumer.Wait(t, n)
		testrig.WaitFor(t, "the probe's end", func() bool { return g.relay.Health()[0].Running == 0 })
	}
	assert.Equal(t, model.ReasonBreakerOpen, g.relay.Health()[0].Waits)
	assert.Equal(t, 30, consumer.Distinct(), "probes take the least tried")
	assert.Less(t, consumer.Count(), 100)
	consumer.Answer(nil)
	g.relay.Wake()
	g.waitFor(30, model.StateDelivered)
}

func TestRetryAfterHoldsTheWholeURL(t *testing.T) {
	var asked atomic.Bool
	consumer := testrig.NewConsumer(t).Answer(func(w http.ResponseWriter, _ testrig.Request) {
		if !asked.Swap(true) {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	})
	g := onSQLite(t, consumer.URL)
	g.change(func(rows *model.Rows) { rows.Consumers[0].MaxParallel = new(int64(1)) })
	g.send(5)
	g.waitFor(5, model.StateDelivered)
	requests := consumer.Requests()
	assert.Len(t, requests, 6)
	assert.GreaterOrEqual(t, requests[1].At.Sub(requests[0].At), time.Second)
}

func TestARateLimitIsNeverExceeded(t *testing.T) {
	consumer := testrig.NewConsumer(t)
	g := onSQLite(t, consumer.URL)
	g.change(func(rows *model.Rows) { rows.Consumers[0].RateLimit = new(19.0) })
	start := time.Now()
	g.send(10)
	g.send(10, func(r *model.Received) { r.MaybeSeen = true })
	for i, request := range consumer.Wait(t, 20) {
		assert.GreaterOrEqual(t, request.At.Sub(start), time.Duration(i)*time.Second/19)
	}
}
