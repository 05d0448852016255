package rabbit

import (
	"context"
	"errors"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/jmsg-relay/jmsg/internal/publish"
	"github.com/jmsg-relay/jmsg/model"
)

const (
	consumerTag = "jmsg"
	// twinSettleTime is left between a twin's last ack and the close of its channel.
	twinSettleTime = 250 * time.Millisecond
	// ackLinger is the longest that an ack waits for others. Each frame costs both sides as much as a message does.
	// If a batch takes longer than this to gather, every ack beyond a gap gets a frame of its own.
	ackLinger = 50 * time.Millisecond
	// leaveTimeout bounds the wait for the last acks. A message that the database refuses never gets one.
	leaveTimeout = 30 * time.Second
)

// errCancelled follows a basic.cancel, which gives no reason. The connection is then cut, because RabbitMQ 4.3
// can keep a consumer that has timed out, and with it a twin's only place, for as long as its channel is open.
var errCancelled = errors.New("the broker ended the subscription: the queue was deleted, or a message was unacknowledged for longer than consumer_timeout")

// subscription is one call of Consume. It has a connection to itself, because a message whose
// headers outgrow a frame breaks the connection that reads it, and must harm no other queue.
type subscription struct {
	broker *Broker
	source model.Source
	conn   *publish.Conn

	channel    *amqp.Channel
	deliveries <-chan amqp.Delivery
	// closed and cancelled have room for the first notice, which ends the subscription.
	closed    chan *amqp.Error
	cancelled chan string

	ledger *ledger
	// lastAck belongs to whoever sends the acks.
	lastAck time.Time
}

// Consume implements relay.Broker.
func (b *Broker) Consume(ctx context.Context, source model.Source, prefetch int, take func(model.Received)) error {
	if !b.enter() {
		return errClosed
	}
	defer b.subscriptions.Done()
	conn, err := b.dial(ctx)
	if err == nil {
		defer shut(conn)
		s := &subscription{broker: b, source: source, conn: conn, ledger: newLedger(prefetch)}
		if err = guard(conn, func() error { return s.subscribe(ctx, prefetch) }); err == nil {
			b.refusals.note(source, nil)
			return describe(s.run(ctx, take), "reading the queue %q", source.Name())
		}
	}
	if ctx.Err() != nil {
		return nil
	}
	b.refusals.note(source, err)
	return describe(err, "subscribing to the queue %q", source.Name())
}

func (b *Broker) enter() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.open.Err() != nil {
		return false
	}
	b.subscriptions.Add(1)
	return true
}

func (s *subscription) subscribe(ctx context.Context, prefetch int) (err error) {
	if s.channel, err = s.conn.Channel(); err != nil {
		return err
	}
	s.closed = s.channel.NotifyClose(make(chan *amqp.Error, 1))
	s.cancelled = s.channel.NotifyCancel(make(chan string, 1))
	if err := s.channel.Qos(prefetch, 0, false); err != nil {
		return err
	}
	// A consumer that is no longer wanted would cost each prefetched message one of its deliveries.
	if err := ctx.Err(); err != nil {
		return err
	}
	s.deliveries, err = s.channel.Consume(s.source.Name(), consumerTag, false, false, false, false, nil)
	return err
}

func (s *subscription) run(ctx context.Context, take func(model.Received)) error {
	var sender sync.WaitGroup
	stop := make(chan struct{})
	sender.Go(func() { s.sendAcks(stop) })
	err := s.handOver(ctx, take)
	close(stop)
	if err != nil {
		s.conn.Abort()
	}
	sender.Wait()
	if err == nil {
		err = s.finish()
	}
	if err == nil && ctx.Err() == nil {
		return errClosed
	}
	return err
}

// handOver returns nil when ctx ends or the broker is closed.
func (s *subscription) handOver(ctx context.Context, take func(model.Received)) error {
	for ctx.Err() == nil && s.broker.open.Err() == nil {
		select {
		case delivery, ok := <-s.deliveries:
			if !ok || len(s.cancelled) > 0 {
				return s.cause()
			}
			if ctx.Err() != nil {
				return nil // select picks at random when both are ready
			}
			tag, ledger := delivery.DeliveryTag, s.ledger
			received := publish.Decode(&delivery, time.Now())
			received.Ack = func() { ledger.mark(tag) }
			ledger.add(tag)
			s.conn.WithoutReading(func() { take(received) })
		case <-ctx.Done():
		case <-s.broker.open.Done():
		}
	}
	return nil
}

// cause says why the deliveries ended. The library gives notice before it ends them.
func (s *subscription) cause() error {
	select {
	case closed := <-s.closed:
		return s.lost(closed)
	default:
		s.broker.control.generation.Add(1)
		return errCancelled
	}
}

func (s *subscription) lost(closed *amqp.Error) error {
	if closed == nil {
		closed = amqp.ErrClosed
	}
	return publish.Unavailable("the channel to %s is lost: %w", s.conn.Broker, closed)
}

func (s *subscription) sendAcks(stop <-chan struct{}) {
	for {
		select {
		case <-s.ledger.marks:
		case <-stop:
			return
		}
		select {
		case <-s.ledger.plenty:
			s.send(true)
		case <-time.After(ackLinger):
			s.flush()
		case <-stop:
			return
		}
	}
}

func (s *subscription) flush() { s.send(false) }

// send acknowledges what is marked. A failure cuts the connection, which the reader then notices.
func (s *subscription) send(patient bool) {
	var room [8]ack
	for _, ack := range s.ledger.drain(room[:0], patient) {
		if s.channel.Ack(ack.tag, ack.multiple) != nil {
			s.conn.Abort()
			return
		}
		s.lastAck = time.Now()
	}
}

// finish waits for the acks of what was handed over, sends them, and leaves.
func (s *subscription) finish() error {
	waiting, cancel := context.WithTimeout(s.broker.open, leaveTimeout)
	defer cancel()
	for s.flush(); !s.ledger.settled() && waiting.Err() == nil; s.flush() {
		select {
		case <-s.ledger.marks:
		case <-waiting.Done():
		case closed := <-s.closed:
			return s.lost(closed)
		case _, ok := <-s.cancelled:
			if ok {
				return errCancelled
			}
			return s.lost(<-s.closed)
		}
	}
	s.flush()
	return guard(s.conn, s.leave)
}

// leave gives back what is not acknowledged. A quorum queue can drop the acks sent just before a close, and
// a cancel makes it take them. But a cancel lets a twin's next reader start before the rest is
// back, so a twin is given time instead. An ack that it drops all the same costs a redelivery, not the order.
func (s *subscription) leave() error {
	if s.source.Ordered {
		time.Sleep(time.Until(s.lastAck.Add(twinSettleTime)))
	} else if err := s.channel.Cancel(consumerTag, false); err != nil {
		return err
	}
	return s.channel.Close()
}
