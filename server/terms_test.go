package server_test

import (
	"database/sql"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/conf"
	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func TestATransformIsSentAndSignedOnEveryPathAndTheHistoryKeepsTheOriginal(t *testing.T) {
	nodetest.Each(t, func(t *testing.T, settings conf.Settings) {
		const secret, original = "whsec_MDEyMzQ1Njc4OTAxMjM0NTY3ODkwMTIz", `{"order": 42}`
		n, plain := nodetest.Start(t, settings), testrig.NewConsumer(t)
		shaped := testrig.NewConsumer(t).Answer(func(w http.ResponseWriter, r testrig.Request) {
			if r.Header.Get("Jmsg-Attempt") == "1" {
				w.WriteHeader(http.StatusInternalServerError)
			}
		})
		n.Subscribe("order", plain.URL)
		row := n.Subscribe("order", shaped.URL).ID
		transform := func(source string) {
			n.Call(fmt.Sprint("PATCH /v1/config/consumers/", row), fmt.Sprintf(`{"transform": %q, "delayTime": 0, "maxRetryCount": 1, "secret": %q}`, source, secret)).Is(http.StatusOK)
		}
		transform(`{text: "Order " + string(body.order)}`)
		id := n.Send("order", original, "Content-Type: text/plain").ID
		n.Await(id, model.StateDelivered)

		transform(`"Order " + body.order`)
		n.Call("POST /v1/replay", fmt.Sprintf(`{"id": %q, "consumer": %d, "state": "delivered"}`, id, row)).Is(http.StatusOK)
		fresh := n.Send("order", original).ID
		for _, id := range []model.ID{id, fresh} {
			dead := n.Await(id, model.StateDead).Deliveries[1]
			assert.Equal(t, model.ReasonTransformError, dead.Reason)
			assert.Contains(t, dead.Attempts[len(dead.Attempts)-1].Error, "string + float64")
		}
		transform(`[body.order]`)
		n.Call("POST /v1/replay", fmt.Sprintf(`{"id": %q}`, id)).Is(http.StatusOK)
		n.Await(id, model.StateDelivered)

		keys, err := model.ParseSecrets(secret)
		require.NoError(t, err)
		var bodies []string
		for _, r := range shaped.Requests() {
			bodies = append(bodies, string(r.Body))
			assert.Equal(t, "application/json", r.Header.Get("Content-Type"))
			assert.Equal(t, model.Sign(keys[0], r.ID(), r.Header.Get("Webhook-Timestamp"), r.Body), r.Header.Get("Webhook-Signature"))
		}
		assert.Equal(t, []string{`{"text":"Order 42"}`, `{"text":"Order 42"}`, `[42]`, `[42]`}, bodies)
		assert.Equal(t, original, string(plain.Requests()[0].Body))
		assert.Equal(t, original, n.Call("GET /v1/messages/"+id.String()+"/body", "").Body)
	})
}

func TestAPatternIsOneConsumerInTheStatusAndForReplayAndCancel(t *testing.T) {
	nodetest.Each(t, func(t *testing.T, settings conf.Settings) {
		n, all, other := nodetest.Start(t, settings), testrig.NewConsumer(t).Answer(testrig.Status(500, "")), testrig.NewConsumer(t)
		n.Call("POST /v1/config/apply", fmt.Sprintf(`{
			"messages": [{"messageName": "Order.Created"}, {"messageName": "order.paid", "priority": "high"}, {"messageName": "refund"}],
			"consumers": [{"messageName": "order.*", "url": %q, "maxRetryCount": 0}, {"messageName": "later.*", "url": %[1]q},
				{"messageName": "refund", "url": %q}]}`, all.URL, other.URL)).Is(http.StatusOK)
		send := func(state model.State) (ids []model.ID) {
			for _, name := range []string{"order.created", "order.paid"} {
				ids = append(ids, n.Await(n.Send(name, "").ID, state).ID)
			}
			return ids
		}
		dead := send(model.StateDead)
		n.Call("PATCH /v1/config/consumers/1", `{"paused": true}`).Is(http.StatusOK)
		send(model.StateWaiting)
		status := n.AwaitStatus("the counts", func(s model.Status) bool { return s.Consumers[0].Dead == 2 && s.Consumers[0].Waiting == 2 })
		require.Len(t, status.Consumers, 3)
		assert.Empty(t, status.Problems)
		assert.Equal(t, "order.*", status.Consumers[0].MessageName)
		assert.Equal(t, []string{"Order.Created", "order.paid"}, status.Consumers[0].Names.All())
		assert.Equal(t, []string{}, status.Consumers[1].Names.All())
		assert.Equal(t, model.ConditionOK, status.Consumers[1].Condition)
		assert.Nil(t, status.Consumers[2].Names.All())
		testrig.WaitFor(t, "a series for each name", func() bool {
			return strings.Contains(n.Call("GET /metrics", "").Body, `jmsg_consumer_paused{consumer="1",host="`+strings.TrimPrefix(all.URL, "http://")+`",name="order.paid"} 1`)
		})

		assert.EqualValues(t, 2, nodetest.Decode[model.CancelResult](n.Call("POST /v1/cancel", `{"consumer": 1}`)).Cancelled)
		all.Answer(nil)
		n.Call("PATCH /v1/config/consumers/1", `{"paused": false}`).Is(http.StatusOK)
		assert.EqualValues(t, 2, nodetest.Decode[model.ReplayResult](n.Call("POST /v1/replay", `{"consumer": 1}`)).Replayed)
		for _, id := range dead {
			n.Await(id, model.StateDelivered)
		}
		send(model.StateDelivered)
		assert.Len(t, nodetest.Get[model.Page[model.DeliveryInfo]](n, "/v1/deliveries?consumer=1&state=delivered").Items, 4)

		// A message that is replayed to a pattern keeps its own name.
		n.Await(n.Send("refund", "").ID, model.StateDelivered)
		before := all.Count()
		n.Call("POST /v1/replay", `{"name": "refund", "state": "delivered", "toConsumer": 1}`).Is(http.StatusOK)
		assert.Equal(t, "refund", all.Wait(t, before+1)[before].Header.Get("Jmsg-Name"))

		n.Call("PUT /v1/config/queues/main.high", `{"parallelCount": 0}`).Is(http.StatusCreated)
		held := n.AwaitStatus("the held queue", func(s model.Status) bool { return s.Consumers[0].Condition == model.ConditionPaused })
		assert.Equal(t, "main.high", held.Consumers[0].Queue)
		testrig.WaitFor(t, "only the held queue's name to be paused", func() bool {
			scrape, series := n.Call("GET /metrics", "").Body, `jmsg_consumer_paused{consumer="1",host="`+strings.TrimPrefix(all.URL, "http://")
			return strings.Contains(scrape, series+`",name="order.paid"} 1`) && strings.Contains(scrape, series+`",name="order.created"} 0`)
		})
	})
}

func TestABodyThatTheHistoryHasCutIsNotTried(t *testing.T) {
	t.Parallel()
	settings := nodetest.Embedded(t)
	n := nodetest.Start(t, settings)
	n.Subscribe("order", testrig.NewConsumer(t).URL)
	n.Await(n.Send("order", "{}").ID, model.StateDelivered)
	n.Call("POST /v1/config/try", `{"consumer": {"id": 1}}`).Is(http.StatusOK)

	db, err := sql.Open("sqlite", filepath.Join(settings.DataDir, "jmsg.db")+"?_pragma=busy_timeout(5000)")
	require.NoError(t, err)
	defer db.Close()
	_, err = db.ExecContext(t.Context(), "UPDATE jmsg_messages SET size = 5000000")
	require.NoError(t, err)
	n.Call("POST /v1/config/try", `{"consumer": {"id": 1}}`).Is(http.StatusConflict)
}
