// Package embedded is the broker of a node that has no RabbitMQ. Its queues are rows in the SQLite
// store. Its bindings are only in memory, since the node declares them at every start.
package embedded

import (
	"context"
	"fmt"
	"sync"

	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/model"
)

var errClosed = fmt.Errorf("%w: the embedded broker is %w", model.ErrUnavailable, model.ErrClosed)

// Broker keeps queues in a store that no other process uses.
type Broker struct {
	store *store.Queues
	// wake tells the writer that there may be work.
	wake             chan struct{}
	closing, stopped chan struct{}
	closeOnce        sync.Once

	mu     sync.Mutex
	queues map[string]*queue
	// bound gives the queue of each name.
	bound   map[string]*queue
	batches []*batch
	closed  bool
	// failure is that of the writer's last round.
	failure error
}

// queue is what memory holds of a queue. The broker's lock guards it.
type queue struct {
	name string
	// length counts the rows, and arriving the messages that wait to become rows.
	length, arriving int
	// acked has the places of the rows to delete.
	acked []int64
	// mark is the last place that may have been handed out. markStale says that the store's is higher.
	mark      int64
	markStale bool
	reader    *subscription
}

// Open starts a broker on the queues that the store holds.
func Open(ctx context.Context, s *store.Queues) (*Broker, error) {
	states, err := s.States(ctx)
	if err != nil {
		return nil, err
	}
	b := &Broker{
		store: s, wake: make(chan struct{}, 1), closing: make(chan struct{}), stopped: make(chan struct{}),
		queues: map[string]*queue{}, bound: map[string]*queue{},
	}
	for name, state := range states {
		b.queues[name] = &queue{name: name, length: state.Length, mark: state.Mark}
	}
	go b.write(context.WithoutCancel(ctx))
	return b, nil
}

// Close ends the subscriptions, and writes the messages and acks that it has taken. The store stays open.
func (b *Broker) Close() error {
	b.closeOnce.Do(func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.closed = true
		close(b.closing)
	})
	<-b.stopped
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.failure
}

// Err says why the broker does not work, or is nil.
func (b *Broker) Err() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return errClosed
	}
	return b.failure
}

// Depths describes the sources.
func (b *Broker) Depths(_ context.Context, sources []model.Source) ([]model.Depth, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	depths := make([]model.Depth, len(sources))
	for i, source := range sources {
		q := b.queue(source)
		depths[i] = model.Depth{Source: source, Ready: q.ready()}
		if q.reader != nil {
			depths[i].Readers = 1
		}
	}
	return depths, nil
}

// queue returns a source's queue. An empty queue takes no room in the store, so every name has one.
func (b *Broker) queue(source model.Source) *queue {
	name := source.Name()
	if b.queues[name] == nil {
		b.queues[name] = &queue{name: name}
	}
	return b.queues[name]
}

// ready counts the rows that wait for a subscription to read them.
func (q *queue) ready() int {
	ready := q.length - len(q.acked)
	if q.reader != nil {
		ready -= q.reader.held
	}
	return ready
}
