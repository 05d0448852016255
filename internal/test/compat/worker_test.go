package compat

import (
	"net/http"
	"net/url"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

// task is what a worker takes from the queue, and what a callback carries.
type task struct {
	MissionID, State, Result string
	StateParam               struct{ File string }
	StateCallBack            struct{ StartMissionURL, EndMissionURL string }
}

func (b backEnds) channel(t *testing.T) *amqp.Channel {
	t.Helper()
	connection, err := amqp.Dial(b.amqpURL)
	require.NoError(t, err)
	t.Cleanup(func() { _ = connection.Close() })
	channel, err := connection.Channel()
	require.NoError(t, err)
	_, err = channel.QueueDeclare("task.export", true, false, false, false, nil)
	require.NoError(t, err)
	return channel
}

// declareWorker makes the queue by which the nodes know that a worker lives.
func declareWorker(t *testing.T, channel *amqp.Channel, queue string) {
	t.Helper()
	_, err := channel.QueueDeclare(queue, false, false, true, false, nil)
	require.NoError(t, err)
}

func take(t *testing.T, channel *amqp.Channel, queue string) (body string) {
	t.Helper()
	testrig.WaitFor(t, "a message in "+queue, func() bool {
		message, ok, err := channel.Get(queue, true)
		require.NoError(t, err)
		body = string(message.Body)
		return ok
	})
	return body
}

// report calls a worker's URL on this node, without a token.
func (n *node) report(to, body string) string {
	n.t.Helper()
	return n.call(http.MethodPost, pathOf(n.t, to), body, "Authorization: ")
}

func pathOf(t *testing.T, address string) string {
	t.Helper()
	parsed, err := url.Parse(address)
	require.NoError(t, err)
	return parsed.EscapedPath()
}
