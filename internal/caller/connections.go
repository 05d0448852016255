package caller

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"sync"
	"time"

	"golang.org/x/net/idna"
)

// idleConnectionAge is less than the minute after which many proxies silently forget a connection.
const idleConnectionAge = 30 * time.Second

type origin struct{ scheme, host string }

// connection is one HTTP/1.1 connection to a consumer.
type connection struct {
	origin origin
	// socket lies under any TLS.
	socket    *net.TCPConn
	limit     io.LimitedReader
	reader    *bufio.Reader
	writer    *bufio.Writer
	idleSince time.Time
}

// connections keeps connections open between requests. The lanes' slots bound their number.
type connections struct {
	dialer net.Dialer
	roots  *x509.CertPool

	mu sync.Mutex
	// idle has the most recently used last. all is nil after closeAll.
	idle map[origin][]*connection
	all  map[*connection]struct{}
}

func newConnections(roots *x509.CertPool, denied []netip.Prefix) *connections {
	return &connections{
		dialer: net.Dialer{Control: dialGuard(denied)}, roots: roots,
		idle: map[origin][]*connection{}, all: map[*connection]struct{}{},
	}
}

// get returns a connection with its deadline set.
func (c *connections) get(ctx context.Context, to *url.URL, deadline time.Time) (*connection, error) {
	for {
		conn := c.takeIdle(origin{to.Scheme, to.Host})
		if conn == nil {
			return c.dial(ctx, to, deadline)
		}
		// Writing to a connection that the consumer has closed would spend an attempt.
		if conn.reader.Buffered() == 0 && conn.socket.SetDeadline(deadline) == nil && isQuiet(conn, deadline) {
			return conn, nil
		}
		c.discard(conn)
	}
}

func (c *connections) takeIdle(o origin) *connection {
	c.mu.Lock()
	defer c.mu.Unlock()
	idle := c.idle[o]
	if len(idle) == 0 {
		return nil
	}
	conn := idle[len(idle)-1]
	c.idle[o] = slices.Delete(idle, len(idle)-1, len(idle))
	return conn
}

func (c *connections) dial(ctx context.Context, to *url.URL, deadline time.Time) (*connection, error) {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	host, err := idna.Punycode.ToASCII(to.Hostname())
	if err != nil {
		return nil, err
	}
	stream, err := c.dialer.DialContext(ctx, "tcp", net.JoinHostPort(host, cmp.Or(to.Port(), to.Scheme)))
	if err != nil {
		return nil, err
	}
	conn := &connection{origin: origin{to.Scheme, to.Host}, socket: stream.(*net.TCPConn)}
	if to.Scheme == "https" {
		// The handshake is part of the first write.
		stream = tls.Client(stream, &tls.Config{ServerName: host, RootCAs: c.roots, MinVersion: tls.VersionTLS12})
	}
	conn.limit.R = stream
	conn.reader, conn.writer = bufio.NewReader(&conn.limit), bufio.NewWriter(stream)

	c.mu.Lock()
	defer c.mu.Unlock()
	if err = conn.socket.SetDeadline(deadline); err != nil || c.all == nil {
		_ = conn.socket.Close()
		return nil, cmp.Or(err, net.ErrClosed)
	}
	c.all[conn] = struct{}{}
	return conn, nil
}

func (c *connections) put(conn *connection) {
	conn.idleSince = time.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.idle[conn.origin] = append(c.idle[conn.origin], conn)
}

func (c *connections) discard(conn *connection) {
	_ = conn.socket.Close()
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.all, conn)
}

// closeIdle closes the connections that were last used before the given time.
func (c *connections) closeIdle(before time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for o, idle := range c.idle {
		for len(idle) > 0 && idle[0].idleSince.Before(before) {
			_ = idle[0].socket.Close()
			delete(c.all, idle[0])
			idle[0], idle = nil, idle[1:]
		}
		if c.idle[o] = idle; len(idle) == 0 {
			delete(c.idle, o)
		}
	}
}

func (c *connections) closeAll() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for conn := range c.all {
		_ = conn.socket.Close()
	}
	c.all = nil
}
