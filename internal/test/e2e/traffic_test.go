package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

// startTraffic sends order at a steady rate, or as fast as the node answers if that is
// less. The function that it returns stops it, and gives the IDs. Every send must be accepted.
func (n *node) startTraffic(perSecond int) (stop func() []string) {
	const senders = 4
	var (
		mu      sync.Mutex
		ids     []string
		failure error
		sending sync.WaitGroup
	)
	turns, stopped := time.NewTicker(time.Second/time.Duration(perSecond)), make(chan struct{})
	for range senders {
		sending.Go(func() {
			for {
				select {
				case <-stopped:
					return
				case <-turns.C:
				}
				id, err := n.trySend()
				mu.Lock()
				if ids = append(ids, id); err != nil {
					failure = err
				}
				mu.Unlock()
			}
		})
	}
	halt := sync.OnceFunc(func() {
		close(stopped)
		sending.Wait()
		turns.Stop()
	})
	n.t.Cleanup(halt)
	return func() []string {
		n.t.Helper()
		halt()
		require.NoError(n.t, failure)
		require.NotEmpty(n.t, ids)
		return ids
	}
}

func (n *node) trySend() (id string, err error) {
	a, err := n.try(http.MethodPost, "/v1/send/"+order, []byte("steady"))
	if err != nil {
		return "", err
	}
	if a.code != http.StatusAccepted {
		return "", fmt.Errorf("a send was answered %d: %s", a.code, a.body)
	}
	var r receipt
	err = json.Unmarshal(a.body, &r)
	return r.ID, err
}

// awaitAll waits until the consumer has got each of the messages.
func awaitAll(t *testing.T, consumer *testrig.Consumer, ids ...string) {
	t.Helper()
	missing := slices.Clone(ids)
	testrig.Reached(func() bool {
		missing = slices.DeleteFunc(missing, func(id string) bool { return consumer.Seen(id) > 0 })
		return len(missing) == 0
	})
	require.Zero(t, len(missing), "of %d messages never arrived, such as %v", len(ids), missing[:min(3, len(missing))])
}

// awaitEachOnce is awaitAll, and then watches that nothing else comes.
func awaitEachOnce(t *testing.T, consumer *testrig.Consumer, ids ...string) {
	t.Helper()
	awaitAll(t, consumer, ids...)
	time.Sleep(quietTime)
	require.Equal(t, len(ids), consumer.Count(), "requests, for %d different messages", consumer.Distinct())
}

// awaitMore waits until the consumer has got so many more requests.
func awaitMore(t *testing.T, consumer *testrig.Consumer, count int) {
	t.Helper()
	consumer.Wait(t, consumer.Count()+count)
}

// gate is an answer that holds requests until it is opened.
func gate() (answer testrig.Answer, open func()) {
	opened := make(chan struct{})
	return func(_ http.ResponseWriter, r testrig.Request) {
		select {
		case <-opened:
		case <-r.Done:
		}
	}, func() { close(opened) }
}
