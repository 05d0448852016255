package caller

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// sharedPool holds the HTTP/2 connections, each of which carries many requests at once.
type sharedPool struct {
	mu sync.Mutex
	// open is by URL, and not by host: a consumer that reads no bodies uses up the flow control of its whole
	// connection, and must not stop its neighbours. It is nil after closeAll.
	open map[url.URL][]*sharedConnection
}

// sharedConnection is one HTTP/2 connection. It closes once it is retired and its requests have ended.
type sharedConnection struct {
	pool    *sharedPool
	link    *link
	client  *http.ClientConn
	key     url.URL
	dialled time.Time
	// The pool's lock guards these.
	requests int
	retired  bool
}

func keyOf(to *url.URL) url.URL {
	return url.URL{Scheme: to.Scheme, Host: to.Host, Path: to.Path, RawQuery: to.RawQuery}
}

// start speaks HTTP/2 on a link, and returns it with room for one request. An error closes the link.
func (p *sharedPool) start(ctx context.Context, l *link, to *url.URL) (*sharedConnection, error) {
	// To net/http the link is unencrypted, as any TLS is already in place.
	transport := &http.Transport{
		Protocols: new(http.Protocols), DisableCompression: true, MaxResponseHeaderBytes: maxAnswerHeaderBytes,
		DialContext: func(context.Context, string, string) (net.Conn, error) { return l.stream, nil },
	}
	transport.Protocols.SetUnencryptedHTTP2(true)
	client, err := transport.NewClientConn(ctx, "http", addressOf(to))
	if err == nil {
		err = l.socket.SetDeadline(time.Time{})
	}
	return &sharedConnection{pool: p, link: l, client: client, key: keyOf(to), dialled: time.Now(), requests: 1}, l.closeOn(err)
}

// take returns a connection with room for one more request, or nil.
func (p *sharedPool) take(to *url.URL, maxAge time.Duration) *sharedConnection {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range slices.Clone(p.open[keyOf(to)]) {
		if time.Since(conn.dialled) > maxAge || conn.client.Err() != nil {
			conn.retireLocked()
		} else if conn.hasRoomLocked() {
			conn.requests++
			return conn
		}
	}
	return nil
}

// closeOld retires the connections that are older than maxAge.
func (p *sharedPool) closeOld(maxAge time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closeOldLocked(maxAge)
}

func (p *sharedPool) closeOldLocked(maxAge time.Duration) {
	for _, open := range p.open {
		for _, conn := range slices.Clone(open) {
			if time.Since(conn.dialled) > maxAge {
				conn.retireLocked()
			}
		}
	}
}

func (p *sharedPool) closeAll() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closeOldLocked(-1)
	p.open = nil
}

// share lets other requests use the connection, unless another has room. Requests that find none each
// dial their own, so the spares of a consumer that often ends its connections would pile up.
func (c *sharedConnection) share() {
	p := c.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	open := p.open[c.key]
	switch {
	case c.retired, slices.Contains(open, c):
	case p.open == nil, slices.ContainsFunc(open, (*sharedConnection).hasRoomLocked):
		c.retireLocked()
	default:
		p.open[c.key] = append(open, c)
	}
}

// hasRoomLocked also counts the requests that have no stream yet. ClientConn.Reserve would too, but
// if the consumer then lowers its limit, the reservations wait for each other for good.
func (c *sharedConnection) hasRoomLocked() bool {
	// In this order, a stream that starts meanwhile is not counted twice.
	inFlight, available := c.client.InFlight(), c.client.Available()
	return available > 0 && c.requests < inFlight+available
}

func (c *sharedConnection) retireLocked() {
	p := c.pool
	c.retired = true
	if others := slices.DeleteFunc(p.open[c.key], func(conn *sharedConnection) bool { return conn == c }); len(others) > 0 {
		p.open[c.key] = others
	} else {
		delete(p.open, c.key)
	}
	if c.requests == 0 {
		c.link.close()
	}
}

// release ends a request. After one that failed or ran out of time the connection may be stalled, so it takes no more.
func (c *sharedConnection) release(failed bool) {
	c.pool.mu.Lock()
	defer c.pool.mu.Unlock()
	c.requests--
	if failed || c.retired {
		c.retireLocked()
	}
}

// exchange sends a request for which there is room, and reads the head of its answer.
func (c *sharedConnection) exchange(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	var once sync.Once
	stopWatching := context.AfterFunc(ctx, func() { once.Do(func() { c.release(true) }) })
	// end returns only after the release, so that the next request never takes a connection that this one found stalled.
	end := func(failed bool) {
		stopWatching()
		once.Do(func() { c.release(failed || isOver(ctx)) })
	}
	written := make(chan error, 1)
	request = request.WithContext(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		WroteRequest: func(info httptrace.WroteRequestInfo) { written <- info.Err },
	}))
	if request.URL.Scheme == model.SchemeH2C {
		request.URL = new(*request.URL)
		request.URL.Scheme = "http"
	}
	response, err := c.client.RoundTrip(request)
	if err == nil && isSuccess(response.StatusCode) {
		err = awaitWriting(ctx, written)
	}
	if err != nil {
		end(true)
		return nil, err
	}
	// Only after an answer is the consumer's limit on streams known.
	c.share()
	response.Body = &sharedBody{ReadCloser: response.Body, end: end}
	return response, nil
}

// awaitWriting is finishWriting for HTTP/2: the consumer may decline the rest of a body, but this side may not cut it short.
func awaitWriting(ctx context.Context, written <-chan error) error {
	select {
	case err := <-written:
		if err == nil {
			return nil
		}
	case <-ctx.Done():
	}
	return ctx.Err()
}

// needsHTTP1 reports whether the consumer asked for HTTP/1.1, as IIS does where it would renegotiate. net/http exports no type for that.
func needsHTTP1(err error) bool {
	return err != nil && strings.Contains(err.Error(), "HTTP_1_1_REQUIRED")
}

// sharedBody ends its request when it is closed.
type sharedBody struct {
	io.ReadCloser
	end func(failed bool)
}

func (b *sharedBody) Close() error {
	// This can wait for a stalled connection, so the context is still watched.
	err := b.ReadCloser.Close()
	b.end(false)
	return err
}
