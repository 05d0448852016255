package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

// batched is a message in a batch. Its body is a number.
type batched struct {
	ID       string `json:"id"`
	Name     string `json:"name"`
	Attempt  int    `json:"attempt"`
	Replay   int    `json:"replay"`
	OrderKey string `json:"orderKey"`
	Body     int    `json:"body"`
}

func messagesIn(t *testing.T, requests ...testrig.Request) (all []batched) {
	for _, r := range requests {
		var batch struct {
			Messages []batched `json:"messages"`
		}
		assert.NoError(t, json.Unmarshal(r.Body, &batch))
		all = append(all, batch.Messages...)
	}
	return all
}

// failing answers a batch with the list of the messages that fail.
func failing(t *testing.T, fails func(batched) bool) testrig.Answer {
	return func(w http.ResponseWriter, r testrig.Request) {
		var failed []string
		for _, m := range messagesIn(t, r) {
			if fails(m) {
				failed = append(failed, m.ID)
			}
		}
		_ = json.NewEncoder(w).Encode(fields{"failed": failed})
	}
}

func TestALoneMessageArrivesWithinBatchWaitAndKeepsItsOwnHistory(t *testing.T) {
	onBothBackEnds(t, func(t *testing.T, n *node) {
		n.putMessage(order, fields{"maxRetryCount": 0})
		consumer := n.subscribe(order, fields{"batchSize": 500, "batchWait": 2}).Answer(failing(t, func(m batched) bool { return m.Replay == 0 }))
		sentAt := time.Now()
		id := n.send(order, "7").ID
		first := consumer.Wait(t, 1)[0]
		require.GreaterOrEqual(t, first.At.Sub(sentAt), 2*time.Second)
		requirePrompt(t, first.At.Sub(sentAt), 3*time.Second, "a lone message arrives")

		n.awaitState(id, "dead")
		n.call(http.MethodPost, "/v1/replay", fields{"id": id}, nil)
		require.Len(t, n.deliveryTo(n.awaitState(id, "delivered"), consumer).Attempts, 2)
		require.Equal(t, []batched{{ID: id, Name: order, Attempt: 1, Body: 7}, {ID: id, Name: order, Attempt: 1, Replay: 1, Body: 7}},
			messagesIn(t, consumer.Requests()...))
	})
}

func TestAConsumerThatFailsOneIDInAHundredGetsOnlyThoseAgain(t *testing.T) {
	onBothBackEnds(t, func(t *testing.T, n *node) {
		count := scaled(1000, 20_000)
		n.putMessage(order, fields{"delayTime": 1})
		consumer := n.subscribe(order, fields{"batchSize": 500}).Answer(failing(t, func(m batched) bool { return m.Attempt == 1 && m.Body%100 == 0 }))
		ids := n.sendMany(count)
		n.awaitAllDelivered(count)

		times := map[string]int{}
		for _, m := range messagesIn(t, consumer.Requests()...) {
			times[m.ID]++
		}
		for i, id := range ids {
			if i%100 == 0 {
				times[id]--
			}
			require.Equal(t, 1, times[id], "message %d", i)
		}
		require.Less(t, consumer.Count(), count/10)
	})
}

func TestBatchesLoseNothingAndKeepOrderThroughAKill(t *testing.T) {
	t.Parallel()
	const plain = "order.viewed"
	keys, places := scaled(40, 200), scaled(10, 50)
	judge := &orderJudge{random: rand.New(rand.NewPCG(1, 2)), open: map[string]bool{}, started: map[string]int{}, succeeded: map[string]int{}}
	servers := newServers(t)
	first := servers.start(t, "first") // being first, it reads the ordered queue
	first.putMessage(order, fields{"ordered": true, "delayTime": 0, "maxRetryCount": 30})
	first.putMessage(plain, nil)
	ordered := first.subscribe(order, fields{"batchSize": 16, "batchWait": 0.1}).Answer(func(w http.ResponseWriter, r testrig.Request) {
		for _, m := range messagesIn(t, r) {
			judge.begin(m.OrderKey, m.Body)
		}
		time.Sleep(10 * time.Millisecond)
		failing(t, func(m batched) bool { return !judge.end(m.OrderKey, m.Body) })(w, r)
	})
	// These are in the first node's batch when it dies: the early ones under leases, and the late ones unacknowledged.
	var taken sync.Map
	first.subscribe(plain, fields{"batchSize": 1000, "batchWait": 15}).Answer(failing(t, func(m batched) bool {
		taken.Store(m.ID, true)
		return false
	}))
	early := first.send(plain, "0").ID
	first.awaitState(early, "waiting")

	second, plainIDs := servers.start(t, "second"), []string{early}
	for place := 1; place <= places; place++ {
		batch := []fields{{"name": plain, "body": place}}
		for key := range keys {
			batch = append(batch, fields{"name": order, "body": place, "orderKey": fmt.Sprint("key-", key)})
		}
		plainIDs = append(plainIDs, second.sendBatch(batch)[0])
		if place == places/2 {
			ordered.Wait(t, 3)
			first.Kill()
		}
	}

	second.awaitAllDelivered(keys*places + len(plainIDs))
	successes, breaches := judge.verdict()
	require.Empty(t, breaches)
	require.Equal(t, keys*places, successes)
	require.Greater(t, len(messagesIn(t, ordered.Requests()...)), ordered.Count(), "keys share batches")
	for _, id := range plainIDs {
		_, arrived := taken.Load(id)
		require.True(t, arrived)
	}
}
