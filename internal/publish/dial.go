package publish

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/jmsg-relay/jmsg/internal/waits"
	"github.com/jmsg-relay/jmsg/model"
)

// The defaults of the settings.
const (
	DefaultHeartbeat      = 10 * time.Second
	DefaultDialTimeout    = 5 * time.Second
	DefaultSendTimeout    = 5 * time.Second
	DefaultReceiveTimeout = 5 * time.Second
	DefaultMaxPoolSize    = 4
)

const (
	dialTries = 3
	dialPause = 100 * time.Millisecond
)

// RefusalMemory is how long the broker's refusal of a connection counts as news. It outlasts every pause between tries.
const RefusalMemory = 10 * time.Second

// ErrAccess is in the chain of an error that a wrong user, password, token or virtual host caused.
var ErrAccess = errors.New("access refused")

// ErrConnectionLimit is in the chain of an error that the limit of a virtual host, a user or a broker node caused.
var ErrConnectionLimit = errors.New("the broker is at its limit on connections")

// DialOptions say how to reach the broker. A zero value means the default.
type DialOptions struct {
	// URLs are the nodes of one cluster.
	URLs []string
	// Name is what the broker's management pages call the connection.
	Name      string
	Heartbeat time.Duration
	// Timeout bounds one try, handshakes included.
	Timeout time.Duration
	// SendTimeout bounds one write to the socket. Past it the connection is cut.
	SendTimeout time.Duration
	TLS         *tls.Config
}

// Dialer opens connections. It stays with a URL until that one fails, and is safe for concurrent use.
type Dialer struct {
	options DialOptions
	brokers []broker
	current atomic.Int64
	// failure is why the latest dial has failed so far, until one succeeds.
	failure atomic.Pointer[error]
}

// broker is a URL, and the form of it that may be shown.
type broker struct{ url, shown string }

// SplitURLs splits lists at the commas between URLs, as they come from one environment variable.
func SplitURLs(lists []string) (urls []string) {
	for _, list := range lists {
		for i, part := range strings.Split(list, ",") {
			switch {
			case model.Trim(part) == "":
			case i > 0 && len(urls) > 0 && !strings.Contains(part, "://"): // a comma in a password
				urls[len(urls)-1] += "," + part
			default:
				urls = append(urls, model.Trim(part))
			}
		}
	}
	return urls
}

// NewDialer checks the URLs. It does no I/O.
func NewDialer(options DialOptions) (*Dialer, error) {
	options.Heartbeat = cmp.Or(options.Heartbeat, DefaultHeartbeat)
	options.Timeout = cmp.Or(options.Timeout, DefaultDialTimeout)
	options.SendTimeout = cmp.Or(options.SendTimeout, DefaultSendTimeout)
	if len(options.URLs) == 0 {
		return nil, model.Errorf(model.CodeInvalid, "no broker URL is given")
	}
	d := &Dialer{options: options}
	for i, text := range options.URLs {
		b, ok := parseBroker(model.Trim(text))
		if !ok {
			// The parser's error would repeat the password.
			return nil, model.Errorf(model.CodeInvalid,
				"broker URL %d must look like amqp://user:password@host:5672/vhost, with special characters percent-encoded", i+1)
		}
		d.brokers = append(d.brokers, b)
	}
	return d, nil
}

func parseBroker(text string) (broker, bool) {
	uri, err := amqp.ParseURI(text)
	if err != nil {
		return broker{}, false
	}
	// A password with a bare "/", "?" or "#" in it is misread as host and path, which are shown.
	_, rest, _ := strings.Cut(text, "://")
	if end := strings.IndexAny(rest, "/?#"); end >= 0 && strings.Contains(rest[end:], "@") {
		return broker{}, false
	}
	address := net.JoinHostPort(uri.Host, strconv.Itoa(uri.Port))
	return broker{url: text, shown: uri.Scheme + "://" + address + "/" + url.PathEscape(uri.Vhost)}, true
}

// Dial tries three times, or each URL once if there are more or the broker refuses. ctx bounds the
// dial only. The error matches model.ErrUnavailable, and holds no password.
func (d *Dialer) Dial(ctx context.Context) (*Conn, error) {
	return d.dial(ctx, func(socket net.Conn) net.Conn { return &timedSocket{socket, d.options.SendTimeout} })
}

func (d *Dialer) dial(ctx context.Context, wrap func(net.Conn) net.Conn) (*Conn, error) {
	first, tries := int(d.current.Load()), max(dialTries, len(d.brokers))
	var failure error
	for try := 0; ; try++ {
		index := (first + try) % len(d.brokers)
		conn, err := d.try(ctx, index, wrap)
		if err == nil {
			d.failure.Store(nil)
			return conn, nil
		}
		d.leave(index)
		if !isRefusal(failure) {
			failure = err
			d.failure.Store(&err)
		}
		if isRefusal(err) {
			tries = len(d.brokers)
		}
		if try+1 >= tries || !waits.Pause(ctx, dialPause) {
			return nil, failure
		}
	}
}

