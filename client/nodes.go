package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jmsg-relay/jmsg/internal/publish"
	"github.com/jmsg-relay/jmsg/model"
)

const (
	// idleConnections is for each node. HTTP/1.1 needs a connection for each open request.
	idleConnections = 64
	maxAnswerBytes  = 2 << 20
)

// nodes is the way to jmsg's REST API.
type nodes struct {
	urls    []*url.URL
	token   string
	timeout time.Duration
	http    *http.Transport // used directly, since no redirect is to be followed
	current atomic.Int64
	// keyPrefix starts the idempotency keys that this client makes up, and no others.
	keyPrefix string

	closing context.Context
	cut     context.CancelFunc

	connections, inFlight, dials atomic.Int64
}

func newNodes(config *Config) (*nodes, error) {
	n := &nodes{
		token:     config.Token,
		keyPrefix: "jmsg-" + rand.Text()[:8] + "-",
		timeout:   cmp.Or(config.SendTimeout, publish.DefaultSendTimeout) + cmp.Or(config.ReceiveTimeout, publish.DefaultReceiveTimeout),
	}
	for i, text := range config.URLs {
		parsed, err := model.ParseURL(text)
		if err == nil && (parsed.User != nil || parsed.RawQuery != "") {
			err = errors.New("must have no user, password or query; nodes take a Token")
		}
		if err != nil {
			return nil, model.Errorf(model.CodeInvalid, "URL %d %v", i+1, err)
		}
		parsed.Path = cmp.Or(parsed.Path, "/")
		n.urls = append(n.urls, parsed)
	}
	dialer := &net.Dialer{Timeout: cmp.Or(config.RequestedConnectionTimeout, publish.DefaultDialTimeout), KeepAlive: config.RequestedHeartbeat}
	n.http = &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: config.TLS.Clone(), TLSHandshakeTimeout: dialer.Timeout,
		MaxIdleConnsPerHost: idleConnections, IdleConnTimeout: time.Minute,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dialer.DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			n.dials.Add(1)
			n.connections.Add(1)
			return &countedConn{Conn: conn, uncount: sync.OnceFunc(func() { n.connections.Add(-1) })}, nil
		},
	}
	n.closing, n.cut = context.WithCancel(context.Background())
	return n, nil
}

type countedConn struct {
	net.Conn
	uncount func()
}

func (c *countedConn) Close() error {
	c.uncount()
	return c.Conn.Close()
}

func (n *nodes) Ping(ctx context.Context) error {
	return n.onAnyNode(ctx, func(ctx context.Context, node *url.URL) error {
		_, err := n.request(ctx, http.MethodGet, node.JoinPath("readyz"), nil)
		return err
	})
}

func (n *nodes) Stats() publish.Stats {
	return publish.Stats{Connections: int(n.connections.Load()), InFlight: int(n.inFlight.Load()), Dials: n.dials.Load()}
}

func (n *nodes) Close(context.Context) {
	n.cut()
	n.http.CloseIdleConnections()
}

// onAnyNode goes from node to node until one is there. A repeat is known as one, as every message has a key.
func (n *nodes) onAnyNode(ctx context.Context, call func(context.Context, *url.URL) error) (err error) {
	n.inFlight.Add(1)
	defer n.inFlight.Add(-1)
	ctx, cancel := context.WithTimeout(ctx, n.timeout)
	defer cancel()
	defer context.AfterFunc(n.closing, cancel)()
	first, count := n.current.Load(), int64(len(n.urls))
	for try := range count {
		index := (first + try) % count
		if err = call(ctx, n.urls[index]); !publish.IsOutage(err) || errors.Is(ctx.Err(), context.Canceled) {
			return err
		}
		if n.current.CompareAndSwap(index, (index+1)%count); ctx.Err() != nil {
			break
		}
	}
	return err
}

// request returns the body of a 200 or 202 answer.
func (n *nodes) request(ctx context.Context, method string, target *url.URL, body []byte) ([]byte, error) {
	// The empty header lets net/http try again if a kept connection was closed.
	return n.exchange(ctx, method, target, body, http.Header{model.HeaderIdempotencyKey: nil})
}

// firstRequest tells the node that this client's own keys are unused, which spares the relay looking for earlier copies.
// That is true only once, so it is not left to net/http to try again if a kept connection was closed.
func (n *nodes) firstRequest(ctx context.Context, method string, target *url.URL, body []byte) ([]byte, error) {
	var kept, answered atomic.Bool
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn:              func(conn httptrace.GotConnInfo) { kept.Store(conn.Reused) },
		GotFirstResponseByte: func() { answered.Store(true) },
	})
	answer, err := n.exchange(traced, method, target, body, http.Header{model.HeaderUnusedKeys: {n.keyPrefix}})
	if err != nil && kept.Load() && !answered.Load() && ctx.Err() == nil {
		return n.request(ctx, method, target, body)
	}
	return answer, err
}

func (n *nodes) exchange(ctx context.Context, method string, target *url.URL, body []byte, header http.Header) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, target.String(), bytes.NewReader(body))
	if err != nil {
		return nil, publish.Unavailable("%s: %w", target, err)
	}
	request.Header = header
	request.Header.Set("Content-Type", "application/json")
	if n.token != "" {
		request.Header.Set("Authorization", "Bearer "+n.token)
	}
	response, err := n.http.RoundTrip(request)
	if err != nil {
		return nil, publish.Unavailable("%s: %w", target, err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	if err != nil {
		return nil, publish.Unavailable("%s: %w", target, err)
	}
	if response.StatusCode != http.StatusOK && response.StatusCode != http.StatusAccepted {
		return nil, refusal(target, response.StatusCode, answer)
	}
	return answer, nil
}

// refusal takes nearly all for an outage, since a verdict on a send's message comes inside a 200 answer.
func refusal(target *url.URL, status int, answer []byte) error {
	var problem model.Error
	_ = json.Unmarshal(answer, &problem) // a proxy's answer has no detail
	detail := cmp.Or(problem.Detail, http.StatusText(status))
	if problem.Code == model.CodeUnknownMessage {
		return &problem
	}
	switch status {
	case http.StatusRequestEntityTooLarge:
		return model.Errorf(model.CodeTooLarge, "%s answered %d: %.300q", target, status, detail)
	case http.StatusUnauthorized, http.StatusForbidden:
		return publish.Unavailable("%s: %w; check the token: %.300q", target, publish.ErrAccess, detail)
	}
	return publish.Unavailable("%s answered %d: %.300q", target, status, detail)
}
