package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// The consumers that misbehave. A healthy one's path is its number, from 0.
const (
	hangingPath = "/hanging"
	slowPath    = "/slow"
	failingPath = "/failing"
)

// sink serves every consumer, and counts what the healthy ones get.
type sink struct {
	server *httptest.Server
	tally  atomic.Pointer[tally]
}

func startSink() *sink {
	s := &sink{}
	s.expect(0, 0)
	s.server = httptest.NewServer(s)
	return s
}

func (s *sink) close() {
	s.server.CloseClientConnections()
	_ = s.server.Listener.Close()
}

func (s *sink) url(consumer int) string { return s.server.URL + "/" + strconv.Itoa(consumer) }

// expect starts a new count, of the messages from 0 to each of the consumers from 0.
func (s *sink) expect(messages, consumers int) *tally {
	t := &tally{
		messages: messages,
		seen:     make([]bool, messages*consumers),
		delays:   make([]time.Duration, 0, messages*consumers),
		first:    make(chan struct{}),
		last:     make(chan struct{}),
	}
	s.tally.Store(t)
	return t
}

func (s *sink) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body := make([]byte, max(0, r.ContentLength))
	if _, err := io.ReadFull(r.Body, body); err != nil {
		panic(http.ErrAbortHandler)
	}
	switch r.URL.Path {
	case hangingPath:
		<-r.Context().Done()
	case slowPath:
		time.Sleep(800 * time.Millisecond)
	case failingPath:
		http.Error(w, "out of stock", http.StatusInternalServerError)
	default:
		if r.Header.Get(model.HeaderBatch) == "" {
			s.tally.Load().add(r.URL.Path[1:], body)
			return
		}
		// The sink parses no message, in a batch or outside one.
		for _, rest := range bytes.Split(body, []byte(`,"body":`))[1:] {
			s.tally.Load().add(r.URL.Path[1:], rest[:min(len(rest), bodyBytes)])
		}
	}
}

// tally checks off each delivery of one trial.
type tally struct {
	messages    int
	first, last chan struct{} // closed when that delivery has come

	mu      sync.Mutex
	seen    []bool
	delays  []time.Duration // one for each delivery seen
	repeats int
	err     error
}

func (t *tally) add(consumerPath string, body []byte) {
	consumer, pathErr := strconv.Atoi(consumerPath)
	number, delay, bodyErr := readBody(body)
	slot := consumer*t.messages + number

	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case pathErr != nil || bodyErr != nil:
		t.err = errors.Join(pathErr, bodyErr)
	case number >= t.messages || slot >= len(t.seen):
		t.err = fmt.Errorf("consumer %d got message %d, which was not sent to it", consumer, number)
	case t.seen[slot]:
		t.repeats++
	default:
		t.seen[slot] = true
		t.delays = append(t.delays, delay)
		if len(t.delays) == 1 {
			close(t.first)
		}
		if len(t.delays) == len(t.seen) {
			close(t.last)
		}
	}
}

func (t *tally) progress() (arrived int, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.delays), t.err
}

// await waits for t.first or t.last, as long as deliveries keep coming.
func (t *tally) await(event <-chan struct{}) error {
	const patience = time.Minute
	for before := 0; ; {
		select {
		case <-event:
			_, err := t.progress()
			return err
		case <-time.After(patience):
		}
		arrived, err := t.progress()
		if arrived == before {
			return errors.Join(err, fmt.Errorf("only %d of %d deliveries arrived", arrived, len(t.seen)))
		}
		before = arrived
	}
}

// finish waits for every delivery, and reads the meter.
func (t *tally) finish(m meter) (result, error) {
	if err := t.await(t.last); err != nil {
		return nil, err
	}
	r := m.read(len(t.seen))
	r[repeats] = t.repeated()
	return r, nil
}

func (t *tally) repeated() float64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return float64(t.repeats)
}

// percentile is the delay, in milliseconds, that this share of the deliveries stayed within.
func (t *tally) percentile(share float64) float64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	slices.Sort(t.delays)
	return milliseconds(t.delays[int(share*float64(len(t.delays)-1))])
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
