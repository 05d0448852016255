package api_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/conf"
	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func TestConfiguration(t *testing.T) {
	nodetest.Each(t, func(t *testing.T, settings conf.Settings) {
		n := nodetest.Start(t, settings)
		putReplacesAndPatchMerges(t, n)
		badWritesNameTheirField(t, n)
		secretsAreKeptAndNeverShown(t, n)
		applyIsAllOrNothing(t, n)
	})
}

func putReplacesAndPatchMerges(t *testing.T, n nodetest.Node) {
	const path = "/v1/config/messages/Order"
	n.Call("GET "+path, "").Fails(404, model.CodeNotFound)
	n.Call("PATCH "+path, "{}").Fails(404, model.CodeNotFound)
	created := nodetest.Decode[model.MessageEntry](n.Call("PUT "+path, `{"maxRetryCount": 0, "ordered": false}`).Is(201))
	want := model.MessageEntry{ID: created.ID, MessageName: "Order", ExchangeName: new("main"), MaxRetryCount: new(int64(0)), Ordered: new(false)}
	assert.Equal(t, want, created)
	assert.Equal(t, model.SendQueued, n.Send("order", "").Status, "in force before the answer")

	want.DelayTime, want.Ordered = new(int64(2)), nil
	patched := n.Call("PATCH /v1/config/messages/ORDER", `{"delayTime": 2, "ordered": null}`).Is(200)
	assert.Equal(t, want, nodetest.Decode[model.MessageEntry](patched))
	assert.Equal(t, patched.Body, n.Call("PUT "+path, patched.Body).Is(200).Body, "what is read can be written back")
	n.Call("PUT /v1/config/messages/order", "{}").Is(200)
	assert.Equal(t, model.MessageEntry{ID: created.ID, MessageName: "Order", ExchangeName: new("main")}, nodetest.Get[model.MessageEntry](n, path))

	queue := nodetest.Decode[model.QueueEntry](n.Call("PUT /v1/config/queues/main.default", `{"qos": 8}`).Is(201))
	assert.Equal(t, "local", queue.LastUpdateUserName)
	assert.WithinDuration(t, time.Now(), *queue.LastUpdateTime, time.Minute)
	n.Call("DELETE /v1/config/queues/MAIN.default", "").Is(204)

	for _, port := range []string{"1", "2", "3"} {
		n.Call("POST /v1/config/consumers", `{"messageName": "order", "paused": true, "url": "http://127.0.0.1:`+port+`"}`).Is(201)
	}
	first := nodetest.Get[model.Page[model.ConsumerEntry]](n, "/v1/config/consumers?limit=2&name=ORDER")
	rest := nodetest.Get[model.Page[model.ConsumerEntry]](n, "/v1/config/consumers?limit=2&cursor="+first.Next)
	require.Len(t, rest.Items, 1)
	assert.Equal(t, []string{"http://127.0.0.1:3", "http://127.0.0.1:1", ""}, []string{first.Items[0].URL, rest.Items[0].URL, rest.Next})

	n.Call("DELETE "+path, "").Is(204)
	n.Call("POST /v1/send/order", "").Fails(404, model.CodeUnknownMessage)
	assert.JSONEq(t, `{"messages": [], "consumers": [], "queues": [], "schedules": []}`, n.Call("GET /v1/config", "").Body)
}

func badWritesNameTheirField(t *testing.T, n nodetest.Node) {
	first, second := n.Subscribe("bad", "http://127.0.0.1:1"), n.Subscribe("bad", "http://127.0.0.1:2")
	before := n.Call("GET /v1/config", "").Body
	patch := fmt.Sprint("PATCH /v1/config/consumers/", first.ID)
	for _, c := range []struct{ call, body, field string }{
		{"PUT /v1/config/messages/bad", `{"delayTime": -1}`, "delayTime"},
		{"PUT /v1/config/messages/new", `{"history": "some"}`, "history"},
		{"PUT /v1/config/messages/%01", `{}`, "messageName"},
		{"PUT /v1/config/queues/q", `{"qos": -1}`, "qos"},
		{"POST /v1/config/consumers", `{"messageName": "nobody", "url": "http://127.0.0.1:1"}`, "messageName"},
		{"POST /v1/config/consumers", `{"messageName": "bad"}`, "url"},
		{patch, `{"filter": "1 +"}`, "filter"},
		{patch, `{"secret": "whsec_?"}`, "secret"},
		{patch, `{"headers": {"Jmsg-Id": "1"}}`, "headers"},
		{patch, `{"headers": {"Never-Set": "xxxxx"}}`, "headers"},
	} {
		assert.Equal(t, c.field, n.Call(c.call, c.body).Fails(400, model.CodeInvalid).Field, c.body)
	}
	assert.Equal(t, "url", n.Call(patch, `{"url": "`+second.URL+`"}`).Fails(409, model.CodeConflict).Field)
	n.Call("POST /v1/config/consumers", `{"messageName": "BAD", "url": "`+second.URL+`"}`).Fails(409, model.CodeConflict)
	assert.Equal(t, before, n.Call("GET /v1/config", "").Body)
}

