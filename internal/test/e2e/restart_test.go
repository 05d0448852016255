package e2e

import (
	"net/http"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

func TestKillInTheMiddleLosesNothing(t *testing.T) {
	onBothBackEnds(t, func(t *testing.T, n *node) {
		count := scaled(2000, 20000)
		n.putQueue(fields{"parallelCount": 0})
		// Halfway the consumer stops answering, so the kill finds requests open and messages in hand.
		var arrived atomic.Int64
		var unanswered sync.Map
		consumer := n.route().Answer(func(w http.ResponseWriter, r testrig.Request) {
			if arrived.Add(1) > int64(count/2) {
				unanswered.Store(r.ID(), true)
				testrig.Hang(w, r)
			}
		})
		ids := n.sendMany(count)
		n.putQueue(fields{})
		consumer.Wait(t, count/2+1)
		n.Kill()

		consumer.Answer(nil)
		require.NoError(t, n.Start())
		awaitAll(t, consumer, ids...)
		n.awaitAllDelivered(count)
		for id := range unanswered.Range {
			require.GreaterOrEqual(t, consumer.Seen(id.(string)), 2, "a request that was open is made again")
		}
		const inHand = 256
		require.LessOrEqual(t, consumer.Count(), count+2*inHand, "repeats")
	})
}

func TestKillAfterTheAnswerToASendLosesNothing(t *testing.T) {
	onBothBackEnds(t, func(t *testing.T, n *node) {
		consumer := n.route()
		var ids []string
		for range scaled(2, 10) {
			ids = append(ids, n.sendMany(200)...)
			n.Kill()
			require.NoError(t, n.Start())
		}
		awaitAll(t, consumer, ids...)
	})
}

func TestShutdownFinishesOpenRequestsAndRepeatsNone(t *testing.T) {
	onBothBackEnds(t, func(t *testing.T, n *node) {
		hold, release := gate()
		n.putMessage(order, nil)
		consumer := n.subscribe(order, fields{"timeOut": 600}).Answer(hold)
		ids := n.sendMany(300)
		consumer.Wait(t, 16)

		require.NoError(t, n.Signal(syscall.SIGTERM))
		testrig.WaitFor(t, "the node to stop taking sends", func() bool { return n.Probe("/readyz") != nil })
		require.Never(t, func() bool { return !n.Running() }, quietTime, 50*time.Millisecond, "it left requests open")
		release()
		require.NoError(t, n.Wait(testrig.Patience), "it exits with 0")

		require.NoError(t, n.Start())
		awaitEachOnce(t, consumer, ids...)
		n.awaitAllDelivered(len(ids))
	})
}

func TestShutdownGivesUpOnARequestThatHangs(t *testing.T) {
	testrig.Slow(t)
	onBothBackEnds(t, func(t *testing.T, n *node) {
		n.putMessage(order, fields{"useDelayRetry": false}) // being cut off is not the consumer's failure
		consumer := n.subscribe(order, fields{"timeOut": 600}).Answer(testrig.Hang)
		id := n.send(order, "42").ID
		consumer.Wait(t, 1)

		began := time.Now()
		require.NoError(t, n.Stop())
		require.Greater(t, time.Since(began), 19*time.Second)
		requirePrompt(t, time.Since(began), 25*time.Second, "the grace ends")

		consumer.Answer(nil)
		require.NoError(t, n.Start())
		n.awaitState(id, "delivered")
	})
}
