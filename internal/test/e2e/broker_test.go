package e2e

import (
	"net/http"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

func TestWhatIsDeletedOnTheBrokerIsDeclaredAgain(t *testing.T) {
	t.Parallel()
	for name, remove := range map[string]func(*amqp.Channel) error{
		"queue": func(c *amqp.Channel) error {
			_, err := c.QueueDelete(orderQueue, false, false, false)
			return err
		},
		"binding":  func(c *amqp.Channel) error { return c.QueueUnbind(orderQueue, order, "jmsg", nil) },
		"exchange": func(c *amqp.Channel) error { return c.ExchangeDelete("jmsg", false, false) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := newServers(t).start(t, "first")
			consumer := n.route()
			before := n.send(order, "before").ID
			n.awaitState(before, "delivered")

			require.NoError(t, remove(n.channel(t)))
			awaitEachOnce(t, consumer, before, n.send(order, "at once").ID)
			testrig.WaitFor(t, "sends to reach the queue again", func() bool { return n.send(order, "later").Status == "queued" })
		})
	}
}

func TestOtherProducersAreRelayed(t *testing.T) {
	t.Parallel()
	n := newServers(t).start(t, "first")
	n.putMessage(order, fields{"exchangeName": "shop", "priority": "high"})
	consumer, channel := n.subscribe(order, nil), n.channel(t)
	publish := func(exchange, key string, p amqp.Publishing, body string) {
		p.Body = []byte(body)
		require.NoError(t, channel.Publish(exchange, key, false, false, p))
	}

	publish("jmsg", order, amqp.Publishing{}, "by routing key")
	publish("shop", "high", amqp.Publishing{Type: "Order.Created"}, "by type")
	for range 2 {
		publish("jmsg", order, amqp.Publishing{}, "no ID")
		publish("jmsg", order, amqp.Publishing{MessageId: "7"}, "repeated")
	}
	publish("jmsg", order, amqp.Publishing{MessageId: "7"}, "reused ID")
	n.awaitAllDelivered(6)

	publish("shop", "high", amqp.Publishing{Type: "unheard.of"}, "unknown")
	publish("jmsg", order, amqp.Publishing{Headers: amqp.Table{"jmsg-deliver-at": "tomorrow"}}, "unreadable")
	var dead []message
	testrig.WaitFor(t, "two dead messages", func() bool {
		dead = list[message](n, "/v1/messages?state=dead")
		return len(dead) == 2
	})
	reasons := map[string]string{}
	for _, m := range dead {
		reasons[string(n.request(http.MethodGet, "/v1/messages/"+m.ID+"/body", nil).body)] = m.Reason
	}
	require.Equal(t, map[string]string{"unknown": "unknown_message", "unreadable": "unreadable"}, reasons)

	var bodies []string
	for _, request := range consumer.Requests() {
		bodies = append(bodies, string(request.Body))
	}
	require.ElementsMatch(t, []string{"by routing key", "by type", "no ID", "no ID", "repeated", "reused ID"}, bodies)
}

func TestAnExistingQueueIsReadAsItIs(t *testing.T) {
	t.Parallel()
	servers := newServers(t)
	channel := servers.channel(t)
	require.NoError(t, channel.ExchangeDeclare("shop", "topic", true, false, false, false, nil))
	_, err := channel.QueueDeclare("legacy", true, false, false, false, amqp.Table{"x-queue-type": "classic", "x-max-length": int64(500)})
	require.NoError(t, err)

	n := servers.start(t, "first")
	n.putMessage(order, fields{"exchangeName": "shop", "queueName": "legacy"})
	consumer := n.subscribe(order, nil)
	require.NoError(t, channel.Publish("", "legacy", false, false, amqp.Publishing{Type: order, Body: []byte("direct")}))
	n.send(order, "by REST")
	n.awaitAllDelivered(2)
	require.Equal(t, 2, consumer.Count())
	servers.awaitReaders(t, "legacy", 1)
}
