package relay_test

import (
	"context"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/internal/test/storetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
	"github.com/jmsg-relay/jmsg/relay"
)

func TestAKeysMessagesSucceedInOrderOnTwoNodes(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		const keys, each, poison = 10, 12, 33
		var mu sync.Mutex
		chance, succeeded := rand.New(rand.NewPCG(1, 2)), map[string][]int{}
		consumer := testrig.NewConsumer(t).Answer(func(w http.ResponseWriter, r testrig.Request) {
			mu.Lock()
			defer mu.Unlock()
			number, _ := strconv.Atoi(string(r.Body))
			switch key := r.Header.Get("Jmsg-Order-Key"); {
			case number == poison:
				w.WriteHeader(http.StatusUnprocessableEntity)
			case chance.IntN(5) == 0:
				w.WriteHeader(http.StatusInternalServerError)
			default:
				succeeded[key] = append(succeeded[key], number)
			}
		})
		nodes := []*rig{newRig(t, s, consumer.URL), newRig(t, s, consumer.URL)}
		for _, g := range nodes {
			g.change(func(rows *model.Rows) {
				rows.Messages[0].Ordered, rows.Messages[0].MaxRetryCount, rows.Consumers[0].NoRetryStatus = new(true), new(int64(100)), "422"
			})
		}
		want := map[string][]int{}
		nodes[0].send(keys*each, func(r *model.Received) {
			number, _ := strconv.Atoi(string(r.Body))
			if r.OrderKey = strconv.Itoa(number % keys); number != poison {
				want[r.OrderKey] = append(want[r.OrderKey], number)
			}
		})
		testrig.WaitFor(t, "an empty backlog", func() bool {
			acked := nodes[0].broker.acked.Load()
			backlog, err := s.Deliveries.Backlog(t.Context())
			return err == nil && len(backlog) == 0 && acked == keys*each
		})
		mu.Lock()
		defer mu.Unlock()
		assert.Equal(t, want, succeeded)
	})
}

func TestOrderHoldsAcrossAChangeOfURL(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		before, after := testrig.NewConsumer(t).Answer(testrig.Status(500, "no")), testrig.NewConsumer(t)
		g := newRig(t, s, before.URL)
		g.change(func(rows *model.Rows) {
			rows.Messages[0].Ordered, rows.Messages[0].DelayTime = new(true), new(int64(3600))
			other := rows.Messages[0]
			other.ID, other.MessageName = 2, "refund"
			rows.Messages = append(rows.Messages, other)
			rows.Consumers = append(rows.Consumers, model.ConsumerRow{ID: 2, MessageName: "refund", URL: before.URL})
		})
		send := func(name, key, body string) {
			g.send(1, func(r *model.Received) { r.Name, r.OrderKey, r.Body = name, key, []byte(body) })
		}
		send("order", "k", "first")
		testrig.WaitFor(t, "the failure", func() bool {
			waiting := g.deliveries(model.StateWaiting)
			return len(waiting) == 1 && waiting[0].Reason == model.ReasonRetry
		})
		g.change(func(rows *model.Rows) { rows.Consumers[0].URL, rows.Consumers[1].URL = after.URL, after.URL })
		send("refund", "k", "second")
		send("order", "k", "third")
		send("order", "another", "unrelated")
		g.waitFor(1, model.StateDelivered)

		retry := model.Selection{Name: "order", State: model.StateWaiting}
		_, err := s.Revisions.Replay(t.Context(), model.ReplayRequest{Selection: retry}, relay.NewConfig(g.rows))
		require.NoError(t, err)
		var bodies []string
		for _, request := range after.Wait(t, 4) {
			bodies = append(bodies, string(request.Body))
		}
		assert.Equal(t, []string{"unrelated", "first", "second", "third"}, bodies)
	})
}

func TestWaitingDeliveriesFollowARowThatWasInsertedAgain(t *testing.T) {
	billing, other := testrig.NewConsumer(t), testrig.NewConsumer(t)
	g := onSQLite(t, "http://127.0.0.1:1/before")
	g.change(func(rows *model.Rows) { rows.Consumers[0].Paused = new(true) })
	g.send(5)
	g.waitAcked(5)
	g.change(func(rows *model.Rows) { rows.Consumers[0].URL = billing.URL })
	g.change(func(rows *model.Rows) {
		rows.Messages = append(rows.Messages, model.MessageRow{ID: 2, MessageName: "other", ExchangeName: "shop"})
		rows.Consumers = []model.ConsumerRow{{ID: 1, MessageName: "other", URL: other.URL}, {ID: 2, MessageName: "order", URL: billing.URL}}
	})
	testrig.WaitFor(t, "the deliveries", func() bool { return g.relay.Maintain(t.Context()) == nil && billing.Count() == 5 })
	assert.Zero(t, other.Count(), "the reused ID has another name")
}

func TestCallbacksGoToTheirOwnURLsInOrder(t *testing.T) {
	submitter := testrig.NewConsumer(t)
	g := onSQLite(t)
	var batch model.Batch
	for _, path := range []string{"/start", "/end"} {
		m := &model.Message{Name: "callback", OrderKey: "42"}
		require.NoError(t, m.Prepare(time.Now(), 0))
		to, err := url.Parse(submitter.URL + path)
		require.NoError(t, err)
		batch.Records = append(batch.Records, new(model.NewCallback(m, to, time.Now())))
	}
	_, err := g.store.Write(t.Context(), batch)
	require.NoError(t, err)
	requests := submitter.Wait(t, 2)
	assert.Equal(t, []string{"/start", "/end"}, []string{requests[0].Path, requests[1].Path})
}

func TestAStopLetsOpenRequestsFinishAndRepeatsNothing(t *testing.T) {
	open := make(chan struct{})
	consumer := testrig.NewConsumer(t).Answer(gated(open))
	g := onSQLite(t, consumer.URL)
	g.send(100)
	consumer.Wait(t, model.DefaultParallelCount)
	stopped := make(chan error)
	go func() { stopped <- g.relay.Stop(context.Background()) }()
	testrig.WaitFor(t, "the backlog", func() bool { return len(g.deliveries(model.StateWaiting)) >= model.DefaultParallelCount })
	close(open)
	require.NoError(t, <-stopped)
	g.start()
	g.waitFor(100, model.StateDelivered)
	assert.Equal(t, 100, consumer.Count())
}

func TestARequestThatAStopCutsOffSpendsNoAttempt(t *testing.T) {
	consumer := testrig.NewConsumer(t).Answer(testrig.Hang)
	g := onSQLite(t, consumer.URL)
	g.change(func(rows *model.Rows) { rows.Messages[0].UseDelayRetry = new(false) })
	g.send(1)
	consumer.Wait(t, 1)
	noGrace, cancel := context.WithCancel(t.Context())
	cancel()
	require.NoError(t, g.relay.Stop(noGrace))
	consumer.Answer(nil)
	g.start()
	assert.Len(t, g.waitFor(1, model.StateDelivered)[0].Attempts, 2)
}
