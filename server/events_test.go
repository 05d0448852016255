package server_test

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/conf"
	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func awaitEvent(t *testing.T, subscriber *testrig.Consumer, path, name string) (event model.Event) {
	t.Helper()
	testrig.WaitFor(t, name+" at "+path, func() bool {
		for _, r := range subscriber.Requests() {
			if r.Path == path && r.Header.Get(model.HeaderName) == name {
				require.NoError(t, json.Unmarshal(r.Body, &event))
				return true
			}
		}
		return false
	})
	return event
}

func TestASubscriberHearsWhatBreaksAndWhatMends(t *testing.T) {
	nodetest.Each(t, func(t *testing.T, settings conf.Settings) {
		settings.PublicURL = "https://jmsg.example"
		n, alerts, billing := nodetest.Start(t, settings), testrig.NewConsumer(t), testrig.NewConsumer(t).Answer(testrig.Status(503, ""))
		n.Subscribe("order", billing.URL+"/orders?key=secret")
		n.Call("PATCH /v1/config/consumers/1", `{"breakAfter": 1}`).Is(http.StatusOK)
		n.Call("POST /v1/config/consumers", `{"messageName": "jmsg.*", "url": "`+alerts.URL+`/all"}`).Is(http.StatusCreated)
		n.Call("POST /v1/config/consumers", `{"messageName": "Jmsg.Delivery.Dead", "url": "`+alerts.URL+`/chat", "transform": "{text: body.link}"}`).Is(http.StatusCreated)
		status := nodetest.Get[model.Status](n, "/v1/status")
		assert.Empty(t, status.Problems)
		assert.Equal(t, model.ConditionOK, status.Consumers[1].Condition, status.Consumers[1].Diagnosis)

		id := n.Send("order", "").ID
		dead := awaitEvent(t, alerts, "/all", model.EventDeliveryDead)
		assert.Equal(t, model.Event{
			Text: dead.Text, Name: "order", ConsumerID: 1, URL: billing.URL + "/orders", Reason: model.ReasonBadStatus, Count: 1, ExampleID: id, At: dead.At,
			Link: "https://jmsg.example/#/consumers/1?reason=bad_status&state=dead",
		}, dead)
		assert.Equal(t, model.Event{Text: dead.Link}, awaitEvent(t, alerts, "/chat", model.EventDeliveryDead))
		assert.Equal(t, model.ReasonBadStatus, awaitEvent(t, alerts, "/all", model.EventConsumerDown).Reason)
		billing.Answer(nil)
		n.Call("POST /v1/replay", `{"consumer": 1}`).Is(http.StatusOK)
		assert.EqualValues(t, 1, awaitEvent(t, alerts, "/all", model.EventConsumerUp).ConsumerID)
		nodetest.SQL(t, settings, "INSERT INTO MessageSchedule (ScheduleName, MessageName, Cron) VALUES ('forgery', 'jmsg.consumer.up', '@every 1s')")
		assert.Contains(t, awaitEvent(t, alerts, "/all", model.EventConfigInvalid).Text, "Row 1 of MessageSchedule is invalid")
		assert.Contains(t, n.Call("GET /metrics", "").Body, `jmsg_events_total{name="jmsg.consumer.down"} 1`)

		n.Call("POST /v1/send/JMSG.delivery.dead", "{}").Fails(http.StatusBadRequest, model.CodeInvalid)
		if !settings.Embedded() {
			forged := publishPast(t, settings, "", "main.default", model.EventDeliveryDead, "{}")
			assert.Equal(t, model.ReasonUnknownMessage, n.Await(forged, model.StateDead).Reason)
			assert.Zero(t, nodetest.Decode[model.ReplayResult](n.Call("POST /v1/replay", `{"id": "`+forged.String()+`"}`).Is(http.StatusOK)).Replayed)
		}
		assert.Equal(t, 4, alerts.Distinct())
	})
}
