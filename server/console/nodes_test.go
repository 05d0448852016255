package console_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func TestALostNodeNeedsAttentionUntilItIsDismissed(t *testing.T) {
	testrig.Slow(t)
	t.Parallel()
	settings := nodetest.Servers(t)
	n := nodetest.Start(t, settings)
	n.Subscribe("order", testrig.NewConsumer(t).URL)
	n.Await(n.Send("order", "").ID, model.StateDelivered)
	settings.Node, settings.DataDir, settings.AMQPURLs = "node-2", t.TempDir(), []string{"amqp://" + testrig.FreeAddr()}
	other := nodetest.Start(t, settings)
	other.Send("order", "")
	other.Send("order", "")
	require.NoError(t, other.Stop())

	w := newWindow(t, n.URL)
	w.sees("Node node-2 is lost", "Stopped at", "with 2 messages in its spool")
	assert.NotContains(t, w.text(), "Nothing needs attention")
	w.inspect("lost-node")
	w.press("Dismiss…")
	w.save("Dismiss")
	w.sees("Nothing needs attention")
	w.open("#/audit")
	w.sees("node node-2", "messages in its spool: 2")
}
