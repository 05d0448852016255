package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

func TestAConsumerThatWasDownGetsEverything(t *testing.T) {
	onBothBackEnds(t, func(t *testing.T, n *node) {
		// The outage is longer than the retries last.
		n.putMessage(order, fields{"delayTime": 1, "maxRetryCount": 3})
		neighbour := n.subscribe(order, nil)
		down := n.subscribe(order, nil).Answer(testrig.Status(503, "maintenance"))

		burst := n.sendMany(scaled(400, 1)) // opens the breaker in time, however busy the machine is
		stop := n.startTraffic(scaled(20, 200))
		time.Sleep(scaled(8*time.Second, time.Minute))
		ids := append(burst, stop()...)
		awaitEachOnce(t, neighbour, ids...)
		require.Less(t, down.Count(), 150, "it is probed, not hammered")

		down.Answer(nil)
		refused := down.Count()
		n.awaitAllDelivered(len(ids))
		require.Equal(t, refused+len(ids), down.Count())
		require.Equal(t, len(ids), neighbour.Count())
	})
}

func TestTwoNodesShareARateLimit(t *testing.T) {
	testrig.Slow(t)
	t.Parallel()
	servers := newServers(t)
	first := servers.start(t, "first")
	first.putMessage(order, nil)
	consumer := first.subscribe(order, fields{"rateLimit": 50})
	second := servers.start(t, "second")
	servers.awaitReaders(t, orderQueue, 2)
	testrig.WaitFor(t, "the nodes to see each other", func() bool {
		return len(first.status().Nodes) == 2 && len(second.status().Nodes) == 2
	})

	ids := first.sendMany(scaled(600, 1000))
	awaitEachOnce(t, consumer, ids...)
	requests := consumer.Requests()
	perSecond := float64(len(ids)-1) / requests[len(ids)-1].At.Sub(requests[0].At).Seconds()
	require.LessOrEqual(t, perSecond, 55.0)
	require.GreaterOrEqual(t, perSecond, scaled(10.0, 45.0))
}
