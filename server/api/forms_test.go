package api_test

import (
	"compress/gzip"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func TestAnEntryTakesTheFormsThatYAMLDoes(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, nodetest.Embedded(t))
	message := nodetest.Decode[model.MessageEntry](n.Call("PUT /v1/config/messages/order", `{"priority": 1.10}`).Is(201))
	queue := nodetest.Decode[model.QueueEntry](n.Call("PUT /v1/config/queues/q", "\uFEFF"+`{"nodes": ["a", 7]}`).Is(201))
	consumer := nodetest.Decode[model.ConsumerEntry](n.Call("POST /v1/config/consumers",
		`{"messageName": "order", "url": "http://127.0.0.1:1/?a&b", "noRetryStatus": [400, "422"]}`).Is(201))
	assert.Equal(t, []string{"1.10", "a,7", "400,422"}, []string{*message.Priority, *queue.Nodes, *consumer.NoRetryStatus})

	assert.Empty(t, nodetest.Decode[model.ApplyResult](n.Call("POST /v1/config/apply", `{"prune": true,
		"messages": [{"messageName": "order", "priority": 1.10}], "queues": [{"queueName": "q", "Nodes": ["a", "7"]}],
		"consumers": [{"messageName": "order", "url": "http://127.0.0.1:1/?a&b", "noRetryStatus": [400, 422]}]}`).Is(200)).Changes)

	patch := fmt.Sprint("PATCH /v1/config/consumers/", consumer.ID)
	for given, want := range map[string]*string{"410": new("410"), "[]": nil, `"404, 410"`: new("404, 410")} {
		assert.Equal(t, want, nodetest.Decode[model.ConsumerEntry](n.Call(patch, `{"noRetryStatus": `+given+`}`).Is(200)).NoRetryStatus)
	}
	for _, bad := range []string{"[4000]", "[null]", "[[400]]", "[400.5]", "true"} {
		assert.Equal(t, "noRetryStatus", n.Call(patch, `{"noRetryStatus": `+bad+`}`).Fails(400, model.CodeInvalid).Field, bad)
	}
	assert.Equal(t, "queues[1].nodes", n.Call("POST /v1/config/apply", `{"queues": [{}, {"nodes": [{}]}]}`).Fails(400, model.CodeInvalid).Field)
}

func TestARotationSignsWithTheStoredSecretAndTheNewOne(t *testing.T) {
	t.Parallel()
	n, consumer := nodetest.Start(t, nodetest.Embedded(t)), testrig.NewConsumer(t)
	patch := fmt.Sprint("PATCH /v1/config/consumers/", n.Subscribe("order", consumer.URL).ID)
	n.Call(patch, `{"secret": "whsec_b2xk"}`).Is(200)
	assert.Equal(t, "secret", n.Call(patch, `{"secret": "hunter2"}`).Fails(400, model.CodeInvalid).Field)
	n.Call(patch, `{"secret": ["xxxxx", "whsec_bmV3"]}`).Is(200)
	n.Send("order", "{}")
	got := consumer.Wait(t, 1)[0].Header
	signed := func(secret string) string {
		return model.Sign([]byte(secret), got.Get("Webhook-Id"), got.Get("Webhook-Timestamp"), []byte("{}"))
	}
	assert.Equal(t, signed("old")+" "+signed("new"), got.Get("Webhook-Signature"))
}

func TestWhatIsSentInPlaceOfABatchIsNamed(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, nodetest.Embedded(t))
	const message = `{"name": "order", "body": {}}`
	var packed strings.Builder
	writer := gzip.NewWriter(&packed)
	fmt.Fprint(writer, `{"messages": [`+message+`]}`)
	require.NoError(t, writer.Close())
	for _, c := range []struct{ body, encoding, want string }{
		{packed.String(), "gzip", `Content-Encoding is "gzip"`},
		{packed.String(), "", "compressed with gzip"},
		{"[" + message + "]", "", "is an array"},
		{message + "\n" + message, "", "JSON Lines"},
	} {
		assert.Contains(t, n.Call("POST /v1/send", c.body, "Content-Encoding: "+c.encoding).Fails(400, model.CodeInvalid).Detail, c.want)
	}
}
