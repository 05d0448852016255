package main

import (
	"context"
	"errors"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/jmsg-relay/jmsg/client"
	"github.com/jmsg-relay/jmsg/model"
)

// publisher connects, and hands use a function that sends one message and waits for its confirm.
type publisher func(use func(send func() error) error) error

// bare shares one channel, and sends no property but persistence.
func (b *bench) bare(use func(send func() error) error) error {
	conn, err := amqp.Dial(b.url)
	if err != nil {
		return err
	}
	defer conn.Close()
	channel, err := conn.Channel()
	if err == nil {
		err = channel.Confirm(false)
	}
	if err != nil {
		return err
	}
	message := amqp.Publishing{DeliveryMode: amqp.Persistent, Body: make([]byte, b.bodyBytes)}
	return use(func() error {
		confirm, err := channel.PublishWithDeferredConfirm(model.EntryExchange, messageName, true, false, message)
		if err == nil && !confirm.Wait() {
			return errors.New("the broker did not confirm")
		}
		return err
	})
}

func (b *bench) client(use func(send func() error) error) error {
	return b.withClient(b.url, func(c *client.Client) error { return use(b.sendWith(c, false)) })
}

func (b *bench) sendWith(c *client.Client, spooled bool) func() error {
	message := client.Message{Name: messageName, Body: make([]byte, b.bodyBytes)}
	return func() error {
		receipt, err := c.Send(context.Background(), message)
		if err == nil && receipt.Spooled != spooled {
			return errors.New("a message took the way that is not being measured")
		}
		return err
	}
}

// measured runs measure on a warm connection. It must send count messages.
func (b *bench) measured(p publisher, count int, measure func(send func() error) (float64, error)) func() (float64, error) {
	return func() (figure float64, err error) {
		err = b.onRoute(count+1, func() error {
			return p(func(send func() error) (err error) {
				if err = send(); err == nil {
					figure, err = measure(send)
				}
				return err
			})
		})
		return figure, err
	}
}

func (b *bench) measureRate() error {
	measure := func(send func() error) (float64, error) { return rate(b.senders, b.messages, send) }
	c, err := b.compare(b.measured(b.bare, b.messages, measure), b.measured(b.client, b.messages, measure))
	if err == nil {
		b.report(c.ratio >= 0.8, "concurrent sends: %.0f/s, bare %.0f/s, ratio %.2f (target 0.8)", c.client, c.yardstick, c.ratio)
	}
	return err
}

func (b *bench) measureLoneSend() error {
	measure := func(send func() error) (float64, error) {
		millis := make([]float64, b.lone)
		for i := range millis {
			start := time.Now()
			if err := send(); err != nil {
				return 0, err
			}
			millis[i] = time.Since(start).Seconds() * 1000
		}
		return median(millis), nil
	}
	c, err := b.compare(b.measured(b.bare, b.lone, measure), b.measured(b.client, b.lone, measure))
	if added := c.client - c.yardstick; err == nil {
		b.report(added < 1, "a lone send: %.2f ms, bare %.2f ms, adds %.2f ms (target under 1)", c.client, c.yardstick, added)
	}
	return err
}
