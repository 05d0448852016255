package e2e

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestALongDelayHoldsUpNoShortOne(t *testing.T) {
	onBothBackEnds(t, func(t *testing.T, n *node) {
		consumer := n.route()
		long := n.send(order, "long", "Jmsg-Delay: 3600").ID
		sentAt := time.Now()
		short := n.send(order, "short", "Jmsg-Delay: 3").ID

		delay := requestFor(t, consumer, short).At.Sub(sentAt)
		require.GreaterOrEqual(t, delay, 3*time.Second-scaled(clockSlack, 0))
		requirePrompt(t, delay, 4*time.Second, "a scheduled message comes when it is due")

		n.awaitState(short, "delivered")
		waiting := list[delivery](n, "/v1/deliveries?state=waiting")
		require.Len(t, waiting, 1)
		require.Equal(t, long, waiting[0].MessageID)
		require.WithinDuration(t, sentAt.Add(time.Hour), waiting[0].NextAt, time.Minute)
		require.Equal(t, 1, consumer.Count())
	})
}

func TestACancelledMessageNeverArrives(t *testing.T) {
	onBothBackEnds(t, func(t *testing.T, n *node) {
		consumer := n.route()
		due := "Jmsg-Deliver-At: " + time.Now().Add(25*time.Second).Format(time.RFC3339)
		cancelled, kept := n.send(order, "cancelled", due).ID, n.send(order, "kept", due).ID
		n.awaitState(cancelled, "waiting")

		var cancel struct{ Cancelled int }
		n.call(http.MethodDelete, "/v1/messages/"+cancelled, nil, &cancel)
		require.Equal(t, 1, cancel.Cancelled)
		require.NoError(t, n.Restart())

		awaitEachOnce(t, consumer, kept)
		n.awaitState(cancelled, "cancelled")
	})
}
