package compat

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

func TestEventsAndTicksArriveBesideTheRelease(t *testing.T) {
	released, servers := buildFirstRelease(t), newServers(t)
	old := released.start(t, servers)
	fresh, reports, alerts := today(t).start(t, servers), testrig.NewConsumer(t), testrig.NewConsumer(t)
	fresh.subscribe("jmsg.*", alerts.URL, `"paused": true`)
	fresh.call(http.MethodPut, "/v1/config/messages/report", `{}`)
	fresh.subscribe("report", reports.URL)
	fresh.call(http.MethodPut, "/v1/config/schedules/pulse", `{"messageName": "report", "cron": "@every 2s"}`)
	fresh.call(http.MethodPut, "/v1/config/messages/lonely", `{}`)
	events := func() []receipt {
		return decode[struct{ Items []receipt }](t, fresh.call(http.MethodGet, "/v1/messages?name=jmsg.delivery.dead", "")).Items
	}
	for range 10 { // both nodes read the queue, and only one counts deaths
		fresh.send("lonely", "")
	}
	testrig.WaitFor(t, "an event", func() bool { return len(events()) > 0 })
	id := events()[0].ID

	t.Log("the old node ends what has waited for a minute")
	testrig.WaitFor(t, "the event's replay", func() bool {
		time.Sleep(time.Second)
		m := decode[struct{ Deliveries []struct{ Replays int } }](t, fresh.call(http.MethodGet, "/v1/messages/"+id, ""))
		return m.Deliveries[0].Replays > 0
	})
	fresh.call(http.MethodPatch, "/v1/config/consumers/1", `{"paused": false}`)
	old.await(id, "delivered", "")
	assert.Equal(t, 1, alerts.Seen(id))

	ticks := map[string]bool{}
	requests := reports.Wait(t, 30)
	for _, r := range requests {
		ticks[r.Header.Get("Jmsg-Meta-Scheduled-For")] = true
	}
	assert.Len(t, ticks, len(requests))
}
