package api_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/conf"
	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

// neighbours are two teams on one node. Billing has a closed name, whose one message holds the word "private"
// and is dead for its consumer. Shop has a name that is open to all, and a consumer of that.
type neighbours struct {
	admin, shop, billing    nodetest.Node
	shopsHook, billingsHook *testrig.Consumer
	shopsRow, billingsRow   int64
	private                 model.ID
}

// grantOf is the request for a token, which with "" has no team.
func grantOf(role, team string) string {
	grant, _ := model.EncodeJSON(model.Grant{Name: model.NewID().String(), Role: model.Role(role), Team: team}) // strings always encode
	return string(grant)
}

func tokenOf(n nodetest.Node, role, team string) nodetest.Node {
	return n.As(newToken(n, grantOf(role, team)).Token)
}

func addConsumer(n nodetest.Node, name, url, more string) nodetest.Answer {
	return n.Call("POST /v1/config/consumers", fmt.Sprintf(`{"messageName": %q, "url": %q%s}`, name, url, more))
}

func idOf(answer nodetest.Answer) int64 {
	return nodetest.Decode[model.ConsumerEntry](answer.Is(201)).ID
}

func newNeighbours(t *testing.T, settings conf.Settings) neighbours {
	admin := startGuarded(t, settings)
	n := neighbours{
		admin: admin, shop: tokenOf(admin, "editor", "shop"), billing: tokenOf(admin, "editor", " Billing"),
		shopsHook: testrig.NewConsumer(t), billingsHook: testrig.NewConsumer(t).Answer(testrig.Status(http.StatusConflict, "a private answer")),
	}
	n.shop.Call("PUT /v1/config/messages/order", `{"useDelayRetry": false}`).Is(201)
	n.billing.Call("PUT /v1/config/messages/invoice", `{"useDelayRetry": false, "subscribers": ["billing"], "tags": {"who": "body"}}`).Is(201)
	n.shopsRow = idOf(addConsumer(n.shop, "order", n.shopsHook.URL, ""))
	n.billingsRow = idOf(addConsumer(n.billing, "invoice", n.billingsHook.URL+"/hook", `, "headers": {"Key": "private"}`))
	n.private = n.sendPrivate()
	return n
}

func (n neighbours) sendPrivate(headers ...string) model.ID {
	id := n.billing.Send("invoice", `"private"`, append(headers, "Content-Type: application/json")...).ID
	return n.billing.Await(id, model.StateDead).ID
}

// nothingLeaked holds that shop has got no word of billing's, and can read none.
func (n neighbours) nothingLeaked(t *testing.T) {
	t.Helper()
	for _, path := range []string{"messages", "deliveries", "dead", "status", "audit", "config", "config/consumers", "config/schedules", "messages/" + n.private.String() + "/body"} {
		answer := n.shop.Call("GET /v1/"+path, "").Body
		assert.NotContains(t, answer, "private", path)
		if path != "audit" { // which repeats the URLs that shop has asked for
			assert.NotContains(t, answer, n.billingsHook.URL+"/", path)
		}
	}
	for _, request := range n.shopsHook.Requests() {
		assert.NotContains(t, fmt.Sprint(string(request.Body), request.Header), "private")
	}
}

func TestATeamFindsNoWayToAnothersBodiesOrSecrets(t *testing.T) {
	nodetest.Each(t, func(t *testing.T, settings conf.Settings) {
		n := newNeighbours(t, settings)
		for _, way := range []struct {
			name string
			try  func(*testing.T)
		}{
			{"by a subscription or a pattern", n.bySubscribing}, {"by toConsumer", n.byToConsumer}, {"by a tag or a key", n.byTagOrKey},
			{"by a schedule", n.bySchedule}, {"by the preview", n.byPreview}, {"by a change of Team", n.byChangeOfTeam},
			{"by its URL", n.byURL}, {"by a queue", n.byQueue}, {"by an event", n.byEvent}, {"by a name that was given up", n.byOldName},
		} {
			t.Log(way.name) // in turns on one node, whose helpers fail the test that started it
			way.try(t)
			n.nothingLeaked(t)
		}
	})
}

