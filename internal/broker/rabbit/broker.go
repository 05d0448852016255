// Package rabbit reads queues from RabbitMQ, and declares them. It publishes nothing: an alarm
// blocks every connection that does, and the acks on it too.
package rabbit

import (
	"context"
	"crypto/tls"
	"sync"
	"time"

	"github.com/jmsg-relay/jmsg/internal/publish"
	"github.com/jmsg-relay/jmsg/model"
)

// callTimeout bounds one exchange with the broker. Past it the connection is cut.
const callTimeout = 5 * time.Second

var (
	errClosed       = publish.Unavailable("the connection to the broker is %w", model.ErrClosed)
	errNotConnected = publish.Unavailable("not connected to the broker")
)

// Config says how to reach the broker. Only URLs must be set.
type Config struct {
	// URLs are the nodes of one cluster.
	URLs      []string
	Heartbeat time.Duration
	TLS       *tls.Config
	// Node names the connections on the broker's management pages.
	Node string
}

// Broker is a RabbitMQ cluster. It dials when it needs to, and is safe for concurrent use.
type Broker struct {
	dialer   *publish.Dialer
	control  control
	refusals refusals
	// open ends with Close.
	open  context.Context
	close context.CancelFunc

	// mu orders the start of a subscription against Close, which waits for them all.
	mu            sync.Mutex
	subscriptions sync.WaitGroup
}

// New checks the URLs. It does no I/O.
func New(config Config) (*Broker, error) {
	dialer, err := publish.NewDialer(publish.DialOptions{
		URLs: config.URLs, Heartbeat: config.Heartbeat, TLS: config.TLS, Name: model.Trim("jmsg relay " + config.Node),
	})
	if err != nil {
		return nil, err
	}
	b := &Broker{dialer: dialer, control: control{turn: make(chan struct{}, 1)}, refusals: refusals{byQueue: map[string]refusal{}}}
	b.open, b.close = context.WithCancel(context.Background())
	return b, nil
}

// Close sends the acks that were made, gives every other message back, and closes the connections.
// It waits for calls of take that are under way.
func (b *Broker) Close() error {
	b.mu.Lock()
	b.close()
	b.mu.Unlock()
	b.subscriptions.Wait()
	b.control.turn <- struct{}{}
	defer func() { <-b.control.turn }()
	if conn := b.control.conn.Load(); conn != nil {
		shut(conn)
	}
	return nil
}

// dial gives up when ctx ends or the broker is closed.
func (b *Broker) dial(ctx context.Context) (*publish.Conn, error) {
	if b.open.Err() != nil {
		return nil, errClosed
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(b.open, cancel)()
	return b.dialer.Dial(ctx)
}

// guard runs calls that wait for the broker's answer. Their limit is not the caller's
// to shorten, since giving up costs the connection.
func guard(conn *publish.Conn, calls func() error) error {
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	return conn.Guard(ctx, calls)
}

func shut(conn *publish.Conn) {
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	conn.Shut(ctx)
}
