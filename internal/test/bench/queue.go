package main

import (
	"errors"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/jmsg-relay/jmsg/internal/publish"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func openChannel(url string) (*amqp.Connection, *amqp.Channel, error) {
	conn, err := amqp.Dial(url)
	if err != nil {
		return nil, nil, err
	}
	channel, err := conn.Channel()
	if err != nil {
		_ = conn.Close()
	}
	return conn, channel, err
}

// newMessage is as a sender would have made it.
func newMessage(name string, number int) *model.Message {
	return &model.Message{ID: model.NewID(), Name: name, Body: newBody(number), ContentType: contentType, SentAt: time.Now()}
}

func plainMessage(number int) *model.Message { return newMessage(messageName, number) }

func randomMessage(number int) *model.Message {
	m := plainMessage(number)
	m.Body = randomBody(number)
	return m
}

// keyedMessage has a random key, as most keys are, and so a random ID.
func keyedMessage(number int) *model.Message {
	m := plainMessage(number)
	m.IdempotencyKey = model.NewID().String()
	m.ID = model.KeyedID(m.Name, m.IdempotencyKey)
	return m
}

// preload fills the queue, which nothing may be reading.
func (s *site) preload(count int, message func(number int) *model.Message) error {
	if err := s.publish(count, message); err != nil {
		return err
	}
	return s.awaitQueue(count, 0)
}

// publish sends as fast as the broker confirms.
func (s *site) publish(count int, message func(number int) *model.Message) error {
	conn, channel, err := openChannel(s.amqpURL)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := channel.Confirm(false); err != nil {
		return err
	}
	const window = 2000
	confirms := make([]*amqp.DeferredConfirmation, window)
	for number := range count + window {
		if earlier := confirms[number%window]; earlier != nil && !earlier.Wait() {
			return errors.New("the broker refused a message")
		}
		if number < count {
			m := message(number)
			if confirms[number%window], err = channel.PublishWithDeferredConfirm(entryExchange, m.Name, false, false, publish.Encode(m)); err != nil {
				return err
			}
		}
	}
	return nil
}

// awaitQueue waits until the queue has so many messages and readers.
func (s *site) awaitQueue(messages, readers int) error {
	conn, channel, err := openChannel(s.amqpURL)
	if err != nil {
		return err
	}
	defer conn.Close()
	var queue amqp.Queue
	if !testrig.Reached(func() bool {
		queue, err = channel.QueueDeclarePassive(queueName, true, false, false, false, nil)
		return err != nil || queue.Messages == messages && queue.Consumers == readers
	}) {
		return fmt.Errorf("the queue has %d messages and %d readers, not %d and %d", queue.Messages, queue.Consumers, messages, readers)
	}
	return err
}
