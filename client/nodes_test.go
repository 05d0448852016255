package client_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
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

// recordedKey waits until the history has the message, and returns its idempotency key.
func recordedKey(t *testing.T, node *testrig.Node, id string) string {
	var message struct{ IdempotencyKey string }
	assert.True(t, testrig.Reached(func() bool {
		request := httptest.NewRequest(http.MethodGet, node.URL+"/v1/messages/"+id, nil)
		request.RequestURI, request.Header = "", http.Header{"Authorization": {"Bearer " + token}}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return false
		}
		defer response.Body.Close()
		return response.StatusCode == http.StatusOK && json.NewDecoder(response.Body).Decode(&message) == nil
	}), "message %s is in the history", id)
	return message.IdempotencyKey
}

// lossyFront passes requests on to a node. Told to, it drops the next connection once that message is in the history.
type lossyFront struct {
	*httptest.Server
	lose atomic.Bool
	// unmarked counts the sends without the header for unused keys.
	unmarked atomic.Int64
}

func newLossyFront(t *testing.T, node *testrig.Node, dropHeader bool) *lossyFront {
	target, err := url.Parse(node.URL)
	require.NoError(t, err)
	front, proxy := &lossyFront{}, httputil.NewSingleHostReverseProxy(target)
	front.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && r.Header.Get(model.HeaderUnusedKeys) == "" {
			front.unmarked.Add(1)
		}
		if dropHeader {
			r.Header.Del(model.HeaderUnusedKeys)
		}
		if !front.lose.Swap(false) {
			proxy.ServeHTTP(w, r)
			return
		}
		var response model.BatchResponse
		answer := httptest.NewRecorder()
		if proxy.ServeHTTP(answer, r); assert.NoError(t, json.Unmarshal(answer.Body.Bytes(), &response)) {
			recordedKey(t, node, response.Results[0].ID.String())
		}
		panic(http.ErrAbortHandler)
	}))
	t.Cleanup(front.Close)
	return front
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

	t.Run("only the caller's own keys reach the relay", func(t *testing.T) {
		c := newClient(t, client.Config{Token: token}, node.URL)
		own := "jmsg-" + model.NewID().String()
		results, err := c.SendBatch(t.Context(), []client.Message{order, {Name: name, IdempotencyKey: own}})
		require.NoError(t, err)
		require.ElementsMatch(t, []string{results[0].ID, results[1].ID}, []string{next(t).ID, next(t).ID})
		require.Empty(t, recordedKey(t, node, results[0].ID))
		require.Equal(t, own, recordedKey(t, node, results[1].ID))
	})

	t.Run("a send that is repeated after a lost answer is the same message", func(t *testing.T) {
		for way, c := range map[string]struct {
			nodes               int
			kept, spool, oldOne bool
		}{
			"at the next node": {nodes: 2}, "on a new connection": {nodes: 1, kept: true}, "from the spool": {nodes: 1, spool: true},
			"after a node that ignores the header": {nodes: 2, oldOne: true},
		} {
			front := newLossyFront(t, node, c.oldOne)
			config := client.Config{Token: token, ResendInterval: 50 * time.Millisecond}
			if c.spool {
				config.FailedLogBaseDir = t.TempDir()
			}
			sender := newClient(t, config, slices.Repeat([]string{front.URL}, c.nodes)...)
			if c.kept {
				require.Equal(t, send(t, sender, order).ID, next(t).ID)
			}
			front.lose.Store(true)
			receipt := send(t, sender, order)
			require.Equal(t, c.spool, receipt.Spooled, way)
			require.NoError(t, sender.Flush(patient(t)))
			require.Equal(t, receipt.ID, next(t).ID, way)
			require.Equal(t, send(t, sender, order).ID, next(t).ID, "%s: the copy is not delivered", way)
			require.EqualValues(t, 1, front.unmarked.Load(), "%s: only the copy's request says nothing of unused keys", way)
		}
	})

	t.Run("a cancel holds before and after its message is read", func(t *testing.T) {
		c := newClient(t, client.Config{Token: token}, "http://"+testrig.FreeAddr(), node.URL)
		result, err := c.Cancel(t.Context(), name, "early")
		require.NoError(t, err)
		require.True(t, result.HoldsUntil.After(time.Now()))
		recordedKey(t, node, send(t, c, client.Message{Name: name, IdempotencyKey: "early"}).ID)
		require.Equal(t, send(t, c, order).ID, next(t).ID, "the cancelled one is not delivered")

		recordedKey(t, node, send(t, c, client.Message{Name: name, IdempotencyKey: "late", DeliverAt: time.Now().Add(time.Hour)}).ID)
		result, err = c.Cancel(t.Context(), name, "late")
		require.NoError(t, err)
		require.Equal(t, client.CancelResult{Cancelled: 1}, result)

		_, err = c.Cancel(t.Context(), "typo", "late")
		require.ErrorIs(t, err, client.ErrUnknownMessage)
		_, err = c.Cancel(t.Context(), name, " ")
		require.ErrorIs(t, err, client.ErrInvalid)
		_, err = newClient(t, client.Config{}, "amqp://"+testrig.FreeAddr()).Cancel(t.Context(), name, "late")
		require.ErrorIs(t, err, client.ErrInvalid)
		require.NoError(t, c.Close(patient(t)))
		_, err = c.Cancel(t.Context(), name, "late")
		require.ErrorIs(t, err, client.ErrClosed)
	})

	t.Run("closing leaves no connection", func(t *testing.T) {
		proxy, proxied := testrig.ProxyURL(t, node.URL)
		c := newClient(t, client.Config{Token: token}, proxied)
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
		c := newClient(t, config, testrig.NewConsumer(t).Answer(answer).URL)
		_, err := c.Send(context.Background(), order)
		require.ErrorIs(t, err, client.ErrUnavailable)
		_, err = c.Cancel(context.Background(), name, "key")
		require.ErrorIs(t, err, client.ErrUnavailable)
	}
}
