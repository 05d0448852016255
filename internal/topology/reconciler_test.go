package topology_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/internal/topology"
	"github.com/jmsg-relay/jmsg/model"
)

func TestANameIsSendableFromItsInsertToItsDelete(t *testing.T) {
	onBoth(t, func(s *site) {
		r := s.sync(s.reconcilerOn(s.broker, s.store, time.Hour))
		s.maintain(r)
		require.ErrorIs(s, s.send("order.created"), model.ErrUnknownMessage)

		s.addName(" Order.Created ", "Shop", "")
		s.maintain(r)
		assert.Equal(s, []string{"Shop.default"}, s.landsIn("order.created", r.Sources()))

		s.exec("DELETE FROM MessageConfig")
		s.sync(r)
		require.ErrorIs(s, s.send("order.created"), model.ErrUnknownMessage)
		assert.Equal(s, []string{"Shop.default"}, names(r.Sources()))
	})
}

func TestAMovedNameIsNeverUnboundAndItsOldQueueIsReadUntilItIsGone(t *testing.T) {
	onBoth(t, func(s *site) {
		s.addName("order", "shop", "low")
		s.sync(s.reconciler())
		require.NoError(s, s.send("order"))

		// A node that never saw the old row moves it.
		s.exec("UPDATE MessageConfig SET Priority = 'high', Ordered = 1")
		var calls []string
		r := s.sync(s.reconcilerOn(watched{s.broker, func(call string, b model.Binding) {
			if b.IsEntry() {
				calls = append(calls, call+" "+b.Source.Name())
			}
		}}, s.store, time.Nanosecond))
		assert.Equal(s, []string{"bind shop.high.ordered", "unbind shop.low"}, calls[len(calls)-2:])
		s.maintain(r)
		require.Equal(s, []string{"shop.high", "shop.high.ordered", "shop.low"}, names(r.Sources()))
		assert.Equal(s, []string{"shop.high.ordered"}, s.landsIn("order", r.Sources()))

		s.removeQueue(model.Source{Queue: "shop.low"})
		require.Eventually(s, func() bool { return r.Maintain(s.Context(), nil) == nil && len(r.Sources()) == 2 }, patience, 10*time.Millisecond)
		assert.Equal(s, []string{"shop.high", "shop.high.ordered"}, names(s.sync(s.reconciler()).Sources()))
	})
}

// removeQueue deletes a queue of one message, or on the embedded broker empties it.
func (s *site) removeQueue(source model.Source) {
	if s.url != "" {
		_, err := s.raw().QueueDelete(source.Name(), false, false, false)
		require.NoError(s, err)
		return
	}
	ctx, stop := context.WithTimeout(s.Context(), patience)
	defer stop()
	require.NoError(s, s.broker.Consume(ctx, source, 1, func(m model.Received) {
		m.Ack()
		stop()
	}))
}

func TestAnInvalidRouteKeepsItsBindingsUntilItIsMended(t *testing.T) {
	onBoth(t, func(s *site) {
		s.addName("order", "shop", "low")
		s.addName("mail", "shop", "low")
		r := s.sync(s.reconciler())
		s.exec("UPDATE MessageConfig SET ExchangeName = ' ' WHERE MessageName = 'mail'")
		s.exec("UPDATE MessageConfig SET Priority = 'high', DelayTime = -1 WHERE MessageName = 'order'")
		s.maintain(r)
		if s.url == "" {
			s.restartEmbedded()
		} else {
			s.removeQueue(model.Source{Queue: "shop.low"})
		}
		r = s.sync(s.reconciler())
		assert.Equal(s, []string{"shop.low"}, s.landsIn("order", r.Sources()))
		assert.Equal(s, []string{"shop.low"}, s.landsIn("mail", r.Sources()))

		s.exec("UPDATE MessageConfig SET DelayTime = 1")
		assert.Equal(s, []string{"shop.high"}, s.landsIn("order", s.sync(r).Sources()))
	})
}

