package e2e

import (
	"bytes"
	"net/http"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func (n *node) awaitStatus(what string, condition func(model.Status) bool) (status model.Status) {
	n.t.Helper()
	testrig.WaitFor(n.t, what, func() bool {
		status = model.Status{}
		n.call(http.MethodGet, "/v1/status", nil, &status)
		return condition(status)
	})
	return status
}

func (n *node) awaitLost(names ...string) []model.LostNode {
	n.t.Helper()
	return n.awaitStatus("the lost nodes", func(s model.Status) bool {
		var lost []string
		for _, node := range s.LostNodes {
			lost = append(lost, node.Name)
		}
		return s.LostNodes != nil && slices.Equal(names, slices.Sorted(slices.Values(lost)))
	}).LostNodes
}

func TestAKilledNodeIsNamedUntilItIsBackOrDismissed(t *testing.T) {
	testrig.Slow(t)
	t.Parallel()
	servers := newServers(t)
	watcher := servers.start(t, "watcher")
	consumer := watcher.route()
	broker, behindProxy := testrig.ProxyURL(t, servers.amqpURL)
	broker.Refuse()
	spooling, wiped := backEnds{behindProxy, servers.dsn}.start(t, "spooling"), servers.start(t, "wiped")
	spooled := spooling.send(order, "{}")
	watcher.awaitStatus("the reports", func(s model.Status) bool { return len(s.Nodes) == 3 && s.Nodes[0].Sender.SpoolMessages == 1 })
	spooling.Kill()
	wiped.Kill()

	lost := watcher.awaitLost("spooling", "wiped")
	last := lost[slices.IndexFunc(lost, func(n model.LostNode) bool { return n.Name == "spooling" })]
	assert.Equal(t, int64(1), last.Sender.SpoolMessages)
	assert.True(t, last.SeenAt.After(last.StartedAt) && !last.Stopped)
	testrig.WaitFor(t, "the metrics", func() bool {
		return bytes.Contains(watcher.request(http.MethodGet, "/metrics", nil).body, []byte(`jmsg_lost_node_spool_messages{node="spooling"} 1`))
	})

	require.NoError(t, broker.Heal())
	require.NoError(t, spooling.Start())
	require.NoError(t, os.RemoveAll(wiped.DataDir))
	require.NoError(t, wiped.Start())
	awaitAll(t, consumer, spooled.ID)
	watcher.awaitStatus("the empty spool", func(s model.Status) bool { return len(s.Nodes) == 3 && s.Nodes[0].Sender.SpoolMessages == 0 })
	require.NoError(t, spooling.Stop())
	require.NoError(t, wiped.Stop())
	lost = watcher.awaitLost("wiped") // its name alone does not bring back its spool

	assert.Equal(t, http.StatusNoContent, watcher.request(http.MethodDelete, "/v1/lost-nodes/"+lost[0].ID.String(), nil).code)
	watcher.requireRefusal(watcher.request(http.MethodDelete, "/v1/lost-nodes/"+lost[0].ID.String(), nil), http.StatusNotFound, "not_found")
	watcher.awaitLost()
}
