package e2e

import (
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

func (n *node) awaitMetric(line string) {
	n.t.Helper()
	testrig.WaitFor(n.t, line, func() bool {
		return strings.Contains(string(n.request(http.MethodGet, "/metrics", nil).body), "\n"+line+"\n")
	})
}

func TestDeliveryGoesOnWhileTheDatabaseIsAwayAndAnotherNodeWritesTheHistory(t *testing.T) {
	t.Parallel()
	servers, _, database := proxiedServers(t)
	first := servers.start(t, "first")
	plain := first.route()
	first.putQueue(fields{"qos": 4})
	first.putMessage("picky", fields{"delayTime": 1})
	first.putMessage("ordered", fields{"ordered": true})
	picky, ordered := first.subscribe("picky", nil).Answer(testrig.Status(500, "not yet")), first.subscribe("ordered", nil)
	before := first.send(order, "keyed", "Idempotency-Key: before").ID
	first.awaitState(before, "delivered")
	first.awaitMetric("jmsg_history_behind 0")

	database.Refuse()
	var direct, keyed, inOrder []string
	failed := first.send("picky", "42").ID
	for i := range 10 {
		first.send(order, "keyed", "Idempotency-Key: before")
		first.send(order, "keyed", "Idempotency-Key: "+strconv.Itoa(i))
		keyed = append(keyed, first.send(order, "keyed", "Idempotency-Key: "+strconv.Itoa(i)).ID)
		inOrder = append(inOrder, first.send("ordered", "42", "Jmsg-Order-Key: k").ID)
		direct = append(direct, first.send(order, "plain").ID)
	}
	awaitEachOnce(t, plain, append(direct, before)...)
	picky.Wait(t, 1)
	assert.Zero(t, ordered.Count())
	first.awaitMetric("jmsg_history_behind 1")
	require.NoError(t, first.Probe("/readyz"))
	require.NoError(t, first.Signal(syscall.SIGTERM))
	require.NoError(t, first.Wait(testrig.Patience))

	picky.Answer(testrig.Status(200, ""))
	require.NoError(t, database.Heal())
	second := servers.start(t, "second")
	retried := second.awaitState(failed, "delivered").Deliveries[0].Attempts
	require.Len(t, retried, 2)
	assert.Equal(t, []string{"first", "not yet", "second"}, []string{retried[0].Node, retried[0].Response, retried[1].Node})
	second.awaitAllDelivered(2 + len(direct) + len(keyed) + len(inOrder))
	awaitEachOnce(t, plain, append(append(direct, keyed...), before)...)
	for i, request := range ordered.Wait(t, len(inOrder)) {
		assert.Equal(t, inOrder[i], request.ID())
	}
	assert.Equal(t, "plain", string(second.request(http.MethodGet, "/v1/messages/"+direct[0]+"/body", nil).body))
	second.awaitMetric("jmsg_history_behind 0")
	second.awaitMetric("jmsg_journal_depth 0")
}

func TestSteadyTrafficArrivesOnceThroughAnOutageOfTheDatabase(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]func(*testrig.Proxy){"refused": (*testrig.Proxy).Refuse, "stalled": (*testrig.Proxy).Stall} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			servers, _, database := proxiedServers(t)
			n := servers.start(t, "first")
			consumer := n.route()
			n.putQueue(fields{"qos": 10})
			stop := n.startTraffic(scaled(20, 200))
			awaitMore(t, consumer, 20)

			spoil(database)
			awaitMore(t, consumer, 60)
			time.Sleep(scaled(0, time.Minute))
			require.NoError(t, database.Heal())

			ids := stop()
			awaitEachOnce(t, consumer, ids...)
			n.awaitAllDelivered(len(ids))
		})
	}
}
