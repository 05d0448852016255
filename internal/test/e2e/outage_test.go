package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

// proxiedServers are reached through proxies, by which a test takes them away.
func proxiedServers(t *testing.T) (servers backEnds, broker, database *testrig.Proxy) {
	t.Helper()
	direct := newServers(t)
	broker, servers.amqpURL = testrig.ProxyURL(t, direct.amqpURL)
	database, servers.dsn = testrig.ProxyDSN(t, direct.dsn)
	return servers, broker, database
}

func (n *node) awaitLog(text string) {
	n.t.Helper()
	testrig.WaitFor(n.t, "the log to mention "+text, func() bool { return strings.Contains(n.Log(), text) })
}

func TestANodeWaitsForServersThatAreAwayAtItsStart(t *testing.T) {
	t.Parallel()
	servers, broker, database := proxiedServers(t)
	broker.Refuse()
	database.Refuse()
	n := servers.launch(t, "first", "--max-spool-bytes", "0")

	testrig.WaitFor(t, "/healthz", func() bool { return n.Probe("/healthz") == nil })
	n.awaitLog(database.Addr)
	require.ErrorContains(t, n.Probe("/readyz"), "503")
	n.requireRefusal(n.request(http.MethodPost, "/v1/send/"+order, nil), 503, "unavailable")

	require.NoError(t, database.Heal())
	testrig.WaitFor(t, "the tables", func() bool { return n.Probe("/v1/config/messages") == nil })
	n.awaitLog(broker.Addr)
	consumer := n.route()
	require.False(t, n.status().Broker.Up)
	require.ErrorContains(t, n.Probe("/readyz"), "503")
	refusal := n.request(http.MethodPost, "/v1/send/"+order, nil)
	n.requireRefusal(refusal, 503, "unavailable")
	require.NotEmpty(t, refusal.header.Get("Retry-After"))

	require.NoError(t, broker.Heal())
	require.NoError(t, n.WaitReady())
	awaitEachOnce(t, consumer, n.send(order, "42").ID)
}

func TestSpooledSendsSurviveAKillAndArrive(t *testing.T) {
	t.Parallel()
	servers, broker, _ := proxiedServers(t)
	n := servers.start(t, "first")
	consumer := n.route()

	broker.Refuse()
	var ids []string
	for range 2 {
		for range 10 {
			r := n.send(order, "kept")
			require.Equal(t, "spooled", r.Status)
			ids = append(ids, r.ID)
		}
		n.requireRefusal(n.request(http.MethodPost, "/v1/send/"+order, nil, "Jmsg-Order-Key: 42"), 503, "unavailable")
		n.Kill()
		require.NoError(t, n.Start(), "the spool alone makes a node ready")
	}

	require.NoError(t, broker.Heal())
	awaitEachOnce(t, consumer, ids...)
	testrig.WaitFor(t, "sends to reach the broker again", func() bool { return n.send(order, "direct").Status == "queued" })
}

func TestCutConnectionsLoseNothing(t *testing.T) {
	t.Parallel()
	servers, broker, database := proxiedServers(t)
	n := servers.start(t, "first")
	consumer := n.route()
	stop := n.startTraffic(scaled(40, 500))
	for _, proxy := range []*testrig.Proxy{broker, database, broker, database} {
		awaitMore(t, consumer, 40)
		proxy.Cut()
	}
	ids := stop()
	awaitAll(t, consumer, ids...)
	n.awaitAllDelivered(len(ids))
}

func TestTheBacklogIsWorkedWhileTheBrokerIsAway(t *testing.T) {
	t.Parallel()
	servers, broker, _ := proxiedServers(t)
	n := servers.start(t, "first")
	n.putMessage(order, nil)
	consumer := n.subscribe(order, fields{"paused": true})
	id := n.send(order, "42").ID
	n.awaitState(id, "waiting")

	broker.Refuse()
	n.sql("UPDATE MessageConsumersConfig SET Paused = 0")
	n.awaitState(id, "delivered")
	require.Equal(t, 1, consumer.Count())
}
