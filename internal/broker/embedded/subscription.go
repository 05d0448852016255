package embedded

import (
	"context"

	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/internal/waits"
	"github.com/jmsg-relay/jmsg/model"
)

// maxInboxBytes is how far the writer reads ahead of a reader that does not keep up.
const maxInboxBytes = 4 << 20

// subscription is one call of Consume. The broker's lock guards its fields.
type subscription struct {
	broker   *Broker
	queue    *queue
	prefetch int
	// read is the last place that the writer has read for it, and inbox has those not yet handed over.
	read       int64
	inbox      []store.Queued
	inboxBytes int
	// held counts the inbox and the messages that are not acknowledged.
	held    int
	leaving bool
	// changed tells of a new message or an ack, and left that the queue is free for another.
	changed, left chan struct{}
}

// Consume implements relay.Broker. A queue has one reader at a time, and others wait their turn.
func (b *Broker) Consume(ctx context.Context, source model.Source, prefetch int, take func(model.Received)) error {
	s := &subscription{broker: b, prefetch: prefetch, changed: make(chan struct{}, 1), left: make(chan struct{})}
	if s.join(ctx, source) {
		s.handOver(ctx, take)
		s.leave()
	}
	if ctx.Err() != nil {
		return nil
	}
	return errClosed
}

// join waits until it is the queue's reader, and reports whether it got that far.
func (s *subscription) join(ctx context.Context, source model.Source) bool {
	for {
		s.broker.mu.Lock()
		s.queue = s.broker.queue(source)
		other := s.queue.reader
		if other == nil {
			s.queue.reader = s
		}
		s.broker.mu.Unlock()
		if other == nil {
			waits.Wake(s.broker.wake)
			return true
		}
		if !s.await(ctx.Done(), other.left) {
			return false
		}
	}
}

// await reports whether the event came before the end, and before the broker was closed.
func (s *subscription) await(end, event <-chan struct{}) bool {
	select {
	case <-event:
		return true
	case <-end:
	case <-s.broker.closing:
	}
	return false
}

func (s *subscription) handOver(ctx context.Context, take func(model.Received)) {
	for ctx.Err() == nil {
		if received, ok := s.next(); ok {
			take(received)
		} else if !s.await(ctx.Done(), s.changed) {
			return
		}
	}
}

func (s *subscription) next() (model.Received, bool) {
	s.broker.mu.Lock()
	defer s.broker.mu.Unlock()
	if len(s.inbox) == 0 || s.broker.closed {
		return model.Received{}, false
	}
	place, m := s.inbox[0].Place, s.inbox[0].Message
	s.inbox[0], s.inbox = store.Queued{}, s.inbox[1:]
	if s.inboxBytes >= maxInboxBytes {
		waits.Wake(s.broker.wake)
	}
	s.inboxBytes -= len(m.Body)
	maybeSeen := place <= s.queue.mark || m.Resent || m.IdempotencyKey != ""
	s.queue.mark = max(s.queue.mark, place)
	return model.Received{Message: *m, MaybeSeen: maybeSeen, Ack: func() { s.ack(place) }}, true
}

func (s *subscription) ack(place int64) {
	s.broker.mu.Lock()
	defer s.broker.mu.Unlock()
	if s.broker.closed {
		return
	}
	s.held--
	s.queue.acked = append(s.queue.acked, place)
	waits.Wake(s.broker.wake)
	if s.leaving {
		waits.Wake(s.changed)
	}
}

// receive takes what the writer has read. The caller holds the lock.
func (s *subscription) receive(found []store.Queued) {
	if len(found) == 0 {
		return
	}
	if s.leaving {
		s.queue.markStale = true
		return
	}
	for _, queued := range found {
		s.inboxBytes += len(queued.Message.Body)
	}
	s.inbox, s.read, s.held = append(s.inbox, found...), found[len(found)-1].Place, s.held+len(found)
	waits.Wake(s.changed)
}

// leave gives back the inbox, waits for the acks, and frees the queue. The next reader cannot meet an
// acknowledged row, because a round deletes before it reads.
func (s *subscription) leave() {
	b := s.broker
	b.mu.Lock()
	s.leaving = true
	s.queue.markStale = s.queue.markStale || len(s.inbox) > 0
	s.held, s.inbox = s.held-len(s.inbox), nil
	waits.Wake(b.wake)
	for open := true; open && s.held > 0; {
		b.mu.Unlock()
		open = s.await(nil, s.changed)
		b.mu.Lock()
	}
	s.queue.reader = nil
	b.mu.Unlock()
	close(s.left)
}
