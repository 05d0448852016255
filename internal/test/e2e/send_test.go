package e2e

import (
	"crypto/rand"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

func randomBytes(count int) string {
	data := make([]byte, count)
	_, _ = rand.Read(data)
	return string(data)
}

func TestBodiesReachTwoConsumersByteForByte(t *testing.T) {
	onBothBackEnds(t, func(t *testing.T, n *node) {
		billing, stock := testrig.NewConsumer(t), testrig.NewConsumer(t)
		n.sql(
			"INSERT INTO MessageConfig (MessageName, ExchangeName, Priority, UseDelayRetry, DelayTime) VALUES ('order.created', 'shop', 'high', 1, 5)",
			"INSERT INTO MessageConsumersConfig (MessageName, URL) VALUES ('order.created', '"+billing.URL+"'), ('order.created', '"+stock.URL+"')")
		ids := []string{n.sendWhenKnown(order, "first").ID}

		for _, sent := range []struct{ contentType, body string }{
			{"application/json", "{ \"order\": 42,\r\n  \"name\": \"Zoë 🚚\" }"},
			{"application/octet-stream", "\x00\xff\xfe" + randomBytes(3000)},
			{"text/plain; charset=utf-8", ""},
			{"image/png", randomBytes(65536)},
		} {
			r := n.send(order, sent.body, "Content-Type: "+sent.contentType)
			require.Equal(t, "queued", r.Status)
			ids = append(ids, r.ID)
			require.Equal(t, len(sent.body), n.awaitState(r.ID, "delivered").Size)
			require.Equal(t, sent.body, string(n.request(http.MethodGet, "/v1/messages/"+r.ID+"/body", nil).body))
			for _, consumer := range []*testrig.Consumer{billing, stock} {
				got := requestFor(t, consumer, r.ID)
				require.Equal(t, sent.body, string(got.Body))
				require.Equal(t, sent.contentType, got.Header.Get("Content-Type"))
				require.Equal(t, order, got.Header.Get("Jmsg-Name"))
				require.Equal(t, "1", got.Header.Get("Jmsg-Attempt"))
			}
		}

		n.requireRefusal(n.request(http.MethodPost, "/v1/send/"+order, make([]byte, 65537)), 413, "too_large")
		n.requireRefusal(n.request(http.MethodPost, "/v1/send/order.unheard-of", nil), 404, "unknown_message")
		awaitEachOnce(t, billing, ids...)
		require.Equal(t, len(ids), stock.Count())
	})
}

// requestFor waits for the first request that carries a message.
func requestFor(t *testing.T, consumer *testrig.Consumer, id string) (found testrig.Request) {
	t.Helper()
	awaitAll(t, consumer, id)
	for _, found = range consumer.Requests() {
		if found.ID() == id {
			break
		}
	}
	return found
}

func TestHeadersArePassedOnAndOthersAreNot(t *testing.T) {
	onBothBackEnds(t, func(t *testing.T, n *node) {
		consumer := n.route()
		const trace = "4bf92f3577b34da6a3ce929d0e0e4736"
		id := n.send("ORDER.Created", "packed", "Jmsg-Meta-Tenant: acme", "Content-Encoding: br",
			"traceparent: 00-"+trace+"-00f067aa0ba902b7-01", "Cookie: private").ID

		got := requestFor(t, consumer, id).Header
		require.Equal(t, order, got.Get("Jmsg-Name"))
		require.Equal(t, "acme", got.Get("Jmsg-Meta-Tenant"))
		require.Equal(t, "br", got.Get("Content-Encoding"))
		require.Contains(t, got.Get("Traceparent"), trace)
		require.Empty(t, got.Get("Cookie"))
	})
}

func TestOnlyTheFirstMessageOfAKeyIsDelivered(t *testing.T) {
	onBothBackEnds(t, func(t *testing.T, n *node) {
		consumer := n.route()
		id := n.send(order, "first", "Idempotency-Key: order-42").ID
		n.awaitState(id, "delivered")
		require.NoError(t, n.Restart())

		require.Equal(t, id, n.send(order, "second", "Idempotency-Key: order-42").ID)
		batch := n.sendBatch([]fields{
			{"name": order, "body": "third", "idempotencyKey": "order-42"},
			{"name": order, "body": "other", "idempotencyKey": "order-43"},
			{"name": order, "body": "other", "idempotencyKey": "order-43"},
		})
		require.Equal(t, []string{id, batch[1], batch[1]}, batch)
		awaitEachOnce(t, consumer, id, batch[1])
		require.Equal(t, "first", string(requestFor(t, consumer, id).Body))
	})
}
