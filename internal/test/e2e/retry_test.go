package e2e

import (
	"fmt"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

func TestAFailingConsumerIsRetriedAloneThenDeadThenReplayed(t *testing.T) {
	onBothBackEnds(t, func(t *testing.T, n *node) {
		n.putMessage(order, fields{"delayTime": 2, "maxRetryCount": 2})
		healthy := n.subscribe(order, nil)
		failing := n.subscribe(order, nil).Answer(func(w http.ResponseWriter, r testrig.Request) {
			testrig.Status(500, "failure "+r.Header.Get("Jmsg-Attempt"))(w, r)
		})
		id := n.send(order, "42").ID

		dead := n.deliveryTo(n.awaitState(id, "dead"), failing)
		require.Equal(t, "dead", dead.State)
		require.Len(t, dead.Attempts, 3)
		requests := failing.Requests()
		require.Len(t, requests, 3)
		for i, request := range requests {
			require.Equal(t, id, request.ID())
			require.Equal(t, strconv.Itoa(i+1), request.Header.Get("Jmsg-Attempt"))
			require.Equal(t, 500, dead.Attempts[i].Status)
			require.Equal(t, fmt.Sprint("failure ", i+1), dead.Attempts[i].Response)
			if i > 0 {
				wait := request.At.Sub(requests[i-1].At)
				require.GreaterOrEqual(t, wait, 2*time.Second-clockSlack)
				requirePrompt(t, wait, 2500*time.Millisecond, "a retry comes when it is due")
			}
		}

		failing.Answer(nil)
		var replay struct{ Replayed int }
		n.call(http.MethodPost, "/v1/replay", fields{"id": id}, &replay)
		require.Equal(t, 1, replay.Replayed)
		n.awaitState(id, "delivered")
		require.Equal(t, 4, failing.Count())
		require.Equal(t, "1", failing.Requests()[3].Header.Get("Jmsg-Replay"))
		require.Equal(t, 1, healthy.Count())
	})
}

// clockSlack allows for due times being kept by the database's clock, which a node only estimates.
const clockSlack = 100 * time.Millisecond

func TestWithoutDelayRetryTheFirstFailureIsFinal(t *testing.T) {
	onBothBackEnds(t, func(t *testing.T, n *node) {
		n.putMessage(order, fields{"useDelayRetry": false, "delayTime": 0})
		failing := n.subscribe(order, nil).Answer(testrig.Status(500, "no"))
		id := n.send(order, "42").ID
		n.awaitState(id, "dead")
		awaitEachOnce(t, failing, id)
	})
}

func TestAMessageWithoutConsumersIsKeptForAReplay(t *testing.T) {
	onBothBackEnds(t, func(t *testing.T, n *node) {
		n.putMessage(order, nil)
		id := n.send(order, "early").ID
		require.Equal(t, "no_consumers", n.awaitState(id, "dead").Reason)

		consumer := n.subscribe(order, nil)
		n.call(http.MethodPost, "/v1/replay", fields{"name": order}, nil)
		n.awaitState(id, "delivered")
		require.Equal(t, "early", string(requestFor(t, consumer, id).Body))
	})
}
