package api_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func TestATagAnErasureAndAnEarlyCancelReachNoOtherTeam(t *testing.T) {
	t.Parallel()
	n, failing := startGuarded(t, nodetest.Embedded(t)), testrig.NewConsumer(t).Answer(testrig.Status(500, ""))
	const name = `{"messageName": %q, "team": %q, "useDelayRetry": false, "tags": {"customer": "body"}}`
	const consumer = `{"messageName": %q, "team": %q, "url": %q}`
	n.Call("POST /v1/config/apply", fmt.Sprintf(`{"messages": [`+name+`,`+name+`,`+name+`], "consumers": [`+consumer+`,`+consumer+`,`+consumer+`]}`,
		"order", "shop", "invoice", "billing", "salary", "billing",
		"order", "shop", failing.URL, "invoice", "shop", failing.URL, "salary", "billing", failing.URL)).Is(200)
	ids := map[string]string{}
	for _, name := range []string{"order", "invoice", "salary"} {
		ids[name] = n.Await(n.Send(name, `"erika"`).ID, model.StateDead).ID.String()
	}
	editor, reader, sender := tokenOf(n, "editor", "shop"), tokenOf(n, "reader", "shop"), tokenOf(n, "sender", "shop")

	for _, list := range []string{"/v1/messages", "/v1/deliveries"} {
		assert.Len(t, nodetest.Get[model.Page[json.RawMessage]](reader, list+"?tag=customer:erika").Items, 2, "its own name, and the one that it subscribes to")
		assert.NotContains(t, reader.Call("GET "+list+"?tag=customer:erika&name=salary", "").Body, ids["salary"])
	}
	for _, viewer := range []nodetest.Node{tokenOf(n, "viewer", "shop"), tokenOf(n, "viewer", "")} {
		for _, list := range []string{"/v1/messages", "/v1/deliveries"} {
			viewer.Call("GET "+list+"?tag=customer:erika", "").Fails(403, model.CodeForbidden)
		}
		assert.NotContains(t, viewer.Call("GET /v1/messages", "").Is(200).Body+viewer.Call("GET /v1/messages/"+ids["order"], "").Is(200).Body, "erika")
	}
	assert.JSONEq(t, `{"replayed": 2}`, editor.Call("POST /v1/replay", `{"tag": "customer:erika", "dryRun": true}`).Body)
	assert.JSONEq(t, `{"cancelled": 2}`, editor.Call("POST /v1/cancel", `{"tag": "customer:erika", "state": "dead", "dryRun": true}`).Body)

	for _, other := range []string{"invoice", "salary"} {
		editor.Call("POST /v1/erase", `{"id": "`+ids[other]+`"}`).Fails(404, model.CodeNotFound)
		editor.Call("POST /v1/erase", `{"name": "`+other+`", "since": "2020-01-01T00:00:00Z"}`).Fails(403, model.CodeForbidden)
		sender.Call("POST /v1/cancel", `{"name": "`+other+`", "key": "k"}`).Fails(403, model.CodeForbidden)
		assert.GreaterOrEqual(t, editor.Call("POST /v1/cancel", `{"name": "`+other+`", "key": "k"}`).Status, 400)
		editor.Call("DELETE /v1/messages/"+model.KeyedID(other, "k").String(), "").Fails(404, model.CodeNotFound)
		editor.Call("POST /v1/cancel", `{"name": "order", "id": "`+model.KeyedID(other, "k").String()+`"}`).Fails(404, model.CodeNotFound)
		n.Await(n.Send(other, "", "Idempotency-Key: k").ID, model.StateDead)
	}
	sender.Call("POST /v1/cancel", `{"name": "order", "key": "k"}`).Is(202)
	n.Await(n.Send("order", "", "Idempotency-Key: k").ID, model.StateCancelled)

	reader.Call("POST /v1/erase", `{"tag": "customer:erika"}`).Fails(403, model.CodeForbidden)
	assert.JSONEq(t, `{"erased": 1, "cancelled": 0}`, editor.Call("POST /v1/erase", `{"tag": "customer:erika"}`).Body)
	assert.Len(t, nodetest.Get[model.Page[model.MessageInfo]](n, "/v1/messages?tag=customer:erika").Items, 2)
}