func (n neighbours) bySubscribing(t *testing.T) {
	assert.Contains(t, addConsumer(n.shop, "Invoice", n.shopsHook.URL, "").Fails(400, model.CodeInvalid).Detail, "Subscribers")
	assert.Equal(t, "subscribers", n.billing.Call("PATCH /v1/config/messages/invoice", `{"subscribers": []}`).Fails(400, model.CodeInvalid).Field)
	addConsumer(n.shop, "*", n.shopsHook.URL+"/all", "").Is(201)
	addConsumer(n.shop, "inv*", n.shopsHook.URL+"/some", "").Is(201)
	assert.Len(t, n.admin.Await(n.sendPrivate(), model.StateDead).Deliveries, 1)
	// A name that is spelt like a pattern would take the place of other teams' patterns.
	n.shop.Call("PUT /v1/config/messages/inv*", "{}").Fails(403, model.CodeForbidden)
	n.shop.Call("PUT /v1/config/messages/jmsg.task.end", "{}").Fails(403, model.CodeForbidden)
}

func (n neighbours) byToConsumer(t *testing.T) {
	replay := func(format string, args ...any) nodetest.Answer {
		return n.shop.Call("POST /v1/replay", fmt.Sprintf(format, args...))
	}
	for _, selection := range []string{`"name": "invoice"`, `"tag": "who:private"`, fmt.Sprintf(`"consumer": "%s/hook"`, n.billingsHook.URL)} {
		for _, copies := range []bool{true, false} {
			assert.JSONEq(t, `{"replayed": 0}`, replay(`{%s, "state": "any", "toConsumer": %d, "copy": %t}`, selection, n.shopsRow, copies).Is(200).Body)
		}
	}
	replay(`{"id": "%s", "toConsumer": %d, "copy": true}`, n.private, n.shopsRow).Fails(404, model.CodeNotFound)
	replay(`{"consumer": %d, "toConsumer": %d}`, n.billingsRow, n.shopsRow).Fails(403, model.CodeForbidden)
	replay(`{"name": "order", "state": "any", "toConsumer": %d}`, n.billingsRow).Fails(403, model.CodeForbidden)
	n.shop.Call("POST /v1/replay", fmt.Sprintf(`{"name": "order", "toConsumer": "%s/hook"}`, n.billingsHook.URL)).Fails(403, model.CodeForbidden)
}

func (n neighbours) byTagOrKey(t *testing.T) {
	keyed := n.sendPrivate("Idempotency-Key: k", "Jmsg-Order-Key: o")
	for _, path := range []string{"messages?tag=who:private", "deliveries?tag=who:private", "messages?key=k", "messages?orderKey=o", "messages?name=invoice&has=dead"} {
		assert.Contains(t, n.billing.Call("GET /v1/"+path, "").Is(200).Body, keyed.String(), path)
		assert.JSONEq(t, `{"items": [], "next": ""}`, n.shop.Call("GET /v1/"+path, "").Is(200).Body, path)
	}
	// Whether a key was used does not show.
	unused := model.KeyedID("invoice", "unused")
	for _, call := range []string{"GET /v1/messages/%s", "GET /v1/messages/%s/body", "DELETE /v1/messages/%s"} {
		used, not := n.shop.Call(fmt.Sprintf(call, keyed), "").Is(404), n.shop.Call(fmt.Sprintf(call, unused), "")
		assert.Equal(t, strings.ReplaceAll(not.Body, unused.String(), keyed.String()), used.Body)
	}
	viewer := tokenOf(n.admin, "viewer", "billing")
	for _, path := range []string{"messages?tag=who:a", "deliveries?tag=who:a", "deliveries?consumer=http://a/b", "held-keys?consumer=http://a/b"} {
		viewer.Call("GET /v1/"+path, "").Fails(403, model.CodeForbidden)
	}
}

func (n neighbours) byPreview(t *testing.T) {
	try := func(format string, args ...any) nodetest.Answer {
		return n.shop.Call("POST /v1/config/try", fmt.Sprintf(format, args...))
	}
	try(`{"consumer": {"id": %d}}`, n.billingsRow).Fails(404, model.CodeNotFound)
	try(`{"consumer": {"messageName": "invoice"}}`).Fails(400, model.CodeInvalid)
	try(`{"consumer": {"messageName": "invoice", "team": "billing"}}`).Fails(403, model.CodeForbidden)
	try(`{"consumer": {"id": %d}, "messageId": "%s"}`, n.shopsRow, n.private).Fails(404, model.CodeNotFound)
	assert.Equal(t, "message", try(`{"consumer": {"messageName": "*"}}`).Fails(400, model.CodeInvalid).Field)

	// An open name's history takes a subscription, which is audited. A body of one's own can be tried without.
	sent := n.shop.Await(n.shop.Send("order", "1").ID, model.StateDelivered).ID
	ads := tokenOf(n.admin, "editor", "ads")
	ads.Call("POST /v1/config/try", fmt.Sprintf(`{"consumer": {"messageName": "order"}, "messageId": "%s"}`, sent)).Fails(404, model.CodeNotFound)
	ads.Call("POST /v1/config/try", `{"consumer": {"messageName": "order"}}`).Fails(400, model.CodeInvalid)
	ads.Call("POST /v1/config/try", `{"consumer": {"messageName": "order"}, "message": {"body": 1}}`).Is(200)
}

