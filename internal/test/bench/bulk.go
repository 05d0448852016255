package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// bulkName has a queue of its own, and bodies or consumers that are hard on a node.
const bulkName = "bulk"

// bulkConfig is baseConfig with that name.
func (b *bench) bulkConfig(queue model.QueueEntry, consumers []model.ConsumerEntry) model.Configuration {
	c := b.baseConfig(1)
	queue.QueueName = bulkName + ".default"
	c.Messages = append(c.Messages, model.MessageEntry{MessageName: bulkName, ExchangeName: new(bulkName)})
	c.Queues, c.Consumers = append(c.Queues, queue), append(c.Consumers, consumers...)
	return c
}

// scaled is a count for the default -size, and in proportion for another.
func (b *bench) scaled(count int) int { return max(1, count*b.size/defaultSize) }

// largestMessage has a body that does not shrink.
func largestMessage(int) *model.Message {
	m := &model.Message{ID: model.NewID(), Name: bulkName, Body: make([]byte, model.MaxMessageBytes), SentAt: time.Now()}
	_, _ = rand.Read(m.Body) // never fails
	return m
}

// resumeLargeBodies has many consumers claim the same large bodies at once. The memory is the node's peak, from its start.
func resumeLargeBodies(b *bench) (result, error) {
	const consumers = 40
	count, consumer := b.scaled(32), startBulkSink(0)
	defer consumer.close()
	config := b.bulkConfig(model.QueueEntry{QOS: new(int64(16))}, consumer.entries(consumers, true))
	return b.onSite(config, func(s *site) (result, error) {
		if err := errors.Join(s.publish(count, largestMessage), s.node.Start(), s.awaitRecorded(bulkName, count)); err != nil {
			return nil, err
		}
		meter := s.startMeter(s.node.PID())
		if err := errors.Join(execute(s.dsn, "UPDATE MessageConsumersConfig SET Paused = 0"), consumer.await(count*consumers)); err != nil {
			return nil, withLog(err, &s.node.Process)
		}
		r, err := meter.read(count*consumers), s.node.Stop()
		r[repeats] = consumer.repeats()
		return r, err
	})
}

// bulkSink serves that name's consumers. It keeps no body, and checks off a delivery by its path and ID.
type bulkSink struct {
	server *httptest.Server

	mu       sync.Mutex
	seen     map[[2]string]bool
	requests int
}

func startBulkSink(answerAfter time.Duration) *bulkSink {
	s := &bulkSink{seen: map[[2]string]bool{}}
	s.server = httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if _, err := io.Copy(io.Discard, r.Body); err != nil {
			panic(http.ErrAbortHandler)
		}
		time.Sleep(answerAfter)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.seen[[2]string{r.URL.Path, r.Header.Get(model.HeaderID)}] = true
		s.requests++
	}))
	return s
}

func (s *bulkSink) close() { s.server.Close() }

func (s *bulkSink) entries(count int, paused bool) []model.ConsumerEntry {
	entries := make([]model.ConsumerEntry, count)
	for i := range entries {
		entries[i] = model.ConsumerEntry{MessageName: bulkName, URL: fmt.Sprintf("%s/%d", s.server.URL, i), Paused: &paused}
	}
	return entries
}

func (s *bulkSink) await(deliveries int) error {
	return awaitCount("deliveries of "+bulkName, deliveries, func() (int, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		return len(s.seen), nil
	})
}

func (s *bulkSink) repeats() float64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return float64(s.requests - len(s.seen))
}
