package server_test

import (
	"path"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func hasProblem(text string) func(model.Status) bool {
	return func(s model.Status) bool { return len(s.Problems) == 1 && strings.Contains(s.Problems[0].Detail, text) }
}

func TestAnAdoptedQueueThatDropsMessagesIsAProblemUntilItIsTrusted(t *testing.T) {
	t.Parallel()
	settings := nodetest.Servers(t)
	conn, err := amqp.Dial(settings.AMQPURLs[0])
	require.NoError(t, err)
	defer conn.Close()
	channel, err := conn.Channel()
	require.NoError(t, err)
	_, err = channel.QueueDeclare("orders", true, false, false, false, amqp.Table{"x-queue-type": "quorum", "x-max-length": int64(9)})
	require.NoError(t, err)

	n := nodetest.Start(t, settings)
	n.Call("PUT /v1/config/messages/order", `{"queueName": "orders"}`).Is(201)
	n.AwaitStatus("the problem", hasProblem("rabbitmqctl set_policy"))
	assert.Contains(t, n.Log(), "a queue may lose messages")
	require.NoError(t, n.Stop())

	settings.TrustedQueues = []string{"orders"}
	n = nodetest.Start(t, settings)
	n.Subscribe("order", testrig.NewConsumer(t).URL)
	n.Await(n.Send("order", "").ID, model.StateDelivered)
	assert.Empty(t, nodetest.Get[model.Status](n, "/v1/status").Problems)
}

func TestALimitOnConnectionsShowsInStatusUntilItIsRaised(t *testing.T) {
	t.Parallel()
	settings := nodetest.Servers(t)
	n, management := nodetest.Start(t, settings), testrig.SharedManagement(t)
	n.AwaitStatus("the broker", func(s model.Status) bool { return s.Broker.Up })
	limit := "/api/vhost-limits/" + path.Base(settings.AMQPURLs[0]) + "/max-connections"
	require.NoError(t, management.Call("PUT", limit, map[string]int{"value": 0}, nil))
	n.Subscribe("order", testrig.NewConsumer(t).URL)
	n.AwaitStatus("the limit", hasProblem("limit on connections"))
	sent := n.Send("order", "")
	testrig.WaitFor(t, "the log", func() bool { return strings.Contains(n.Log(), "limit on connections") })
	assert.NotContains(t, n.Log(), "password")

	require.NoError(t, management.Call("DELETE", limit, nil, nil))
	n.Await(sent.ID, model.StateDelivered)
	assert.Empty(t, nodetest.Get[model.Status](n, "/v1/status").Problems)
}