func secretsAreKeptAndNeverShown(t *testing.T, n nodetest.Node) {
	const password, key, secret = "the-password", "the-api-key", "whsec_dGhlLXNlY3JldC1ieXRlcw"
	consumer := testrig.NewConsumer(t)
	at := func(password, path string) string {
		return strings.Replace(consumer.URL, "//", "//u:"+password+"@", 1) + path
	}
	path := fmt.Sprint("/v1/config/consumers/", n.Subscribe("secret", at(password, "/a")).ID)
	shown := n.Call("PATCH "+path, `{"secret": "`+secret+`", "headers": {"X-Key": "`+key+`"}}`).Is(200)
	assert.True(t, nodetest.Decode[model.ConsumerEntry](shown).HasSecret)
	n.Call("PATCH "+path, shown.Body).Is(200)
	n.Call("PATCH "+path, `{"url": "`+at("xxxxx", "/b")+`"}`).Is(200)
	n.Call("PATCH "+path, `{"url": "http://u:xxxxx@127.0.0.1:1/b"}`).Fails(400, model.CodeInvalid)

	sent := n.Await(n.Send("secret", "").ID, model.StateDelivered)
	got := consumer.Wait(t, 1)[0]
	_, gotPassword, _ := (&http.Request{Header: got.Header}).BasicAuth()
	assert.Equal(t, []string{"/b", password, key}, []string{got.Path, gotPassword, got.Header.Get("X-Key")})
	assert.NotEmpty(t, got.Header.Get(model.HeaderWebhookSignature))

	n.Call("POST /v1/cancel", `{"consumer": "`+at(password, "/b")+`"}`).Is(200)
	all := shown.Body + n.Log()
	for _, read := range []string{path, "/v1/config", "/v1/config/consumers", "/v1/status", "/v1/audit", "/v1/deliveries", "/v1/messages/" + sent.ID.String()} {
		all += n.Call("GET "+read, "").Is(200).Body
	}
	all += n.Call("POST /v1/config/apply", `{"messages": [], "prune": true, "dryRun": true}`).Is(200).Body
	for _, hidden := range []string{password, key, secret} {
		assert.NotContains(t, all, hidden)
	}

	n.Call("PATCH "+path, `{"secret": null, "headers": null}`).Is(200)
	n.Send("secret", "")
	got = consumer.Wait(t, 2)[1]
	assert.Empty(t, got.Header.Get("X-Key")+got.Header.Get(model.HeaderWebhookSignature))
}

func applyIsAllOrNothing(t *testing.T, n nodetest.Node) {
	apply := func(body string) (changes []string) {
		for _, c := range nodetest.Decode[model.ApplyResult](n.Call("POST /v1/config/apply", body).Is(200)).Changes {
			changes = append(changes, c.Action+" "+c.Kind+" "+c.Name)
		}
		return changes
	}
	before := n.Call("GET /v1/config", "").Body
	assert.Empty(t, apply(strings.Replace(before, "{", `{"prune": true, `, 1)), "an export applies without a change")

	const wanted = `"messages": [{"messageName": "bad", "delayTime": 5}, {"messageName": "new"}],
		"consumers": [{"messageName": "bad", "url": "http://127.0.0.1:1"}, {"messageName": "new", "url": "http://127.0.0.1:1"}]`
	failure := n.Call("POST /v1/config/apply", `{`+wanted+`, "queues": [{"queueName": "a"}, {"queueName": "b", "qos": -1}]}`).Fails(400, model.CodeInvalid)
	assert.Equal(t, "queues[1].qos", failure.Field)
	additions := []string{"update message bad", "create message new", "create consumer new"}
	assert.Equal(t, additions, apply(`{`+wanted+`, "dryRun": true}`))
	assert.Equal(t, before, n.Call("GET /v1/config", "").Body)

	assert.Equal(t, additions, apply(`{`+wanted+`}`))
	assert.Equal(t, []string{"delete message secret", "delete consumer bad", "delete consumer secret"}, apply(`{`+wanted+`, "prune": true}`))
	assert.Len(t, nodetest.Get[model.Configuration](n, "/v1/config").Consumers, 2)
}
