package caller

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"
)

// maxConnectionAge makes a busy consumer's name be resolved again. It is also less than
// the minute after which many proxies silently forget an idle connection.
const maxConnectionAge = 30 * time.Second

type origin struct{ scheme, host string }

// pool is an http.RoundTripper. For HTTP/1.1 it does a request's work on the goroutine that asks, and so
// costs less than http.Transport, which passes it through two more. HTTP/2 it leaves to net/http.
// The lanes' slots bound the number of its connections.
type pool struct {
	dialer *dialer
	shared sharedPool
	maxAge time.Duration

	mu sync.Mutex
	// idle has the most recently used last. It is nil after closeAll.
	idle map[origin][]*connection
}

var _ http.RoundTripper = (*pool)(nil)

func newPool(options Options) *pool {
	return &pool{
		dialer: newDialer(options), maxAge: maxConnectionAge,
		idle: map[origin][]*connection{}, shared: sharedPool{open: map[url.URL][]*sharedConnection{}},
	}
}

// RoundTrip sends a request, which needs GetBody if it has a body. If a kept connection ends before
// the first byte of an answer, the consumer was most likely closing it, so a new one is tried once.
func (p *pool) RoundTrip(request *http.Request) (response *http.Response, err error) {
	ctx := request.Context()
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	var answered bool
	if kept := p.take(ctx, request.URL); kept != nil {
		response, answered, err = kept.exchange(request)
	} else if shared := p.shared.take(request.URL, p.maxAge); shared != nil {
		response, err = shared.exchange(request)
	} else {
		return p.dialAndSend(request, true)
	}
	if err == nil || answered || isOver(ctx) {
		return response, err
	}
	if request, err = rewound(request); err != nil {
		return nil, err
	}
	return p.dialAndSend(request, true)
}

func (p *pool) dialAndSend(request *http.Request, offerHTTP2 bool) (*http.Response, error) {
	ctx, to := request.Context(), request.URL
	l, err := p.dialer.dial(ctx, to, offerHTTP2)
	if err != nil {
		return nil, err
	}
	if !l.http2 {
		response, _, err := newConnection(p, origin{to.Scheme, to.Host}, l).exchange(request)
		return response, l.explain(err)
	}
	shared, err := p.shared.start(ctx, l, to)
	if err != nil {
		return nil, l.explain(err)
	}
	response, err := shared.exchange(request)
	if to.Scheme != "https" || !needsHTTP1(err) {
		return response, l.explain(err)
	}
	if request, err = rewound(request); err != nil {
		return nil, err
	}
	return p.dialAndSend(request, false)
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
	p.shared.closeOld(p.maxAge)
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
	p.shared.closeAll()
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, idle := range p.idle {
		for _, conn := range idle {
			conn.close()
		}
	}
	p.idle = nil
}
