package server

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// connections keeps a server within a limit by closing a connection for each new one past it.
// To stop accepting instead would let those who say nothing lock out everyone else.
type connections struct {
	limit int
	start time.Time

	mu   sync.Mutex
	open map[net.Conn]*connection
}

type connection struct {
	// working counts the requests that wait for the node, not for their client.
	working atomic.Int32
	// activeAt is when it opened, or a request last started, got bytes of its body or ended, as the time since connections.start.
	activeAt atomic.Int64
}

type connectionKey struct{}

// limitConnections is called once the server has its handler.
func limitConnections(server *http.Server, limit int) {
	all := &connections{limit: limit, start: time.Now(), open: map[net.Conn]*connection{}}
	server.ConnContext, server.ConnState, server.Handler = all.add, all.forgetClosed, all.watch(server.Handler)
}

func (all *connections) add(ctx context.Context, conn net.Conn) context.Context {
	c := &connection{}
	all.note(c, 0)
	all.mu.Lock()
	var unwanted net.Conn
	if len(all.open) >= all.limit {
		unwanted = all.leastUsefulLocked()
		delete(all.open, unwanted)
	}
	all.open[conn] = c
	all.mu.Unlock()

	if secured, ok := unwanted.(*tls.Conn); ok {
		unwanted = secured.NetConn() // a TLS farewell could block
	}
	if unwanted != nil {
		_ = unwanted.Close() // fails only if it has just closed
	}
	return context.WithValue(ctx, connectionKey{}, c)
}

// leastUsefulLocked returns the connection that has been quiet longest. It is one that the node works for only if all are.
func (all *connections) leastUsefulLocked() (found net.Conn) {
	var foundWorking bool
	var foundAt int64
	for conn, c := range all.open {
		working, at := c.working.Load() > 0, c.activeAt.Load()
		if found == nil || foundWorking && !working || foundWorking == working && at < foundAt {
			found, foundWorking, foundAt = conn, working, at
		}
	}
	return found
}

func (all *connections) forgetClosed(conn net.Conn, state http.ConnState) {
	if state == http.StateClosed || state == http.StateHijacked {
		all.mu.Lock()
		defer all.mu.Unlock()
		delete(all.open, conn)
	}
}

func (all *connections) note(c *connection, working int32) {
	c.activeAt.Store(int64(time.Since(all.start)))
	c.working.Add(working)
}

func (all *connections) watch(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c := r.Context().Value(connectionKey{}).(*connection)
		all.note(c, 1)
		defer all.note(c, -1)
		if r.ContentLength != 0 {
			watched := *r // net/http needs to find its own body in the original
			watched.Body = &watchedBody{r.Body, all, c}
			r = &watched
		}
		next.ServeHTTP(w, r)
	})
}

// watchedBody does not count the wait for a body as work.
type watchedBody struct {
	io.ReadCloser
	all *connections
	of  *connection
}

func (b *watchedBody) Read(buffer []byte) (int, error) {
	b.of.working.Add(-1)
	defer b.all.note(b.of, 1)
	return b.ReadCloser.Read(buffer)
}