// isRefusal reports whether the broker has said why it takes no connection, so that asking it again would not help.
func isRefusal(err error) bool {
	return errors.Is(err, ErrAccess) || errors.Is(err, ErrConnectionLimit)
}

// explain adds the latest failure to the error of a caller that gave up on a dial. The broker
// takes 3 s to refuse a password, so a hasty caller would never learn of it.
func (d *Dialer) explain(gaveUp error) error {
	if failure := d.failure.Load(); failure != nil {
		return Unavailable("%w; before that: %w", gaveUp, *failure)
	}
	return Unavailable("%w", gaveUp)
}

// leave makes the next dial start at the URL after this one.
func (d *Dialer) leave(index int) {
	d.current.CompareAndSwap(int64(index), int64((index+1)%len(d.brokers)))
}

func (d *Dialer) try(ctx context.Context, index int, wrap func(net.Conn) net.Conn) (*Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, d.options.Timeout)
	defer cancel()
	conn := &Conn{Broker: d.brokers[index].shown, index: index}
	disarm := func() bool { return true }
	config := amqp.Config{
		Heartbeat:       d.options.Heartbeat,
		TLSClientConfig: d.options.TLS.Clone(), // a dial writes to it, and to the properties
		Properties:      amqp.Table{"product": "jmsg", "connection_name": cmp.Or(d.options.Name, "jmsg")},
		Dial: func(network, address string) (net.Conn, error) {
			socket, err := new(net.Dialer).DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			conn.socket, conn.wrapped = socket, wrap(&pausableSocket{socket, &conn.paused, 3 * d.options.Heartbeat / 2})
			disarm = context.AfterFunc(ctx, conn.Abort)
			return conn.wrapped, nil
		},
	}
	var err error
	conn.Connection, err = amqp.DialConfig(d.brokers[index].url, config)
	if !disarm() {
		// RabbitMQ 3 leaves a connection beyond a node's limit waiting, without a word.
		return nil, Unavailable("connecting to %s: no answer, as from a broker that is frozen or has all the connections it takes: %v", conn.Broker, ctx.Err())
	}
	if err == nil {
		return conn, nil
	}
	if conn.socket != nil {
		conn.Abort()
	}
	return nil, Unavailable("connecting to %s: %w", conn.Broker, nameRefusal(err))
}

// limitReached matches the broker's words for each of its limits. The reply code is that of a wrong virtual host.
var limitReached = regexp.MustCompile(`connection limit \(\d+\) is reached$`)

func nameRefusal(err error) error {
	refusal, ok := errors.AsType[*amqp.Error](err)
	switch {
	case !ok || refusal.Code != amqp.AccessRefused && refusal.Code != amqp.NotAllowed:
		return err
	case limitReached.MatchString(refusal.Reason):
		return fmt.Errorf("%w; raise it, or close other connections: %s", ErrConnectionLimit, refusal.Reason)
	}
	return fmt.Errorf("%w; check the user, password and virtual host: %s", ErrAccess, refusal.Reason)
}

// Conn is a connection that can be cut. The library's calls can block for ever on a stalled
// socket, whatever their context says, and only closing the socket ends them.
type Conn struct {
	*amqp.Connection
	// Broker is the URL without user and password.
	Broker string

	index           int
	socket, wrapped net.Conn
	paused          sync.Mutex
}

// WithoutReading reads nothing from the broker while work runs. Writes go on.
func (c *Conn) WithoutReading(work func()) {
	c.paused.Lock()
	defer c.paused.Unlock()
	work()
}

// Abort cuts the connection at once, which fails every call on it. What has not left this
// machine yet is discarded, so that it cannot arrive after its replacement.
func (c *Conn) Abort() {
	if tcp, ok := c.socket.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0) // fails only if it is closed already
	}
	_ = c.wrapped.Close()
}

// Guard runs calls on the connection, and cuts it if ctx ends before they do.
func (c *Conn) Guard(ctx context.Context, calls func() error) error {
	disarm := context.AfterFunc(ctx, c.Abort)
	err := calls()
	if !disarm() {
		return fmt.Errorf("no answer from %s: %w", c.Broker, ctx.Err())
	}
	return err
}

// Shut closes the connection in good order, or cuts it when ctx ends.
func (c *Conn) Shut(ctx context.Context) {
	_ = c.Guard(ctx, c.Close) // it is closed either way
	_ = c.wrapped.Close()
}
