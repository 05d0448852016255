package testrig

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"
)

// Request is what a [Consumer] received.
type Request struct {
	At     time.Time
	Path   string
	Header http.Header
	Body   []byte
	// Done is closed when the caller gives up or the consumer closes.
	Done <-chan struct{}
}

// ID is the ID of the message that the request carries.
func (r Request) ID() string { return r.Header.Get("Jmsg-Id") }

// Answer is how a [Consumer] responds. Writing nothing answers 200.
type Answer func(http.ResponseWriter, Request)

// Status answers with a status and a text.
func Status(code int, text string) Answer {
	return func(w http.ResponseWriter, _ Request) {
		w.WriteHeader(code)
		_, _ = io.WriteString(w, text)
	}
}

// After answers 200 once delay has passed.
func After(delay time.Duration) Answer {
	return func(_ http.ResponseWriter, r Request) {
		select {
		case <-time.After(delay):
		case <-r.Done:
		}
	}
}

// Hang never answers.
func Hang(_ http.ResponseWriter, r Request) { <-r.Done }

// Consumer is an HTTP server on loopback that records each request as it arrives.
// For one that is down, put a [Proxy] in front.
type Consumer struct {
	// URL has no path. Every path is served.
	URL string

	server *httptest.Server

	mu         sync.Mutex
	answer     Answer
	requests   []Request
	seen       map[string]int
	open, peak int
}

// StartConsumer starts a consumer that answers 200. Close it when done.
func StartConsumer() *Consumer {
	c := &Consumer{seen: map[string]int{}}
	c.server = httptest.NewServer(http.HandlerFunc(c.serve))
	c.URL = c.server.URL
	return c
}

// NewConsumer is [StartConsumer] for a test.
func NewConsumer(t testing.TB) *Consumer {
	c := StartConsumer()
	t.Cleanup(c.Close)
	return c
}

// Answer changes the response to requests from now on. With nil it is 200 again.
func (c *Consumer) Answer(answer Answer) *Consumer {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.answer = answer
	return c
}

// Requests is everything received so far, oldest first.
func (c *Consumer) Requests() []Request {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.requests)
}

// Count is the number of requests so far.
func (c *Consumer) Count() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.requests)
}

// Distinct is the number of different message IDs so far.
func (c *Consumer) Distinct() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.seen)
}

// Seen is the number of requests that carried this message ID.
func (c *Consumer) Seen(id string) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.seen[id]
}

// Open is the number of requests that are not answered yet.
func (c *Consumer) Open() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.open
}

// TakePeak is the most requests that were open at once since the last call.
func (c *Consumer) TakePeak() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	peak := c.peak
	c.peak = c.open
	return peak
}

// Wait returns the requests once there are at least n.
func (c *Consumer) Wait(t testing.TB, n int) []Request {
	t.Helper()
	if !Reached(func() bool { return c.Count() >= n }) {
		t.Fatalf("the consumer got %d requests of %d", c.Count(), n)
	}
	return c.Requests()
}

// Close ends the server, and the requests that hang in it.
func (c *Consumer) Close() {
	_ = c.server.Listener.Close() // first, or a new request could come and hang
	c.server.CloseClientConnections()
	c.server.Close()
}

func (c *Consumer) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler) // half a request is none, and must not look answered
	}
	request := Request{At: time.Now(), Path: r.URL.Path, Header: r.Header, Body: body, Done: r.Context().Done()}
	answer := c.begin(request)
	defer c.end()
	if answer != nil {
		answer(w, request)
	}
}

func (c *Consumer) begin(request Request) Answer {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.requests = append(c.requests, request)
	c.seen[request.ID()]++
	c.open++
	c.peak = max(c.peak, c.open)
	return c.answer
}

func (c *Consumer) end() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.open--
}
