package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

// A consumer that had to wait for its neighbour would need longer than the test's patience in every case.
func TestAConsumerInTroubleDelaysNoOther(t *testing.T) {
	t.Parallel()
	slow := testrig.After(800 * time.Millisecond)
	for _, c := range []struct {
		name   string
		answer testrig.Answer
		qos    int
	}{
		{"hanging", testrig.Hang, 256},
		{"hanging with QOS 10", testrig.Hang, 10},
		{"slow", slow, 256},
		{"slow with QOS 10", slow, 10},
	} {
		t.Run(c.name, func(t *testing.T) {
			onBothBackEnds(t, func(t *testing.T, n *node) {
				healthy := n.route()
				n.putQueue(fields{"qos": c.qos})
				troubled := n.subscribe(order, fields{"timeOut": 600, "maxParallel": scaled(2, 16)}).Answer(c.answer)

				ids := n.sendMany(scaled(600, 5000))
				awaitEachOnce(t, healthy, ids...)
				require.Positive(t, troubled.Count())
				require.Less(t, troubled.Count(), len(ids)/2)
			})
		})
	}
}
