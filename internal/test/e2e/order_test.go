package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

// orderJudge is a consumer that fails one request in five, and notes every breach of order.
// A body is the message's place in its key, from 1.
type orderJudge struct {
	mu        sync.Mutex
	random    *rand.Rand
	open      map[string]bool
	started   map[string]int // the highest place that was requested
	succeeded map[string]int
	successes int
	breaches  []string
}

func (j *orderJudge) answer(w http.ResponseWriter, r testrig.Request) {
	key := r.Header.Get("Jmsg-Order-Key")
	place, _ := strconv.Atoi(string(r.Body))
	j.begin(key, place)
	time.Sleep(10 * time.Millisecond)
	if !j.end(key, place) {
		w.WriteHeader(http.StatusInternalServerError)
	}
}

func (j *orderJudge) begin(key string, place int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	// The latest message may come again after a kill. An earlier or a later one may not.
	if j.open[key] || place < j.started[key] || place > j.succeeded[key]+1 {
		j.breaches = append(j.breaches, fmt.Sprintf("%s: %d came after %d began and %d succeeded (still open: %t)",
			key, place, j.started[key], j.succeeded[key], j.open[key]))
	}
	j.open[key], j.started[key] = true, max(place, j.started[key])
}

func (j *orderJudge) end(key string, place int) (success bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.open[key] = false
	if j.random.IntN(5) == 0 {
		return false
	}
	if place > j.succeeded[key] {
		j.succeeded[key] = place
		j.successes++
	}
	return true
}

func (j *orderJudge) verdict() (successes int, breaches []string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.successes, j.breaches
}

func TestOrderHoldsThroughRetriesAndAKill(t *testing.T) {
	t.Parallel()
	t.Run("two nodes", func(t *testing.T) {
		t.Parallel()
		servers := newServers(t)
		first := servers.start(t, "first") // being first, it reads the ordered queue
		testOrder(t, first, func() *node { return servers.start(t, "second") }, first.Kill)
	})
	t.Run("embedded", func(t *testing.T) {
		t.Parallel()
		n := backEnds{}.start(t, "first")
		testOrder(t, n, func() *node { return n }, func() {
			n.Kill()
			require.NoError(t, n.Start())
		})
	})
}

// testOrder configures on first, sends through the survivor, and calls kill halfway.
func testOrder(t *testing.T, first *node, survivor func() *node, kill func()) {
	keys, places := scaled(20, 100), scaled(16, 50)
	judge := &orderJudge{
		random: rand.New(rand.NewPCG(1, 2)),
		open:   map[string]bool{}, started: map[string]int{}, succeeded: map[string]int{},
	}
	first.putMessage(order, fields{"ordered": true, "delayTime": 0, "maxRetryCount": 30})
	consumer := first.subscribe(order, nil).Answer(judge.answer)

	n := survivor()
	for place := 1; place <= places; place++ {
		batch := make([]fields, keys)
		for key := range batch {
			batch[key] = fields{"name": order, "body": place, "orderKey": fmt.Sprint("key-", key)}
		}
		n.sendBatch(batch)
		if place == places/2 {
			consumer.Wait(t, keys*places/4)
			kill()
		}
	}

	testrig.Reached(func() bool {
		successes, breaches := judge.verdict()
		return successes == keys*places || len(breaches) > 0
	})
	successes, breaches := judge.verdict()
	require.Empty(t, breaches)
	require.Equal(t, keys*places, successes)
	require.Greater(t, consumer.TakePeak(), 1, "keys run side by side")
	n.awaitAllDelivered(keys * places)
}
