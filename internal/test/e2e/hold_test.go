package e2e

import (
	"net/http"
	"regexp"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

func bodiesOf(requests []testrig.Request) (bodies []string) {
	for _, r := range requests {
		bodies = append(bodies, string(r.Body))
	}
	return bodies
}

type heldKey struct {
	OrderKey, MessageID, Reason string
	Waiting                     int
}

func (n *node) awaitHeld(want ...heldKey) {
	n.t.Helper()
	testrig.Reached(func() bool { return slices.Equal(want, list[heldKey](n, "/v1/held-keys?consumer=1")) })
	require.Equal(n.t, want, list[heldKey](n, "/v1/held-keys?consumer=1"))
}

func TestADeadDeliveryHoldsItsKeyUntilItsReplaySucceeds(t *testing.T) {
	onBothBackEnds(t, func(t *testing.T, n *node) {
		var mended atomic.Bool
		n.putMessage(order, fields{"ordered": true, "maxRetryCount": 0})
		consumer := n.subscribe(order, fields{"holdOnDead": true}).Answer(func(w http.ResponseWriter, r testrig.Request) {
			if string(r.Body) == "created" && !mended.Load() {
				w.WriteHeader(http.StatusInternalServerError)
			}
		})
		created := n.send(order, "created", "Jmsg-Order-Key: 7").ID
		n.send(order, "paid", "Jmsg-Order-Key: 7")
		n.send(order, "shipped", "Jmsg-Order-Key: 7")
		n.awaitHeld(heldKey{"7", created, "bad_status", 2})
		n.awaitState(n.send(order, "another key", "Jmsg-Order-Key: 8").ID, "delivered")
		testrig.WaitFor(t, "the key in the status and the metrics", func() bool {
			var status struct{ HeldKeys []heldKey }
			n.call(http.MethodGet, "/v1/status", nil, &status)
			return len(status.HeldKeys) == 1 && regexp.MustCompile(`(?m)^jmsg_held_order_keys\{.*\} 1$`).Match(n.request(http.MethodGet, "/metrics", nil).body)
		})

		mended.Store(true)
		n.call(http.MethodPost, "/v1/replay", fields{"name": order}, nil)
		n.awaitAllDelivered(4)
		require.Equal(t, []string{"created", "another key", "created", "paid", "shipped"}, bodiesOf(consumer.Requests()))
		n.awaitHeld()
	})
}

func TestAFilterErrorHoldsItsKeyUntilTheColumnIsSwitchedOff(t *testing.T) {
	onBothBackEnds(t, func(t *testing.T, n *node) {
		n.putMessage(order, fields{"ordered": true})
		consumer := n.subscribe(order, fields{"holdOnDead": true, "filter": "body.total > 0"})
		broken := n.send(order, "not JSON", "Jmsg-Order-Key: 7").ID
		next := n.send(order, `{"total": 1}`, "Jmsg-Order-Key: 7").ID
		n.awaitHeld(heldKey{"7", broken, "filter_error", 1})
		require.Zero(t, consumer.Count())

		n.call(http.MethodPatch, "/v1/config/consumers/1", fields{"holdOnDead": false}, nil)
		n.awaitState(next, "delivered")
		n.awaitHeld()
	})
}

func TestAMessageExpiresUnsentAndAReplayStartsItsTimeAnew(t *testing.T) {
	onBothBackEnds(t, func(t *testing.T, n *node) {
		n.putMessage(order, fields{"expireAfter": 3})
		paused, patient := n.subscribe(order, fields{"paused": true}), n.subscribe(order, fields{"paused": true, "expireAfter": 0})
		id := n.send(order, "code").ID
		testrig.WaitFor(t, "it to expire", func() bool { return len(list[delivery](n, "/v1/deliveries?state=dead&reason=expired")) == 1 })
		for _, row := range []string{"1", "2"} {
			n.call(http.MethodPatch, "/v1/config/consumers/"+row, fields{"paused": false}, nil)
		}
		patient.Wait(t, 1)
		require.Zero(t, paused.Count())

		n.call(http.MethodPost, "/v1/replay", fields{"id": id}, nil)
		n.awaitState(id, "delivered")
		require.Equal(t, 1, paused.Count())
	})
}
