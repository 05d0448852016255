package main

import (
	"errors"
	"fmt"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

const (
	messageName = "bench.sent"
	queueName   = "bench.default"
)

// onRoute runs send with a new quorum queue behind the entry exchange, and checks that count messages reach it.
func (b *bench) onRoute(count int, send func() error) error {
	conn, err := amqp.Dial(b.url)
	if err != nil {
		return err
	}
	defer conn.Close()
	channel, err := conn.Channel()
	if err != nil {
		return err
	}
	queue, err := channel.QueueDeclare(queueName, true, false, false, false, amqp.Table{"x-queue-type": "quorum"})
	if err := errors.Join(err,
		channel.ExchangeDeclare(model.EntryExchange, "direct", true, false, false, false, nil),
		channel.QueueBind(queueName, messageName, model.EntryExchange, false, nil),
	); err != nil {
		return err
	}
	if err := send(); err != nil {
		return err
	}
	if !testrig.Reached(func() bool {
		queue, err = channel.QueueDeclarePassive(queueName, true, false, false, false, nil)
		return err != nil || queue.Messages >= count
	}) || err != nil {
		return errors.Join(fmt.Errorf("%d of %d messages arrived", queue.Messages, count), err)
	}
	_, err = channel.QueueDelete(queueName, false, false, false)
	return err
}