func TestWhatWasDeletedIsRepaired(t *testing.T) {
	t.Parallel()
	s := rabbitSite(t)
	s.addName("order", "shop", "low")
	r, raw := s.sync(s.reconciler()), s.raw()
	for what, damage := range map[string]func() error{
		"binding":        func() error { return raw.QueueUnbind("shop.low", "order", model.EntryExchange, nil) },
		"entry exchange": func() error { return raw.ExchangeDelete(model.EntryExchange, false, false) },
		"line exchange":  func() error { return raw.ExchangeDelete("shop", false, false) },
		"queue":          func() error { s.removeQueue(model.Source{Queue: "shop.low"}); return nil },
	} {
		require.NoError(t, damage())
		s.maintain(r)
		require.Equal(t, []string{"shop.low"}, s.landsIn("order", r.Sources()), what)
		before := s.depths(r.Sources())["shop.low"]
		require.NoError(t, raw.Publish("shop", "low", false, false, amqp.Publishing{}))
		require.Eventually(t, func() bool { return s.depths(r.Sources())["shop.low"] == before+1 }, patience, 10*time.Millisecond, what)
	}
}

func TestAReconnectOrASuspicionRepairsAtOnce(t *testing.T) {
	t.Parallel()
	s := rabbitSite(t)
	proxy, url := testrig.ProxyURL(t, s.url)
	s.addName("order", "shop", "low")
	r, raw := s.reconcilerOn(s.dial(url), s.store, time.Hour), s.raw()
	s.maintain(r)
	for _, cause := range []func(){r.Suspect, proxy.Cut} {
		require.NoError(t, raw.QueueUnbind("shop.low", "order", model.EntryExchange, nil))
		s.maintain(r)
		require.ErrorIs(t, s.send("order"), model.ErrUnknownMessage)
		cause()
		require.Eventually(t, func() bool { return r.Maintain(t.Context(), nil) == nil && s.send("order") == nil }, patience, 10*time.Millisecond)
	}

	proxy.Refuse()
	s.addName("mail", "post", "")
	require.ErrorIs(t, r.Sync(t.Context()), model.ErrUnavailable)
	assert.Empty(t, r.Problems())
	require.NoError(t, proxy.Heal())
	s.maintain(r)
	require.NoError(t, s.send("mail"))
}

func TestRepairsGoThroughALargeTopologyInParts(t *testing.T) {
	t.Parallel()
	s := embeddedSite(t)
	for i := range 240 {
		s.addName(fmt.Sprint("name", i), "shop", "")
	}
	bound := map[model.Binding]int{}
	r := s.sync(s.reconcilerOn(watched{s.broker, func(_ string, b model.Binding) { bound[b]++ }}, s.store, time.Nanosecond))
	clear(bound)
	s.sync(r)
	require.Empty(t, bound)
	for _, want := range []int{100, 200, 241} {
		s.maintain(r)
		require.Len(t, bound, want)
	}
}

func TestABadQueueOrExchangeIsReportedAndHarmsNoOther(t *testing.T) {
	t.Parallel()
	s := rabbitSite(t)
	s.addName("moving", "shop", "low")
	r, raw := s.sync(s.reconciler()), s.raw()
	_, err := raw.QueueDeclare("a-private", false, false, true, false, nil)
	require.NoError(t, err)
	s.exec("UPDATE MessageConfig SET QueueName = 'a-private'")
	s.addName("reserved", "amq.mine", "")
	s.exec("UPDATE MessageConfig SET QueueName = 'own' WHERE MessageName = 'reserved'")
	s.addName("order", "shop", "high")

	problems := s.sync(r).Problems()
	require.Len(t, problems, 2)
	assert.Equal(t, s.config().Route("moving").ID, problems[0].ID)
	assert.Contains(t, problems[0].Detail, "RESOURCE_LOCKED")
	assert.Equal(t, s.config().Route("reserved").ID, problems[1].ID)
	assert.Contains(t, problems[1].Detail, `"amq.mine"`)
	assert.Equal(t, []string{"shop.low"}, s.landsIn("moving", r.Sources()))
	assert.Equal(t, []string{"own"}, s.landsIn("reserved", r.Sources()))
	assert.Equal(t, []string{"shop.high"}, s.landsIn("order", r.Sources()))

	_, err = raw.QueueDelete("a-private", false, false, false)
	require.NoError(t, err)
	s.maintain(r)
	assert.Equal(t, problems[1:], r.Problems())
	assert.Equal(t, []string{"a-private"}, s.landsIn("moving", r.Sources()))
}

