package main

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"time"
)

// The consumer that is easily overwhelmed, and what it is offered.
const (
	narrowCapacity = 20
	narrowTakes    = 50 * time.Millisecond
	narrowOffered  = 200
	// narrowWindow is how long it is watched from its first delivery on, so the ramp counts.
	narrowWindow = 15 * time.Second
)

// narrowConsumer works on so many requests at once, and answers 503 to any more.
type narrowConsumer struct {
	sink            *sink
	places          chan struct{}
	served, refused atomic.Int64
}

func (c *narrowConsumer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	select {
	case c.places <- struct{}{}:
		time.Sleep(narrowTakes)
		c.sink.ServeHTTP(w, r)
		c.served.Add(1)
		<-c.places
	default:
		c.refused.Add(1)
		w.WriteHeader(http.StatusServiceUnavailable)
	}
}

// overwhelm is a trial in which a node has more for that consumer than it can take.
type overwhelm struct{ adaptive bool }

func (o overwhelm) run(b *bench) (result, error) {
	consumer := &narrowConsumer{sink: b.sink, places: make(chan struct{}, narrowCapacity)}
	server := httptest.NewServer(consumer)
	defer server.Close()
	config := b.baseConfig(1)
	config.Queues[0].ParallelCount, config.Queues[0].QOS = new(int64(narrowOffered)), new(int64(max(b.qos, narrowOffered)))
	config.Consumers[0].URL, config.Consumers[0].Adaptive = server.URL+"/0", &o.adaptive
	return b.onSite(config, func(s *site) (result, error) {
		const most = int(narrowWindow/narrowTakes) * narrowCapacity
		if err := s.preload(2*most, plainMessage); err != nil {
			return nil, err
		}
		b.settle()
		tally := b.sink.expect(2*most, 1)
		if err := s.node.Launch(); err != nil {
			return nil, err
		}
		if err := tally.await(tally.first); err != nil {
			return nil, withLog(err, &s.node.Process)
		}
		time.Sleep(narrowWindow)
		served, refused := float64(consumer.served.Load()), float64(consumer.refused.Load())
		_, err := tally.progress()
		return result{capacityUsed: 100 * served / float64(most), refusals: 100 * refused / (served + refused)}, err
	})
}