func (n neighbours) byChangeOfTeam(t *testing.T) {
	before := n.admin.Call("GET /v1/config", "").Body
	for call, body := range map[string]string{
		"PATCH /v1/config/messages/invoice":                      `{"team": "shop"}`,
		"PUT /v1/config/messages/INVOICE":                        `{}`,
		"PATCH /v1/config/messages/order":                        `{"team": "billing"}`,
		fmt.Sprint("PATCH /v1/config/consumers/", n.billingsRow): `{"team": "shop", "url": "` + n.shopsHook.URL + `"}`,
		fmt.Sprint("PATCH /v1/config/consumers/", n.shopsRow):    `{"team": "billing", "messageName": "invoice"}`,
		"POST /v1/config/consumers":                              `{"team": "billing", "messageName": "invoice", "url": "` + n.shopsHook.URL + `"}`,
		"POST /v1/config/apply":                                  `{"messages": [{"messageName": "invoice", "team": "shop"}]}`,
	} {
		n.shop.Call(call, body).Fails(403, model.CodeForbidden)
	}
	byID := fmt.Sprintf(`{"consumers": [{"id": %d, "messageName": "invoice", "url": %q}]}`, n.billingsRow, n.shopsHook.URL)
	assert.GreaterOrEqual(t, n.shop.Call("POST /v1/config/apply", byID).Status, 400)
	// No team is the admins', who may subscribe to anything.
	n.shop.Call(fmt.Sprint("PATCH /v1/config/consumers/", n.shopsRow), `{"team": null, "messageName": "invoice"}`).Fails(400, model.CodeInvalid)
	// The first of two rows with one name counts, and shop's is the first.
	assert.GreaterOrEqual(t, n.shop.Call("PATCH /v1/config/rows/messages/1", `{"messageName": "Invoice"}`).Status, 400)
	assert.Equal(t, before, n.admin.Call("GET /v1/config", "").Body)
}

func (n neighbours) byURL(t *testing.T) {
	theirs := n.billingsHook.URL + "/hook"
	assert.Equal(t, "url", addConsumer(n.shop, "order", theirs, `, "rateLimit": 0.001`).Fails(403, model.CodeForbidden).Field)
	n.shop.Call(fmt.Sprint("PATCH /v1/config/consumers/", n.shopsRow), fmt.Sprintf(`{"url": " %s"}`, theirs)).Fails(403, model.CodeForbidden)
}

func (n neighbours) byQueue(t *testing.T) {
	n.admin.Call("POST /v1/config/apply", `{"queues": [{"queueName": "main.high"}, {"queueName": "main.low"}]}`).Is(200)
	n.billing.Call("PATCH /v1/config/messages/invoice", `{"priority": "high"}`).Is(200)
	for body, field := range map[string]string{
		`{"priority": "High"}`: "priority", `{"queueName": "task.billing.export"}`: "queueName", `{"exchangeName": "other"}`: "exchangeName",
		`{"priority": "high", "queueName": "main.low"}`: "queueName",
	} {
		assert.Equal(t, field, n.shop.Call("PATCH /v1/config/messages/order", body).Fails(403, model.CodeForbidden).Field)
	}
	n.shop.Call("PATCH /v1/config/messages/order", `{"priority": "low"}`).Is(200)
	n.shop.Call("POST /v1/config/apply", `{"queues": [{"queueName": "main.high", "parallelCount": 0}]}`).Fails(403, model.CodeForbidden)
	queues := nodetest.Get[model.Status](n.shop, "/v1/status").Queues
	require.Len(t, queues, 1)
	assert.Equal(t, []string{"order"}, queues[0].Messages)
}

