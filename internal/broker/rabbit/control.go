package rabbit

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/jmsg-relay/jmsg/internal/publish"
)

// control is the connection for declaring and asking.
type control struct {
	// turn admits one call at a time, because two on a channel can get each other's answers.
	turn    chan struct{}
	channel *amqp.Channel
	// timedOut says that the connection was cut from this side, which is no sign that the broker lost anything.
	timedOut bool

	conn       atomic.Pointer[publish.Conn]
	dialErr    atomic.Pointer[error]
	generation atomic.Int64
}

// Connect dials unless there is a connection. The generation changes with each
// reconnect, and when the broker ends a subscription.
func (b *Broker) Connect(ctx context.Context) (generation int64, err error) {
	if b.Err() != nil {
		err = b.call(ctx, func(*amqp.Channel) error { return nil })
	}
	return b.control.generation.Load(), err
}

// Err says why there is no connection, or is nil. Heartbeats keep it up to date, and Connect mends it.
func (b *Broker) Err() error {
	conn, dialErr := b.control.conn.Load(), b.control.dialErr.Load()
	switch {
	case b.open.Err() != nil:
		return errClosed
	case conn != nil && !conn.IsClosed():
		return nil
	case dialErr != nil:
		return *dialErr
	}
	return errNotConnected
}

// call lends out the control channel. A lost connection is model.ErrUnavailable. A refusal or a
// timeout is not, since it may concern one queue alone.
func (b *Broker) call(ctx context.Context, use func(*amqp.Channel) error) error {
	c := &b.control
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return publish.Unavailable("waiting for the broker: %w", context.Cause(ctx))
	}
	conn, err := b.controlConn(ctx)
	if err != nil {
		return err
	}
	err = guard(conn, func() (err error) {
		if c.channel == nil {
			if c.channel, err = conn.Channel(); err != nil {
				return err
			}
		}
		return use(c.channel)
	})
	if err == nil {
		return nil
	}
	c.channel = nil // every refusal closes it
	if c.timedOut = errors.Is(err, context.DeadlineExceeded); c.timedOut {
		c.conn.Store(nil)
		return err
	}
	if refusal, ok := errors.AsType[*amqp.Error](err); ok && refusal.Server && refusal.Code != amqp.ConnectionForced {
		return err
	}
	conn.Abort()
	c.conn.Store(nil)
	return publish.Unavailable("the connection to %s is lost: %w", conn.Broker, err)
}

func (b *Broker) controlConn(ctx context.Context) (*publish.Conn, error) {
	c := &b.control
	if conn := c.conn.Load(); conn != nil && !conn.IsClosed() {
		return conn, nil
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	conn, err := b.dial(ctx)
	if err != nil {
		c.timedOut = false
		c.dialErr.Store(&err)
		return nil, err
	}
	if !c.timedOut {
		c.generation.Add(1)
	}
	c.channel, c.timedOut = nil, false
	c.conn.Store(conn)
	c.dialErr.Store(nil)
	return conn, nil
}

// refusedWith reports whether the broker answered with that reply code.
func refusedWith(err error, code int) bool {
	refusal, ok := errors.AsType[*amqp.Error](err)
	return ok && refusal.Code == code
}

// isMissing reports whether a queue or exchange does not exist. The broker also
// answers 404 for a queue whose home node is down, but then in other words.
func isMissing(err error) bool {
	refusal, ok := errors.AsType[*amqp.Error](err)
	return ok && refusal.Code == amqp.NotFound && strings.HasPrefix(refusal.Reason, "NOT_FOUND - no ")
}
