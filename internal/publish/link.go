package publish

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/jmsg-relay/jmsg/model"
)

// link is one of a pool's connections, with one channel in confirm mode.
type link struct {
	conn    *Conn
	socket  *bufferedSocket
	channel *amqp.Channel
	opened  time.Time

	confirms <-chan amqp.Confirmation
	returns  <-chan amqp.Return
	closes   <-chan *amqp.Error
	blocks   <-chan amqp.Blocking

	// users counts the calls that have borrowed the link; the pool's lock guards it, and retired.
	users   int
	retired bool
	// idle tells a retired link that its last user has left.
	idle chan struct{}
	// alarm holds the broker's reason while it blocks publishers.
	alarm atomic.Pointer[string]

	// writing makes the order of flights the order on the wire.
	writing sync.Mutex
	mu      sync.Mutex
	flights []*flight // oldest first, as the library reports confirms
	lost    error
}

// flight is a publication that awaits its confirm.
type flight struct {
	exchange, key, id string
	size              int
	since             time.Time
	returned          bool
	// outcome gets one value.
	outcome chan error
}

func openLink(ctx context.Context, dialer *Dialer) (*link, error) {
	l := &link{idle: make(chan struct{}, 1)}
	conn, err := dialer.dial(ctx, func(socket net.Conn) net.Conn {
		l.socket = newBufferedSocket(socket)
		return l.socket
	})
	if err != nil {
		return nil, err
	}
	l.conn, l.opened = conn, time.Now()
	ctx, cancel := context.WithTimeout(ctx, dialer.options.Timeout)
	defer cancel()
	if err := conn.Guard(ctx, l.openChannel); err != nil {
		conn.Abort()
		dialer.leave(conn.index)
		return nil, Unavailable("opening a channel on %s: %v", conn.Broker, err)
	}
	return l, nil
}

func (l *link) openChannel() (err error) {
	l.blocks = l.conn.NotifyBlocked(make(chan amqp.Blocking, 8))
	if l.channel, err = l.conn.Channel(); err != nil {
		return err
	}
	l.confirms = l.channel.NotifyPublish(make(chan amqp.Confirmation, 1024))
	l.returns = l.channel.NotifyReturn(make(chan amqp.Return, 16))
	l.closes = l.channel.NotifyClose(make(chan *amqp.Error, 1))
	return l.channel.Confirm(false)
}

// write publishes without waiting for the confirm. It waits only for room in the socket's buffer.
func (l *link) write(ctx context.Context, timeout <-chan time.Time, e *Envelope) (*flight, error) {
	if err := e.check(l.conn.Config.FrameSize); err != nil {
		return nil, err
	}
	for {
		l.writing.Lock()
		room := l.socket.full()
		if room == nil {
			defer l.writing.Unlock()
			return l.launch(e)
		}
		l.writing.Unlock()
		select {
		case <-room:
		case <-timeout:
			return nil, Unavailable("%s took no data within the send timeout", l.conn.Broker)
		case <-ctx.Done():
			return nil, Unavailable("writing to %s: %w", l.conn.Broker, ctx.Err())
		}
	}
}

func (l *link) launch(e *Envelope) (*flight, error) {
	f := &flight{
		exchange: e.Exchange, key: e.Key, id: e.MessageId, size: len(e.Body),
		since: time.Now(), outcome: make(chan error, 1),
	}
	l.mu.Lock()
	lost := l.lost
	if lost == nil {
		l.flights = append(l.flights, f)
	}
	l.mu.Unlock()
	if lost != nil {
		return nil, lost
	}
	if err := l.channel.Publish(e.Exchange, e.Key, e.Mandatory, false, e.Publishing); err != nil {
		// Confirms no longer line up with flights. The end of the link settles this one too.
		l.conn.Abort()
	}
	return f, nil
}

// confirm settles the oldest flight. The broker confirms an unroutable message too, after
// returning it, so every return that waits is taken first.
func (l *link) confirm(confirmation amqp.Confirmation) {
	for len(l.returns) > 0 {
		l.takeReturn(<-l.returns)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.flights) == 0 {
		return
	}
	f := l.flights[0]
	l.flights[0], l.flights = nil, l.flights[1:]
	switch {
	case f.returned && f.exchange == model.EntryExchange:
		f.outcome <- model.Errorf(model.CodeUnknownMessage, "the broker has no queue for %q; is the name in %s?", f.key, model.TableMessages)
	case f.returned:
		f.outcome <- model.Errorf(model.CodeUnknownMessage, "the broker has no queue for %q", f.key)
	case !confirmation.Ack:
		f.outcome <- Unavailable("the broker %w a message for %q: its queue may be full or down", ErrRefused, f.key)
	default:
		f.outcome <- nil
	}
}

// takeReturn marks every flight that fits, since a return has no tag: a needless error is safe, a missed one is not.
func (l *link) takeReturn(r amqp.Return) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, f := range l.flights {
		if f.id == r.MessageId && f.key == r.RoutingKey && f.exchange == r.Exchange {
			f.returned = true
		}
	}
}

// oldest returns the start of the longest wait for a confirm, if there is one.
func (l *link) oldest() (time.Time, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.flights) == 0 {
		return time.Time{}, false
	}
	return l.flights[0].since, true
}

// abandon fails every flight, and all later ones. Bodies over sizeLimit, if there is one, are the cause.
func (l *link) abandon(cause error, sizeLimit int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lost = cause
	for _, f := range l.flights {
		if sizeLimit > 0 && f.size > sizeLimit {
			f.outcome <- tooLarge(f.size, sizeLimit)
		} else {
			f.outcome <- cause
		}
	}
	l.flights = nil
}

func tooLarge(size, limit int) error {
	return model.Errorf(model.CodeTooLarge, "the body has %d bytes, and the broker's max_message_size is %d", size, limit)
}

// explain words the end of a channel, and finds the size limit if that was the cause.
func (l *link) explain(closing *amqp.Error) (sizeLimit int, err error) {
	if closing == nil {
		return 0, Unavailable("the connection to %s was closed", l.conn.Broker)
	}
	switch closing.Code {
	case amqp.NotFound:
		return 0, Unavailable("%s: %s; a jmsg node declares it when it starts", l.conn.Broker, closing.Reason)
	case amqp.AccessRefused:
		return 0, Unavailable("%s: %w: %s", l.conn.Broker, ErrAccess, closing.Reason)
	case amqp.PreconditionFailed:
		if _, number, found := strings.Cut(closing.Reason, "max size "); found {
			_, _ = fmt.Sscan(number, &sizeLimit) // stays 0 for other wordings
		}
	}
	return sizeLimit, Unavailable("the connection to %s was lost: %s", l.conn.Broker, closing.Reason)
}

var errStalled = errors.New("no confirm within the receive timeout")