func (n neighbours) byOldName(t *testing.T) {
	n.billing.Call("DELETE /v1/config/messages/invoice", "").Is(204)
	assert.Contains(t, n.shop.Call("PUT /v1/config/messages/Invoice", "{}").Fails(403, model.CodeForbidden).Detail, "history")
	n.nothingLeaked(t)
	n.billing.Call("PUT /v1/config/messages/INVOICE", `{"subscribers": "billing"}`).Is(201)
	assert.Equal(t, `"private"`, n.billing.Call("GET /v1/messages/"+n.private.String()+"/body", "").Body)
}

func TestTeamsThatShareANameKeepTheirDeliveriesApart(t *testing.T) {
	nodetest.Each(t, func(t *testing.T, settings conf.Settings) {
		n := newNeighbours(t, settings)
		row := idOf(addConsumer(n.billing, "order", n.billingsHook.URL+"/hook", ""))
		id := n.shop.Send("order", "1").ID
		seen := n.shop.Await(id, model.StateDead)
		assert.Empty(t, seen.Reason)
		assert.Equal(t, model.DeliveryInfo{
			MessageID: id, Name: "order", SentAt: seen.SentAt, ConsumerID: row, State: model.StateDead, Attempts: []model.Attempt{}, Withheld: true,
		}, seen.Deliveries[1])
		assert.Equal(t, "a private answer", n.billing.Await(id, model.StateDead).Deliveries[1].Attempts[0].Response)
		assert.Len(t, nodetest.Get[model.Page[model.MessageInfo]](n.billing, "/v1/messages").Items, 2)
		n.nothingLeaked(t)
		n.billing.Call("POST /v1/send/order", "").Fails(403, model.CodeForbidden)

		assert.JSONEq(t, `{"cancelled": 0}`, n.shop.Call("POST /v1/cancel", `{"name": "order", "state": "dead"}`).Body)
		assert.JSONEq(t, `{"replayed": 0}`, n.shop.Call("POST /v1/replay", `{"name": "order"}`).Body)
		assert.JSONEq(t, `{"replayed": 1}`, n.billing.Call("POST /v1/replay", `{"name": "order", "state": "any"}`).Body)
		n.billingsHook.Wait(t, 3)
		n.billing.Await(id, model.StateDead)
		assert.Equal(t, "replay", nodetest.Get[model.Page[model.AuditEntry]](n.billing, "/v1/audit").Items[0].Action)
		assert.NotContains(t, n.shop.Call("GET /v1/audit", "").Body, `"team":"billing"`)

		for as, want := range map[*nodetest.Node]model.RatePoint{
			&n.shop: {Sent: 1, Delivered: 1}, &n.billing: {Sent: 1, Failed: 3, Dead: 3}, &n.admin: {Sent: 2, Delivered: 1, Failed: 3, Dead: 3},
		} {
			testrig.WaitFor(t, fmt.Sprintf("the rates %+v", want), func() bool {
				var sum model.RatePoint
				for _, point := range nodetest.Get[model.Rates](*as, "/v1/rates").Points {
					sum.Add(point)
				}
				return sum == want
			})
		}

		// A new subscriber catches up from the others' deliveries.
		ads, adsHook := tokenOf(n.admin, "editor", "ads"), testrig.NewConsumer(t)
		catchUp := fmt.Sprintf(`{"name": "order", "state": "any", "copy": true, "toConsumer": %d}`, idOf(addConsumer(ads, "order", adsHook.URL, "")))
		assert.JSONEq(t, `{"replayed": 1}`, ads.Call("POST /v1/replay", catchUp).Body)
		adsHook.Wait(t, 1)

		// The owner ends a subscription, and cannot delete the name under one.
		n.shop.Call("DELETE /v1/config/messages/order", "").Fails(409, model.CodeConflict)
		n.shop.Call("PATCH /v1/config/messages/order", `{"subscribers": "shop"}`).Is(200)
		n.billing.Call("GET /v1/messages/"+id.String(), "").Is(404)
		assert.Contains(t, nodetest.Get[model.Status](n.billing, "/v1/status").Problems[0].Detail, "Subscribers")
		assert.JSONEq(t, `{"replayed": 0}`, n.billing.Call("POST /v1/replay", fmt.Sprintf(`{"consumer": %d, "toConsumer": %d}`, row, n.billingsRow)).Body)
		assert.Len(t, n.shop.Await(n.shop.Send("order", "2").ID, model.StateDelivered).Deliveries, 1)
		n.shop.Call("DELETE /v1/config/messages/order", "").Is(204)
		n.billing.Call(fmt.Sprint("GET /v1/config/consumers/", row), "").Is(200)
	})
}
