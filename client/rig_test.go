package client_test

import (
	"context"
	"log/slog"
	"os"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/jmsg-relay/jmsg/client"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func TestMain(m *testing.M) {
	if url := os.Getenv(senderURL); url != "" {
		sendUntilKilled(url, os.Getenv(senderSpool))
	}
	// The rig keeps connections to the management API. The client's own are counted at a proxy.
	goleak.VerifyTestMain(m,
		goleak.IgnoreAnyFunction("net/http.(*persistConn).readLoop"), goleak.IgnoreAnyFunction("net/http.(*persistConn).writeLoop"))
}

// name is the one that declareRoute makes known.
const name = "order.created"

var order = client.Message{Name: name, Body: []byte("order")}

func openChannel(t *testing.T, url string) (*amqp.Channel, func()) {
	conn, err := amqp.Dial(url)
	require.NoError(t, err)
	channel, err := conn.Channel()
	require.NoError(t, err)
	return channel, func() { _ = conn.Close() }
}

func declareRoute(t *testing.T, url string) string {
	channel, done := openChannel(t, url)
	defer done()
	require.NoError(t, channel.ExchangeDeclare(model.EntryExchange, "direct", true, false, false, false, nil))
	_, err := channel.QueueDeclare("q", true, false, false, false, amqp.Table{"x-queue-type": "quorum"})
	require.NoError(t, err)
	require.NoError(t, channel.QueueBind("q", name, model.EntryExchange, false, nil))
	return url
}

// requireArrival reads the queue until it has seen all the IDs, and returns them in the order of their first copies.
func requireArrival(t *testing.T, url string, ids ...string) (arrived []string) {
	t.Helper()
	require.NotEmpty(t, ids)
	channel, done := openChannel(t, url)
	defer done()
	deliveries, err := channel.Consume("q", "", true, false, false, false, nil)
	require.NoError(t, err)
	missing := map[string]bool{}
	for _, id := range ids {
		missing[id] = true
	}
	for ctx := patient(t); len(missing) > 0; {
		select {
		case d := <-deliveries:
			if missing[d.MessageId] {
				arrived = append(arrived, d.MessageId)
			}
			delete(missing, d.MessageId)
		case <-ctx.Done():
			require.FailNow(t, "messages are lost", "%d of %d", len(missing), len(ids))
		}
	}
	return arrived
}

func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), testrig.Patience)
	t.Cleanup(cancel)
	return ctx
}

// newClient is quiet, and waits as long as a busy machine may need, unless told otherwise.
func newClient(t *testing.T, config client.Config, urls ...string) *client.Client {
	if config.URLs = urls; config.SendTimeout == 0 {
		config.SendTimeout, config.ReceiveTimeout = testrig.Patience, testrig.Patience
	}
	if config.Logger == nil {
		config.Logger = slog.New(slog.DiscardHandler)
	}
	c, err := client.New(config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, c.Close(patient(t))) })
	return c
}

func send(t *testing.T, c *client.Client, m client.Message) client.Receipt {
	t.Helper()
	receipt, err := c.Send(context.Background(), m)
	require.NoError(t, err)
	return receipt
}

// nowhere is a broker's URL at which nothing listens.
func nowhere() string { return "amqp://" + testrig.FreeAddr() }
