package caller

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"sync"
	"time"
)

// maxConnectionAge makes a busy consumer's name be resolved again. It is also less than
// the minute after which many proxies silently forget an idle connection.
const maxConnectionAge = 30 * time.Second

type origin struct{ scheme, host string }

// pool is an http.RoundTripper for HTTP/1.1 without a proxy. It does a request's work on the
// goroutine that asks, and so costs less than http.Transport, which passes it through two more.
// The lanes' slots bound the number of its connections.
type pool struct {
	dialer net.Dialer
	tls    *tls.Config
	maxAge time.Duration

	mu sync.Mutex
	// idle has the most recently used last. It is nil after closeAll.
	idle map[origin][]*connection
}

var _ http.RoundTripper = (*pool)(nil)

func newPool(roots *x509.CertPool, denied []netip.Prefix) *pool {
	return &pool{
		dialer: net.Dialer{Control: dialGuard(denied)},
		// IIS renegotiates once it has seen the path.
		tls:    &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12, Renegotiation: tls.RenegotiateFreelyAsClient},
		maxAge: maxConnectionAge,
		idle:   map[origin][]*connection{},
	}
}

// RoundTrip sends a request, which needs GetBody if it has a body. If a kept connection ends before
// the first byte of an answer, the consumer was most likely closing it, so a new one is tried once.
func (p *pool) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if kept := p.take(ctx, request.URL); kept != nil {
		response, answered, err := kept.exchange(request)
		if answered || isOver(ctx) {
			return response, err
		}
		if request, err = rewound(request); err != nil {
			return nil, err
		}
	}
	conn, err := p.dial(ctx, request.URL)
	if err != nil {
		return nil, err
	}
	response, _, err := conn.exchange(request)
	return response, err
}

func rewound(request *http.Request) (again *http.Request, err error) {
	again = new(*request)
	if request.Body != nil {
		again.Body, err = request.GetBody()
	}
	return again, err
}

// take returns a kept connection that is fit for use, or nil.
func (p *pool) take(ctx context.Context, to *url.URL) *connection {
	deadline, _ := ctx.Deadline()
	for {
		conn := p.pop(origin{to.Scheme, to.Host})
		if conn == nil {
			return nil
		}
		// Bytes that came unasked would pass for the next answer.
		if !p.isOld(conn) && conn.reader.Buffered() == 0 && conn.socket.SetDeadline(deadline) == nil && isQuiet(conn, deadline) {
			return conn
		}
		conn.close()
	}
}

func (p *pool) pop(o origin) *connection {
	p.mu.Lock()
	defer p.mu.Unlock()
	idle := p.idle[o]
	if len(idle) == 0 {
		return nil
	}
	conn := idle[len(idle)-1]
	p.idle[o] = slices.Delete(idle, len(idle)-1, len(idle))
	return conn
}

func (p *pool) dial(ctx context.Context, to *url.URL) (*connection, error) {
	socket, err := p.dialer.DialContext(ctx, "tcp", net.JoinHostPort(to.Hostname(), cmp.Or(to.Port(), to.Scheme)))
	if err != nil {
		return nil, err
	}
	deadline, _ := ctx.Deadline()
	stream, err := socket, socket.SetDeadline(deadline)
	if err == nil && to.Scheme == "https" {
		stream, err = p.handshake(ctx, socket, to.Hostname())
	}
	if err != nil {
		_ = socket.Close()
		return nil, err
	}
	return newConnection(p, origin{to.Scheme, to.Host}, socket.(*net.TCPConn), stream), nil
}

func (p *pool) handshake(ctx context.Context, socket net.Conn, hostname string) (net.Conn, error) {
	config := p.tls.Clone()
	config.ServerName = hostname
	secure := tls.Client(socket, config)
	return secure, secure.HandshakeContext(ctx)
}

// keep takes back a connection whose exchange is complete.
func (p *pool) keep(conn *connection) {
	conn.idleSince = time.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.idle == nil {
		conn.close()
		return
	}
	p.idle[conn.origin] = append(p.idle[conn.origin], conn)
}

func (p *pool) isOld(conn *connection) bool { return time.Since(conn.dialled) > p.maxAge }

func (p *pool) closeOld() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for o, idle := range p.idle {
		p.idle[o] = slices.DeleteFunc(idle, func(conn *connection) bool {
			old := p.isOld(conn)
			if old {
				conn.close()
			}
			return old
		})
		if len(p.idle[o]) == 0 {
			delete(p.idle, o)
		}
	}
}

func (p *pool) closeAll() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, idle := range p.idle {
		for _, conn := range idle {
			conn.close()
		}
	}
	p.idle = nil
}
