package api_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func (n neighbours) bySchedule(t *testing.T) {
	const theirs, ours = "/v1/config/schedules/dunning", "/v1/config/schedules/stock"
	n.billing.Call("PUT "+theirs, `{"messageName": "invoice", "cron": "@yearly", "paused": true, "body": "private"}`).Is(201)
	assert.Contains(t, n.shop.Call("PUT "+ours, `{"messageName": "invoice", "cron": "@every 1s"}`).Fails(400, model.CodeInvalid).Detail, "does not belong")
	n.shop.Call("PUT "+ours, `{"messageName": "invoice", "cron": "@every 1s", "team": "billing"}`).Fails(403, model.CodeForbidden)
	n.shop.Call("PUT "+ours, `{"messageName": "order", "cron": "@yearly", "paused": true}`).Is(201)
	n.shop.Call("PATCH "+ours, `{"messageName": "invoice", "team": null}`).Fails(400, model.CodeInvalid)
	n.shop.Call("PATCH "+theirs, `{"messageName": "order", "team": "shop"}`).Fails(403, model.CodeForbidden)
	n.shop.Call("POST /v1/config/apply", `{"schedules": [{"scheduleName": "Dunning", "messageName": "order", "cron": "@daily"}]}`).Fails(403, model.CodeForbidden)
	n.shop.Call("DELETE /v1/config/rows/schedules/1", "").Fails(403, model.CodeForbidden)
	n.shop.Call("POST "+theirs+"/run", "").Fails(404, model.CodeNotFound)
	n.shop.Call("GET "+theirs, "").Fails(404, model.CodeNotFound)
	for _, path := range []string{"/v1/schedules", "/v1/config/schedules", "/v1/config", "/v1/audit", "/metrics"} {
		answer := n.shop.Call("GET "+path, "").Is(200).Body
		assert.Contains(t, answer, "stock", path)
		assert.NotContains(t, answer, "dunning", path)
	}
	assert.Equal(t, model.Masked, *nodetest.Get[model.ScheduleEntry](tokenOf(n.admin, "viewer", ""), theirs).Body)

	pruned := n.shop.Call("POST /v1/config/apply", `{"schedules": [], "prune": true, "dryRun": true}`).Is(200).Body
	assert.Contains(t, pruned, "stock")
	assert.NotContains(t, pruned, "dunning")
	assert.NotContains(t, n.shop.Call("POST /v1/config/apply", `{"messages": [{"messageName": "order"}], "prune": true, "dryRun": true}`).Is(200).Body,
		"stock", "a request without the list prunes no schedule")
	n.shop.Call("DELETE "+ours, "").Is(204)
	n.billing.Call("DELETE "+theirs, "").Is(204)
}

func (n neighbours) byEvent(t *testing.T) {
	alerts := testrig.NewConsumer(t)
	ours, theirs := idOf(addConsumer(n.shop, "jmsg.*", n.shopsHook.URL+"/alerts", "")), idOf(addConsumer(n.billing, "jmsg.*", alerts.URL, ""))
	n.sendPrivate()
	id, err := model.ParseID(alerts.Wait(t, 1)[0].ID())
	assert.NoError(t, err)
	assert.Len(t, n.billing.Await(id, model.StateDelivered).Deliveries, 1)
	assert.Contains(t, n.billing.Call("GET /v1/messages/"+id.String()+"/body", "").Is(200).Body, n.billingsHook.URL+"/hook")

	n.shop.Call("GET /v1/messages/"+id.String()+"/body", "").Fails(404, model.CodeNotFound)
	assert.NotContains(t, n.shop.Call("GET /v1/messages?name="+model.EventDeliveryDead, "").Is(200).Body, id.String())
	assert.NotContains(t, n.shop.Call("GET /v1/feed/messages?ids="+id.String(), "").Is(200).Body, id.String())
	n.shop.Call("POST /v1/config/try", fmt.Sprintf(`{"consumer": {"id": %d}}`, ours)).Fails(400, model.CodeInvalid)
	assert.JSONEq(t, `{"replayed": 0}`, n.shop.Call("POST /v1/replay",
		fmt.Sprintf(`{"name": %q, "state": "any", "toConsumer": %d, "copy": true}`, model.EventDeliveryDead, ours)).Is(200).Body)
	n.shop.Call("PUT /v1/config/messages/"+model.EventDeliveryDead, "{}").Fails(400, model.CodeInvalid)
	n.shop.Call(fmt.Sprint("DELETE /v1/config/consumers/", ours), "").Is(204)
	n.billing.Call(fmt.Sprint("DELETE /v1/config/consumers/", theirs), "").Is(204)
}

func TestAViewerIsNotToldWhyAContractRefusesASchedulesBody(t *testing.T) {
	t.Parallel()
	settings := nodetest.Embedded(t)
	n := startGuarded(t, settings)
	n.Call("POST /v1/config/apply", `{"messages": [{"messageName": "order", "team": "shop", "bodySchema": {"additionalProperties": false}}],
		"schedules": [{"scheduleName": "sweep", "messageName": "order", "team": "shop", "cron": "@daily", "body": {}}]}`).Is(200)
	nodetest.SQL(t, settings, `UPDATE MessageSchedule SET Body = '{"private": 1}'`)
	reader, viewer := tokenOf(n, "reader", "shop"), tokenOf(n, "viewer", "")
	for _, path := range []string{"/v1/schedules", "/v1/status"} { // the first reads the tables anew
		assert.Contains(t, reader.Call("GET "+path, "").Body, "private", path)
		assert.Contains(t, viewer.Call("GET "+path, "").Body, "Body cannot be sent", path)
		assert.NotContains(t, viewer.Call("GET "+path, "").Body, "private", path)
	}
}
