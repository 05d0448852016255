package relay_test

import (
	"context"
	"errors"
	"log/slog"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/internal/test/storetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
	"github.com/jmsg-relay/jmsg/relay"
)

// These tests run a relay on a real store and real consumers. The broker is a
// script, so that a test decides what is marked as seen and sees each ack.

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type scriptedBroker struct {
	messages chan model.Received
	acked    atomic.Int64
	closed   chan struct{}
}

func (b *scriptedBroker) Consume(ctx context.Context, _ model.Source, prefetch int, take func(model.Received)) error {
	places := make(chan struct{}, prefetch)
	for range prefetch {
		places <- struct{}{}
	}
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-places:
			select {
			case <-ctx.Done():
				places <- struct{}{}
			case received := <-b.messages:
				received.Ack = func() { b.acked.Add(1); places <- struct{}{} }
				take(received)
			}
		}
	}
	for range prefetch {
		select {
		case <-places:
		case <-b.closed:
		}
	}
	return nil
}

// watchedStore can be made to fail, and remembers the latest form of each delivery that it wrote.
type watchedStore struct {
	*store.Deliveries
	history          *store.History
	away, loseAnswer atomic.Bool
	// beforeRecords, if set, runs before each write of messages.
	beforeRecords atomic.Pointer[func()]
	mu            sync.Mutex
	written       map[model.ID]model.Delivery
}

var errAway = errors.New("the database is away")

func (s *watchedStore) Write(ctx context.Context, batch model.Batch) ([]model.Due, error) {
	if s.away.Load() {
		return nil, errAway
	}
	if before := s.beforeRecords.Load(); before != nil && len(batch.Records) > 0 {
		(*before)()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	due, err := s.Deliveries.Write(ctx, batch)
	if err != nil || s.loseAnswer.Swap(false) {
		return nil, errors.Join(err, errAway)
	}
	for _, record := range batch.Records {
		for _, d := range record.Deliveries {
			if !record.Duplicate {
				s.written[d.ID] = d
			}
		}
	}
	for _, change := range batch.Changes {
		s.written[change.Delivery.ID] = change.Delivery
	}
	return due, nil
}

type rig struct {
	t      *testing.T
	store  *watchedStore
	broker *scriptedBroker
	relay  *relay.Relay
	mu     sync.Mutex
	// rows stand for the tables.
	rows       model.Rows
	unreadable atomic.Bool
}

// newRig starts a relay with the name "order", retried at once, and a consumer row for each URL.
func newRig(t *testing.T, s *store.Store, urls ...string) *rig {
	g := &rig{
		t: t, store: &watchedStore{Deliveries: s.Deliveries, history: s.History, written: map[model.ID]model.Delivery{}},
		broker: &scriptedBroker{messages: make(chan model.Received, 10_000), closed: make(chan struct{})},
	}
	g.rows.Messages = []model.MessageRow{{ID: 1, MessageName: "order", ExchangeName: "shop", DelayTime: new(int64(0))}}
	g.rows.Queues = []model.QueueRow{{ID: 1, QueueName: "shop.default"}}
	for i, url := range urls {
		g.rows.Consumers = append(g.rows.Consumers, model.ConsumerRow{ID: int64(i + 1), MessageName: "order", URL: url, TimeOut: new(int64(600))})
	}
	t.Cleanup(func() { close(g.broker.closed) })
	g.start()
	return g
}

func onSQLite(t *testing.T, urls ...string) *rig {
	t.Parallel()
	return newRig(t, storetest.SQLite(t), urls...)
}

func (g *rig) start() {
	started := relay.New(relay.Options{
		Broker: g.broker, Store: g.store, Node: "a", Reserve: g.store.Reserve, Logger: slog.New(slog.DiscardHandler),
		Reload: func(context.Context) error {
			if g.unreadable.Load() {
				return errors.New("a table is missing")
			}
			g.change(func(*model.Rows) {})
			return nil
		},
	})
	g.relay = started
	g.change(func(*model.Rows) {})
	g.t.Cleanup(func() {
		g.store.away.Store(false)
		require.NoError(g.t, started.Stop(g.t.Context())) // which has ended, so there is no grace
	})
}

func (g *rig) change(edit func(*model.Rows)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	edit(&g.rows)
	config := relay.NewConfig(g.rows)
	g.relay.Apply(relay.Plan{Config: config, Sources: []model.Source{{Queue: "shop.default"}}, Nodes: []string{"a"}})
}

// send queues n messages whose bodies count from 0.
func (g *rig) send(n int, edits ...func(*model.Received)) {
	for i := range n {
		received := model.Received{Message: model.Message{Name: "order", Body: []byte(strconv.Itoa(i))}}
		require.NoError(g.t, received.Prepare(time.Now(), 100))
		for _, edit := range edits {
			edit(&received)
		}
		g.broker.messages <- received
	}
}

func (g *rig) waitAcked(n int64) {
	g.t.Helper()
	testrig.WaitFor(g.t, "the acks", func() bool { return g.broker.acked.Load() == n })
}

func (g *rig) deliveries(state model.State) []model.Delivery {
	g.store.mu.Lock()
	defer g.store.mu.Unlock()
	var found []model.Delivery
	for _, d := range g.store.written {
		if d.State == state {
			found = append(found, d)
		}
	}
	return found
}

func (g *rig) waitFor(n int, state model.State) []model.Delivery {
	g.t.Helper()
	testrig.WaitFor(g.t, strconv.Itoa(n)+" deliveries "+string(state), func() bool { return len(g.deliveries(state)) == n })
	return g.deliveries(state)
}
