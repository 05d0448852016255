package main

import (
	"fmt"

	"github.com/jmsg-relay/jmsg/model"
)

// The message that every trial sends, and its way.
const (
	messageName   = "bench"
	queueName     = "bench.default"
	entryExchange = "jmsg"
	contentType   = "application/json"
)

// baseConfig has the one message, its queue, and so many healthy consumers.
func (b *bench) baseConfig(consumers int) model.Configuration {
	c := model.Configuration{
		Messages: []model.MessageEntry{{MessageName: messageName, ExchangeName: new("bench")}},
		Queues:   []model.QueueEntry{{QueueName: queueName, QOS: new(int64(b.qos)), ParallelCount: new(int64(b.parallel))}},
	}
	for i := range consumers {
		c.Consumers = append(c.Consumers, model.ConsumerEntry{MessageName: messageName, URL: b.sink.url(i)})
	}
	return c
}

// crowdedConfig is baseConfig among the rows of a large installation, which get no messages.
func (b *bench) crowdedConfig() model.Configuration {
	const names, consumers, queues = 400, 265, 50
	c := b.baseConfig(1)
	for i := 1; i < queues; i++ {
		c.Queues = append(c.Queues, model.QueueEntry{QueueName: fmt.Sprintf("line%d.default", i), QOS: new(int64(100))})
	}
	for i := 1; i < names; i++ {
		line := fmt.Sprintf("line%d", 1+i%(queues-1))
		c.Messages = append(c.Messages, model.MessageEntry{MessageName: fmt.Sprintf("name%d", i), ExchangeName: &line})
	}
	for i := 1; i < consumers; i++ {
		c.Consumers = append(c.Consumers, model.ConsumerEntry{MessageName: fmt.Sprintf("name%d", i), URL: b.sink.url(i)})
	}
	return c
}

// The messages that are not delivered. They share the queue of the one that is.
const (
	parkedName = "parked" // its consumer is paused
	doomedName = "doomed" // its consumer fails, and it has no retries
)

// troubledConfig is baseConfig with those two.
func (b *bench) troubledConfig() model.Configuration {
	c := b.baseConfig(1)
	c.Messages = append(c.Messages,
		model.MessageEntry{MessageName: parkedName, ExchangeName: new("bench")},
		model.MessageEntry{MessageName: doomedName, ExchangeName: new("bench"), UseDelayRetry: new(false)})
	c.Consumers = append(c.Consumers,
		model.ConsumerEntry{MessageName: parkedName, URL: b.sink.url(0) + "?parked", Paused: new(true)},
		model.ConsumerEntry{MessageName: doomedName, URL: b.sink.server.URL + failingPath})
	return c
}
