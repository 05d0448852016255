package server_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jmsg-relay/jmsg/conf"
	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func TestAWaitingDeliveryShowsTodaysReason(t *testing.T) {
	nodetest.Each(t, func(t *testing.T, settings conf.Settings) {
		n := nodetest.Start(t, settings)
		consumer := fmt.Sprint("PATCH /v1/config/consumers/", n.Subscribe("order", testrig.NewConsumer(t).URL).ID)
		n.Call(consumer, `{"paused": true, "rateLimit": 0.01}`).Is(200)
		var last model.ID
		for range 5 {
			last = n.Await(n.Send("order", "").ID, model.StateWaiting).ID
		}
		shows := func(reason model.Reason) {
			t.Helper()
			info := n.Await(last, model.StateWaiting)
			assert.Equal(t, []model.Reason{reason, reason}, []model.Reason{info.Reason, info.Deliveries[0].Reason})
		}
		shows(model.ReasonPaused)
		n.Call(consumer, `{"paused": false}`).Is(200)
		shows(model.ReasonRateLimit)
		n.Call("PUT /v1/config/queues/main.default", `{"parallelCount": 0}`).Is(201)
		shows(model.ReasonQueueHeld)
		n.Call(consumer, `{"paused": true}`).Is(200)
		shows(model.ReasonPaused)
	})
}
