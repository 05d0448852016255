package api_test

import (
	"net/url"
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

func TestSend(t *testing.T) {
	nodetest.Each(t, func(t *testing.T, settings conf.Settings) {
		n := nodetest.Start(t, settings)
		bodiesArriveByteForByte(t, n)
		anyNameCanBeSent(t, n)
		headersReachTheConsumer(t, n)
		oneKeyIsOneMessage(t, n)
		batchAnswersForEachMessage(t, n)
	})
}

func bodiesArriveByteForByte(t *testing.T, n nodetest.Node) {
	consumer := testrig.NewConsumer(t)
	n.Subscribe("bytes", consumer.URL)
	for i, body := range []string{`{ "a" : 1 }`, "\x00\xff\xfe\r\n", "", strings.Repeat("x", 65536)} {
		sent := n.Send("bytes", body, "Content-Type: application/x-thing", "Content-Encoding: gzip")
		assert.Equal(t, model.SendQueued, sent.Status)
		got := consumer.Wait(t, i+1)[i]
		assert.Equal(t, body, string(got.Body))
		assert.Equal(t, []string{sent.ID.String(), "application/x-thing", "gzip"},
			[]string{got.ID(), got.Header.Get("Content-Type"), got.Header.Get("Content-Encoding")})
		n.Await(sent.ID, model.StateDelivered)
		stored := n.Call("GET /v1/messages/"+sent.ID.String()+"/body", "").Is(200)
		assert.Equal(t, body, stored.Body)
		assert.Contains(t, stored.Header.Get("Content-Disposition"), "attachment")
	}
	n.Call("POST /v1/send/bytes", strings.Repeat("x", 65537)).Fails(413, model.CodeTooLarge)
	n.Call("POST /v1/send/nobody", "").Fails(404, model.CodeUnknownMessage)
}

func anyNameCanBeSent(t *testing.T, n nodetest.Node) {
	consumer := testrig.NewConsumer(t)
	for i, name := range []string{"a/b", "c+d e", "100%", "订单.Created", "%2F", "?#"} {
		n.Subscribe(name, consumer.URL)
		n.Send(url.PathEscape(" "+strings.ToUpper(name)), "")
		assert.Equal(t, model.EscapeName(name), consumer.Wait(t, i+1)[i].Header.Get(model.HeaderName))
		assert.Equal(t, name, nodetest.Get[model.MessageEntry](n, "/v1/config/messages/"+url.PathEscape(name)).MessageName)
	}
}

func headersReachTheConsumer(t *testing.T, n nodetest.Node) {
	consumer := testrig.NewConsumer(t)
	n.Subscribe("headers", consumer.URL)
	const trace = "4bf92f3577b34da6a3ce929d0e0e4736"
	n.Send("headers", "", "Jmsg-Meta-Tenant: a", "jmsg-meta-tenant: b", "Jmsg-Order-Key: 7", "traceparent: 00-"+trace+"-00f067aa0ba902b7-01", "X-Other: no")
	got := consumer.Wait(t, 1)[0].Header
	assert.Equal(t, []string{"a, b", "7", ""}, []string{got.Get("Jmsg-Meta-Tenant"), got.Get(model.HeaderOrderKey), got.Get("X-Other")})
	assert.Contains(t, got.Get(model.HeaderTraceParent), trace)

	later := n.Await(n.Send("headers", "", "Jmsg-Delay: 3600").ID, model.StateWaiting)
	assert.WithinDuration(t, later.SentAt.Add(time.Hour), *later.Deliveries[0].NextAt, time.Second)
}

func oneKeyIsOneMessage(t *testing.T, n nodetest.Node) {
	consumer := testrig.NewConsumer(t)
	n.Subscribe("keyed", consumer.URL)
	first, second := n.Send("keyed", "1", "Idempotency-Key: k"), n.Send("KEYED", "2", "Idempotency-Key: k")
	assert.Equal(t, first.ID, second.ID)
	n.Await(n.Send("keyed", "3", "Idempotency-Key: other").ID, model.StateDelivered)
	n.Await(first.ID, model.StateDelivered)
	assert.Equal(t, 1, consumer.Seen(first.ID.String()))
}

func batchAnswersForEachMessage(t *testing.T, n nodetest.Node) {
	consumer := testrig.NewConsumer(t)
	n.Subscribe("batch", consumer.URL)
	results := nodetest.Decode[model.BatchResponse](n.Call("POST /v1/send", `{"messages": [
		{"name": "batch", "body": {"n": 1.10, "s": "<é>"}},
		{"name": "nobody"},
		{"name": "batch", "bodyBase64": "AP8=", "meta": {"A": "b"}},
		{"name": "batch", "body": 1, "bodyBase64": "AA=="},
		{"name": "batch", "bodyBase64": "!"},
		{"name": "batch", "deliverAt": "tomorrow"},
		{"name": "batch", "body": "`+strings.Repeat("x", 65535)+`"},
		{"name": "batch"}]}`).Is(200)).Results
	var codes []model.Code
	for _, result := range results {
		codes = append(codes, result.Code)
	}
	require.Equal(t, []model.Code{"", "unknown_message", "", "invalid", "invalid", "invalid", "too_large", ""}, codes)
	got := map[string]string{}
	for _, request := range consumer.Wait(t, 3) {
		got[request.ID()] = request.Header.Get("Content-Type") + " " + string(request.Body)
	}
	assert.Equal(t, `application/json {"n": 1.10, "s": "<é>"}`, got[results[0].ID.String()])
	assert.True(t, strings.HasSuffix(got[results[2].ID.String()], " \x00\xff"))
	assert.Contains(t, got, results[7].ID.String())
}