func TestWithoutTheDatabaseANodeRepairsAndLaterTakesBackWhatWasStale(t *testing.T) {
	t.Parallel()
	s := rabbitSite(t)
	proxy, dsn := testrig.ProxyDSN(t, s.dsn)
	s.addName("order", "shop", "low")
	cutOff, lastGood := s.sync(s.reconcilerOn(s.broker, s.migrated(store.OpenMySQL(dsn)), time.Nanosecond)), s.config()

	proxy.Refuse()
	s.removeQueue(model.Source{Queue: "shop.low"})
	require.Error(t, cutOff.Maintain(t.Context(), lastGood))
	assert.Equal(t, []string{"shop.low"}, s.landsIn("order", cutOff.Sources()))

	s.exec("UPDATE MessageConfig SET Priority = 'high'")
	both := s.sync(s.reconciler()).Sources()
	require.Error(t, cutOff.Maintain(t.Context(), lastGood))
	assert.Equal(t, []string{"shop.high", "shop.low"}, s.landsIn("order", both))

	require.NoError(t, proxy.Heal())
	require.Eventually(t, func() bool { return cutOff.Maintain(t.Context(), lastGood) == nil }, patience, 10*time.Millisecond)
	assert.Equal(t, []string{"shop.high"}, s.landsIn("order", both))
}

func TestNodesThatRaceLeaveANameInOneQueue(t *testing.T) {
	t.Parallel()
	s := rabbitSite(t)
	s.addName("order", "shop", "p0")
	stale := s.config()
	reconcilers := []*topology.Reconciler{s.sync(s.reconciler()), s.reconcilerOn(s.dial(s.url), s.store, time.Nanosecond)}
	ctx, stop := context.WithCancel(t.Context())
	var nodes sync.WaitGroup
	defer nodes.Wait()
	defer stop()
	nodes.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
			assert.NoError(t, reconcilers[1].Maintain(t.Context(), stale))
		}
	})
	for move := range 12 {
		priority := fmt.Sprint("p", move%3)
		s.exec("UPDATE MessageConfig SET Priority = ?", priority)
		require.NoError(t, s.send("order"))
		require.Equal(t, []string{"shop." + priority}, s.landsIn("order", s.sync(reconcilers[0]).Sources()))
	}
}

func TestAFrozenNodeLosesTheLockAndUndoesItsStaleWork(t *testing.T) {
	testrig.Slow(t)
	t.Parallel()
	s := rabbitSite(t)
	s.addName("order", "shop", "low")
	s.sync(s.reconciler())
	frozen, thaw, woke := make(chan struct{}), make(chan struct{}), make(chan error)
	freeze := sync.OnceFunc(func() {
		close(frozen)
		<-thaw
	})
	// It freezes after the binding before "order", and so binds that by the old row when it wakes.
	s.addName("mail", "shop", "low")
	sleeper := s.reconcilerOn(watched{s.dial(s.url), func(string, model.Binding) { freeze() }}, s.store, time.Hour)
	go func() { woke <- sleeper.Sync(t.Context()) }()
	<-frozen

	s.exec("UPDATE MessageConfig SET Priority = 'high'")
	r := s.sync(s.reconciler())
	close(thaw)
	require.Error(t, <-woke)
	s.maintain(sleeper)
	assert.Equal(t, []string{"shop.high"}, s.landsIn("order", r.Sources()))
}
