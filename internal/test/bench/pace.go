package main

import (
	"errors"
	"time"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

const paceInterval = time.Second / 500

// pace is a trial that sends at a steady rate, and measures a healthy consumer's delay.
type pace struct {
	// neighbour is the path of another consumer of the same message, if it has one.
	neighbour string
	// qos, if set, is the queue's QOS, with the default ParallelCount.
	qos int64
}

func (p pace) run(b *bench) (result, error) {
	config := b.baseConfig(1)
	if p.neighbour != "" {
		config.Consumers = append(config.Consumers, model.ConsumerEntry{MessageName: messageName, URL: b.sink.server.URL + p.neighbour})
	}
	if p.qos != 0 {
		config.Queues[0] = model.QueueEntry{QueueName: queueName, QOS: &p.qos}
	}
	return b.onSite(config, func(s *site) (result, error) { return s.timeDelay(&s.node.Process, s.node.URL) })
}

func paceBare(b *bench) (result, error) {
	return b.onSite(b.baseConfig(1), func(s *site) (result, error) {
		addr := testrig.FreeAddr()
		bare, err := s.bareProcess(true, addr)
		if err != nil {
			return nil, err
		}
		defer bare.Kill()
		return s.timeDelay(bare, "http://"+addr)
	})
}

// timeDelay counts every message, also the first ones, which meet a cold relay.
func (s *site) timeDelay(relay *testrig.Process, url string) (result, error) {
	if err := errors.Join(relay.Start(), s.awaitQueue(0, 1)); err != nil {
		return nil, err
	}
	r, tally, err := s.timeThrough(relay, url, s.paced, paceInterval)
	if err != nil {
		return nil, err
	}
	r[p50], r[p99] = tally.percentile(0.5), tally.percentile(0.99)
	return r, nil
}
