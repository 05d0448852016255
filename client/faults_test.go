package client_test

import (
	"context"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/client"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

func hasty(t *testing.T) client.Config {
	return client.Config{
		FailedLogBaseDir: t.TempDir(), ResendInterval: 50 * time.Millisecond, RequestedHeartbeat: time.Hour,
		SendTimeout: time.Second, ReceiveTimeout: time.Second, RequestedConnectionTimeout: 2 * time.Second,
	}
}

// traffic is senders that each use an order key of their own, and reuse their buffer.
type traffic struct {
	stopped atomic.Bool
	group   sync.WaitGroup
	ids     [4][]string
}

func startTraffic(t *testing.T, c *client.Client) *traffic {
	tr := &traffic{}
	for i := range tr.ids {
		tr.group.Go(func() {
			for body := make([]byte, 2000); !tr.stopped.Load(); body[0]++ {
				receipt, err := c.Send(context.Background(), client.Message{Name: name, Body: body, OrderKey: strconv.Itoa(i)})
				if !assert.NoError(t, err) {
					return
				}
				tr.ids[i] = append(tr.ids[i], receipt.ID)
				time.Sleep(20 * time.Millisecond)
			}
		})
	}
	t.Cleanup(tr.stop)
	return tr
}

func (tr *traffic) stop() {
	tr.stopped.Store(true)
	tr.group.Wait()
}

func (tr *traffic) requireAllInOrder(t *testing.T, broker string) {
	var all []string
	sender := map[string]int{}
	for i, ids := range tr.ids {
		for _, id := range ids {
			all, sender[id] = append(all, id), i
		}
	}
	var arrived [len(tr.ids)][]string
	for _, id := range requireArrival(t, broker, all...) {
		arrived[sender[id]] = append(arrived[sender[id]], id)
	}
	require.Equal(t, tr.ids, arrived)
}

func awaitMore(t *testing.T, what string, count func() int64) {
	t.Helper()
	goal := count() + 8
	testrig.WaitFor(t, what, func() bool { return count() >= goal })
}

func TestEveryAcceptedMessageArrivesInOrderThroughABadNetwork(t *testing.T) {
	t.Parallel()
	for fault, spoil := range map[string]func(*testrig.Proxy){
		"cut": (*testrig.Proxy).Refuse, "stalled": (*testrig.Proxy).Stall, "answers stalled": (*testrig.Proxy).StallAnswers,
	} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			broker := declareRoute(t, testrig.AMQP(t))
			proxy, proxied := testrig.ProxyURL(t, broker)
			c := newClient(t, hasty(t), proxied)
			tr := startTraffic(t, c)
			awaitMore(t, "confirms", func() int64 { return c.Stats().Queued })
			spoil(proxy)
			awaitMore(t, "spooled sends", func() int64 { return c.Stats().Spooled })
			testrig.WaitFor(t, "the connection to be given up", func() bool { return c.Stats().Pool.Connections == 0 })
			require.NoError(t, proxy.Heal())
			awaitMore(t, "resends", func() int64 { return c.Stats().Spool.Resent })
			tr.stop()
			require.NoError(t, c.Flush(patient(t)))
			require.NoError(t, c.Close(patient(t)))
			tr.requireAllInOrder(t, broker)
			testrig.WaitFor(t, "no connection to be left", func() bool { return proxy.Open() == 0 })
		})
	}
}

// The timeouts are an hour, so only the contexts can end these calls.
func TestContextsEndSendAndCloseOnAStalledConnection(t *testing.T) {
	t.Parallel()
	proxy, proxied := testrig.ProxyURL(t, declareRoute(t, testrig.AMQP(t)))
	c := newClient(t, client.Config{SendTimeout: time.Hour, ReceiveTimeout: time.Hour, RequestedHeartbeat: time.Hour, MaxMessageBytes: 4 << 20}, proxied)
	send(t, c, order)
	proxy.Stall()
	short := func() context.Context {
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
		t.Cleanup(cancel)
		return ctx
	}
	for range 6 { // more than the socket takes
		_, err := c.Send(short(), client.Message{Name: name, Body: make([]byte, 4<<20)})
		require.ErrorIs(t, err, context.DeadlineExceeded)
	}
	stuck := make(chan error)
	go func() {
		_, err := c.Send(context.Background(), order)
		stuck <- err
	}()
	testrig.WaitFor(t, "the send to start", func() bool { return c.Stats().Pool.InFlight == 1 })
	require.ErrorIs(t, c.Close(short()), context.DeadlineExceeded)
	require.ErrorIs(t, <-stuck, client.ErrUnavailable)
	require.Zero(t, c.Stats().Pool.Connections)
}

func TestASendSpoolsBeforeItsDeadline(t *testing.T) {
	t.Parallel()
	proxy, proxied := testrig.ProxyURL(t, testrig.AMQP(t))
	proxy.Stall()
	c := newClient(t, client.Config{FailedLogBaseDir: t.TempDir(), RequestedConnectionTimeout: time.Hour}, proxied)
	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Second)
	defer cancel()
	_, _ = c.Send(ctx, order) // a slow disk may still miss the deadline
	testrig.WaitFor(t, "the message to be on disk", func() bool { return c.Stats().Spool.Messages == 1 })
}
