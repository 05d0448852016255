package cli_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/conf"
	"github.com/jmsg-relay/jmsg/internal/publish"
	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

// listen runs the command until the test ends, and returns once it has said what it follows.
func (term terminal) listen(args ...string) (out, notes *liveOutput) {
	out, notes = &liveOutput{}, &liveOutput{}
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- term.execute(ctx, nil, out, notes, append([]string{"listen"}, args...)...) }()
	term.t.Cleanup(func() {
		stop()
		assert.NoError(term.t, <-ended)
	})
	testrig.WaitFor(term.t, "the first note", func() bool { return notes.count("\n") > 0 || len(ended) > 0 })
	return out, notes
}

func (o *liveOutput) await(t *testing.T, text string) {
	t.Helper()
	testrig.WaitFor(t, text, func() bool { return o.count(text) > 0 })
}

func TestListenForwardsWhatAConsumerGets(t *testing.T) {
	term := newTerminal(t, nodetest.Embedded)
	subscribed, local := testrig.NewConsumer(t), testrig.NewConsumer(t).Answer(testrig.Status(500, "not\x1b yet"))
	term.Call("POST /v1/config/apply", `{"messages": [{"messageName": "Order.Paid", "team": "shop"}, {"messageName": "order.secret"},
{"messageName": "order.quiet", "team": "shop", "history": "failures"}, {"messageName": "user.left", "team": "shop"}],
"consumers": [{"messageName": "*", "url": "`+subscribed.URL+`", "format": "cloudevents", "headers": {"X-Key": "k"}}]}`).Is(200)
	old := term.Send("order.paid", "{\n  \"old\": 1}").ID
	term.Await(old, model.StateDelivered)
	reader := term
	reader.Node = term.As(strings.TrimSpace(parsed[model.Token](t, term.Call("POST /v1/tokens", `{"name": "r", "role": "reader", "team": "shop"}`).Is(201).Body).Token))

	const secret = "whsec_c2VjcmV0c2VjcmV0c2VjcmV0c2VjcmV0"
	out, notes := reader.listen("ORDER.*", "--forward", local.URL, "--format", "cloudevents", "--header", "X-Key: k", "--secret", secret)
	notes.await(t, "cannot be shown: order.quiet.")
	assert.Zero(t, notes.count("order.secret"))
	hidden := term.Send("order.secret", "").ID
	term.Await(hidden, model.StateDelivered)
	term.Await(term.Send("user.left", "").ID, model.StateDelivered)
	id := term.Send("order.paid", "\x00\xff", "Content-Type: image/png", "Jmsg-Order-Key: 7", "Jmsg-Meta-Shop: berlin",
		"Traceparent: 00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01").ID
	out.await(t, `not\x1b yet`)

	got, want := local.Requests()[0], subscribed.Wait(t, 4)[3]
	signature := model.Sign([]byte("secretsecretsecretsecret"), id.String(), got.Header.Get(model.HeaderWebhookTimestamp), got.Body)
	assert.Equal(t, signature, got.Header.Get(model.HeaderWebhookSignature))
	for _, name := range []string{model.HeaderWebhookID, model.HeaderWebhookTimestamp, model.HeaderWebhookSignature} {
		got.Header.Del(name)
	}
	assert.Equal(t, want.Header, got.Header)
	assert.Equal(t, want.Body, got.Body)
	assert.JSONEq(t, `{"items": [], "next": ""}`, reader.Call("GET /v1/feed/messages?ids="+hidden.String(), "").Is(200).Body)

	past, _ := reader.listen("order.paid", "--since", "1h")
	past.await(t, id.String())
	assert.Equal(t, 1, past.count(old.String()+`  Order.Paid  { "old": 1}`))

	address := testrig.FreeAddr()
	restarting, waits := reader.listen("order.paid", "--since", "1h", "--json", "--forward", address)
	waits.await(t, "Waiting for http://"+address)
	port, err := net.Listen("tcp", address)
	require.NoError(t, err)
	program := &http.Server{Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}), ReadHeaderTimeout: time.Minute}
	defer program.Close()
	go func() { _ = program.Serve(port) }()
	restarting.await(t, `"bodyBase64":"AP8=","forwarded":{"status":200`)
	assert.Equal(t, 2, restarting.count("\n"))
	assert.Equal(t, 1, local.Count())

	assert.Contains(t, term.fails("listen", "a", "--forward", "localhost:1", "--secret", "hush!"), "Secret")
	assert.Contains(t, term.fails("listen", "a", "--format", "cloudevents"), "need --forward")
}

func TestListenShowsEachMessageOnceHoweverLateItIsRecorded(t *testing.T) {
	var settings conf.Settings
	term := newTerminal(t, func(t testing.TB) conf.Settings {
		settings = nodetest.Servers(t)
		return settings
	})
	term.Subscribe("order", testrig.NewConsumer(t).URL)
	term.Await(term.Send("order", "before").ID, model.StateDelivered)
	out, _ := term.listen("order")

	// More than one request for whole messages holds, and most are packed.
	term.Call("POST /v1/send", `{"messages": [`+strings.Repeat(`{"name": "order", "body": "flood"},`, 249)+`{"name": "order", "body": "flood"}]}`).Is(200)
	testrig.WaitFor(t, "the flood", func() bool { return out.count("flood") >= 250 })

	connection, err := amqp.Dial(settings.AMQPURLs[0])
	require.NoError(t, err)
	defer connection.Close()
	channel, err := connection.Channel()
	require.NoError(t, err)
	ages := []time.Duration{-time.Hour, 30 * time.Second, 50 * time.Minute}
	for _, age := range ages { // as from a spool, or a sender whose clock is off
		m := &model.Message{Name: "order", Body: fmt.Append(nil, "aged ", age)}
		require.NoError(t, m.Prepare(time.Now().Add(-age), 100))
		require.NoError(t, channel.Publish(model.EntryExchange, "order", false, false, publish.Encode(m)))
	}
	for _, age := range ages {
		out.await(t, fmt.Sprint("aged ", age))
	}
	assert.Equal(t, 250+len(ages), out.count("\n"))
	assert.Zero(t, out.count("before"))
	require.ErrorContains(t, term.execute(t.Context(), nil, io.Discard, io.Discard, "listen", " "), "is empty")
}
