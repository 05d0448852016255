package server_test

import (
	"net/http"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/conf"
	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

// publishPast sends as another AMQP producer does, and returns the message's ID.
func publishPast(t *testing.T, settings conf.Settings, exchange, key, name, body string) model.ID {
	t.Helper()
	connection, err := amqp.Dial(settings.AMQPURLs[0])
	require.NoError(t, err)
	defer connection.Close()
	channel, err := connection.Channel()
	require.NoError(t, err)
	require.NoError(t, channel.Confirm(false))
	confirm, err := channel.PublishWithDeferredConfirm(exchange, key, true, false, amqp.Publishing{Type: name, MessageId: "1", Body: []byte(body)})
	require.NoError(t, err)
	require.True(t, confirm.Wait())
	return model.ForeignID(name, "1", []byte(body))
}

func TestABodyThatBreaksItsContractReachesNoConsumer(t *testing.T) {
	nodetest.Each(t, func(t *testing.T, settings conf.Settings) {
		n, consumer := nodetest.Start(t, settings), testrig.NewConsumer(t)
		n.Subscribe("order", consumer.URL)
		const path = "PATCH /v1/config/messages/order"
		assert.Equal(t, "bodySchema", n.Call(path, `{"bodySchema": {"$ref": "#"}}`).Fails(http.StatusBadRequest, model.CodeInvalid).Field)
		n.Call(path, `{"bodySchema": {"properties": {"total": {"type": "number"}}, "allOf": [{"items": {"$ref": "#"}}, {"items": {"$ref": "#"}}]}}`).Is(http.StatusOK)

		const wrong, why = `{"total": "9"}`, "the body breaks BodySchema: at /total: got string, want number"
		assert.Equal(t, why, n.Call("POST /v1/send/order", wrong).Fails(http.StatusBadRequest, model.CodeInvalid).Detail)
		endless := strings.Repeat("[", 80) + strings.Repeat("]", 80)
		assert.Contains(t, n.Call("POST /v1/send/order", endless).Fails(http.StatusBadRequest, model.CodeInvalid).Detail, "too costly")
		results := nodetest.Decode[model.BatchResponse](n.Call("POST /v1/send",
			`{"messages": [{"name": "order", "body": `+wrong+`}, {"name": "Order", "body": {"total": 9}}]}`).Is(http.StatusOK)).Results
		assert.Equal(t, model.SendResult{Code: model.CodeInvalid, Detail: why}, results[0])
		n.Await(results[1].ID, model.StateDelivered)
		assert.Equal(t, "body", n.Call("PUT /v1/config/schedules/s", `{"messageName": "order", "cron": "@yearly", "body": `+wrong+`}`).
			Fails(http.StatusBadRequest, model.CodeInvalid).Field)
		if settings.Embedded() {
			return
		}

		n.Await(publishPast(t, settings, model.EntryExchange, "order", "order", endless), model.StateDead)
		id := publishPast(t, settings, model.EntryExchange, "order", "order", wrong)
		dead := n.Await(id, model.StateDead).Deliveries[0]
		assert.Equal(t, model.ReasonInvalidBody, dead.Reason)
		assert.Equal(t, why, dead.Attempts[0].Error)
		replay := func() { n.Call("POST /v1/replay", `{"id": "`+id.String()+`"}`).Is(http.StatusOK) }
		replay()
		assert.Len(t, n.Await(id, model.StateDead).Deliveries[0].Attempts, 2)
		assert.Equal(t, 1, consumer.Count())
		n.Call(path, `{"bodySchema": "{\"required\": [\"total\"]}"}`).Is(http.StatusOK)
		replay()
		n.Await(id, model.StateDelivered)
		assert.Equal(t, 1, consumer.Seen(id.String()))
	})
}
