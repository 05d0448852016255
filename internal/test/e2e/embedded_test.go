package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

func TestAnEmbeddedNodeDoesNotWaitForTheLeasesOfItsCrash(t *testing.T) {
	t.Parallel()
	n := backEnds{}.start(t, "first")
	answer, open := gate()
	consumer := n.route().Answer(answer)
	first, second := n.send(order, "1", "Jmsg-Order-Key: k"), n.send(order, "2", "Jmsg-Order-Key: k")
	consumer.Wait(t, 1)
	n.Kill()
	open()
	// With this much left of the lease, no test that waits for it can pass.
	n.sql("UPDATE jmsg_deliveries SET due_at = due_at + 240000000 WHERE lease <> 0")

	require.NoError(t, n.Start())
	awaitAll(t, consumer, first.ID, second.ID)
}

func TestAFullDiskIsNamed(t *testing.T) {
	t.Parallel()
	n := backEnds{}.start(t, "first")
	n.route()
	n.Kill()
	n.Command = append([]string{"sh", "-c", `ulimit -f 2048 && exec "$@"`, "sh"}, n.Command...)
	require.NoError(t, n.Start())

	var refusal answer
	testrig.WaitFor(t, "a refused send", func() bool {
		refusal = n.request(http.MethodPost, "/v1/send/"+order, []byte(strings.Repeat("x", 60_000)))
		return refusal.code != http.StatusAccepted
	})
	n.requireRefusal(refusal, http.StatusServiceUnavailable, "unavailable")
	assert.Contains(t, string(refusal.body), "it is full")
}
