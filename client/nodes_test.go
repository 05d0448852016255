package client_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/client"
	"github.com/jmsg-relay/jmsg/client/receiver"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

const token, secret = "a-token-that-is-long-enough-for-a-node", "whsec_c2VjcmV0LXNlY3JldC1zZWNyZXQtc2VjcmV0"

func configure(t *testing.T, node *testrig.Node, method, path, body string) {
	request, err := http.NewRequest(method, node.URL+"/v1/config/"+path, strings.NewReader(body))
	require.NoError(t, err)
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	require.Less(t, response.StatusCode, 300)
}

func TestOverHTTPToANodeAndOnToAReceiver(t *testing.T) {
	t.Parallel()
	deliveries := make(chan receiver.Delivery, 100)
	handler, err := receiver.New(receiver.Options{Secret: secret}, func(_ context.Context, d receiver.Delivery) error {
		deliveries <- d
		return nil
	})
	require.NoError(t, err)
	consumer := httptest.NewServer(handler)
	defer consumer.Close()
	next := func(t *testing.T) (d receiver.Delivery) {
		select {
		case d = <-deliveries:
		case <-patient(t).Done():
			require.FailNow(t, "no delivery")
		}
		return d
	}
	node := testrig.NewNode(t, testrig.NodeOptions{Flags: []string{"--admin-token", token, "--max-message-bytes", "4194304"}})
	configure(t, node, http.MethodPut, "messages/"+name, "{}")
	configure(t, node, http.MethodPut, "messages/unread", "{}")
	configure(t, node, http.MethodPost, "consumers", fmt.Sprintf(`{"messageName": %q, "url": %q, "secret": %q}`, name, consumer.URL, secret))

	t.Run("every field arrives, past a node that is down", func(t *testing.T) {
		c := newClient(t, client.Config{Token: token}, "http://"+testrig.FreeAddr(), node.URL+"/")
		m := client.Message{
			Name: name, Body: []byte{0, 255}, ContentType: "a/b", ContentEncoding: "br", OrderKey: "o", Meta: map[string]string{"tenant": "x"},
			TraceParent: "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01", TraceState: "a=b", DeliverAt: time.Now(),
		}
		receipt, d := send(t, c, m), next(t)
		require.Equal(t, receiver.Delivery{
			ID: receipt.ID, Name: name, Body: m.Body, Attempt: 1, ContentType: "a/b", ContentEncoding: "br", OrderKey: "o", Meta: m.Meta,
			TraceParent: m.TraceParent, TraceState: "a=b", SentAt: d.SentAt, Header: d.Header,
		}, d)
		_, err := c.Send(t.Context(), client.Message{Name: "typo"})
		require.ErrorIs(t, err, client.ErrUnknownMessage)
	})

	t.Run("a lost answer is neither a loss nor a repeat", func(t *testing.T) {
		proxy, proxied := testrig.ProxyURL(t, node.URL)
		c := newClient(t, client.Config{Token: token, FailedLogBaseDir: t.TempDir(), ResendInterval: 50 * time.Millisecond}, proxied)
		proxy.LoseAnswerTo(name)
		receipt := send(t, c, order)
		require.True(t, receipt.Spooled)
		require.NoError(t, c.Flush(patient(t)))
		require.Equal(t, receipt.ID, next(t).ID)
		require.Equal(t, send(t, c, order).ID, next(t).ID)
		require.NoError(t, c.Close(patient(t)))
		testrig.WaitFor(t, "no connection to be left", func() bool { return proxy.Open() == 0 })
	})

	t.Run("a batch that base64 makes too large is split", func(t *testing.T) {
		c := newClient(t, client.Config{Token: token, MaxMessageBytes: 4 << 20}, node.URL)
		_, err := c.SendBatch(t.Context(), slices.Repeat([]client.Message{{Name: "unread", Body: make([]byte, 3<<20)}}, 2))
		require.NoError(t, err)
	})

	t.Run("a wrong token is named and not shown", func(t *testing.T) {
		_, err := newClient(t, client.Config{Token: "hunter2"}, node.URL).Send(t.Context(), order)
		require.ErrorContains(t, err, "check the token")
		require.NotContains(t, err.Error(), "hunter2")
	})
}

func TestOverHTTPAFullQueueHoldsUpOnlyItsNameAndOrderKeys(t *testing.T) {
	t.Parallel()
	broker := testrig.AMQP(t)
	node := testrig.NewNode(t, testrig.NodeOptions{
		AMQPURL: broker, MySQLDSN: testrig.MySQL(t), Flags: []string{"--admin-token", token, "--max-message-bytes", "4MiB"},
	})
	configure(t, node, http.MethodPut, "messages/"+name, "{}")
	configure(t, node, http.MethodPut, "messages/full", "{}")
	channel, done := openChannel(t, broker)
	defer done()
	_, err := channel.QueueDeclare("full", true, false, false, false, amqp.Table{"x-max-length": 0, "x-overflow": "reject-publish"})
	require.NoError(t, err)
	require.NoError(t, channel.QueueBind("full", "full", model.EntryExchange, false, nil))

	// The batch is split, which must not let the second message of the key overtake the first.
	large := make([]byte, 3<<20)
	results, _ := newClient(t, client.Config{Token: token, MaxMessageBytes: 4 << 20}, node.URL).SendBatch(t.Context(), []client.Message{
		{Name: "full", OrderKey: "k", Body: large}, {Name: name, OrderKey: "k", Body: large}, order,
	})
	require.ErrorIs(t, results[0].Err, client.ErrRefused)
	require.ErrorIs(t, results[1].Err, client.ErrRefused)
	require.NoError(t, results[2].Err)

	c := newClient(t, client.Config{Token: token, FailedLogBaseDir: t.TempDir(), ResendInterval: 50 * time.Millisecond}, node.URL)
	require.True(t, send(t, c, client.Message{Name: "full", OrderKey: "k"}).Spooled)
	testrig.WaitFor(t, "the name to be held", func() bool { return len(c.Stats().Spool.Held) == 1 })
	require.False(t, send(t, c, order).Spooled)
	require.Empty(t, c.Stats().Away)
	require.NoError(t, channel.QueueUnbind("full", "full", model.EntryExchange, nil))
	require.NoError(t, c.Flush(patient(t)))
}

func TestAnAnswerThatIsNotANodesAcceptsNothing(t *testing.T) {
	t.Parallel()
	for _, answer := range []testrig.Answer{
		testrig.Status(200, "<html>"), testrig.Status(200, `{"results": [{}]}`), testrig.Status(302, ""), testrig.Status(404, ""), testrig.Hang,
	} {
		config := client.Config{SendTimeout: 200 * time.Millisecond, ReceiveTimeout: 200 * time.Millisecond}
		_, err := newClient(t, config, testrig.NewConsumer(t).Answer(answer).URL).Send(context.Background(), order)
		require.ErrorIs(t, err, client.ErrUnavailable)
	}
}
