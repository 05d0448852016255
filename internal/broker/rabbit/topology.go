package rabbit

import (
	"context"
	"errors"
	"fmt"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/jmsg-relay/jmsg/model"
)

// deliveryLimit lifts the default of 20 redeliveries, after which a quorum queue drops a message.
// It is not -1, which RabbitMQ 3.10 takes to mean none at all.
const deliveryLimit int64 = 1_000_000

const (
	argType          = amqp.QueueTypeArg
	argSingleActive  = amqp.SingleActiveConsumerArg
	argDeliveryLimit = "x-delivery-limit"
)

// DeclareQueue makes a source's quorum queue, unless the name exists in any form.
func (b *Broker) DeclareQueue(ctx context.Context, source model.Source) (created bool, err error) {
	return b.declareQueue(ctx, source.Name(), queueArguments(source))
}

func queueArguments(source model.Source) amqp.Table {
	arguments := amqp.Table{argType: amqp.QueueTypeQuorum, argDeliveryLimit: deliveryLimit}
	if source.Ordered {
		arguments[argSingleActive] = true
	}
	return arguments
}

func (b *Broker) declareQueue(ctx context.Context, name string, arguments amqp.Table) (created bool, err error) {
	if _, err = b.inspect(ctx, name); isMissing(err) {
		created, err = b.create(ctx, func(channel *amqp.Channel) error {
			_, err := channel.QueueDeclare(name, true, false, false, false, arguments)
			return err
		})
	}
	return created, describe(err, "declaring the queue %q", name)
}

// DeclareExchange makes a durable direct exchange, unless the name exists in any form.
func (b *Broker) DeclareExchange(ctx context.Context, name string) (created bool, err error) {
	return b.declareExchange(ctx, name, amqp.ExchangeDirect, true)
}

func (b *Broker) declareExchange(ctx context.Context, name, kind string, durable bool) (created bool, err error) {
	err = b.call(ctx, func(channel *amqp.Channel) error {
		return channel.ExchangeDeclarePassive(name, kind, durable, false, false, false, nil)
	})
	if isMissing(err) {
		created, err = b.create(ctx, func(channel *amqp.Channel) error {
			return channel.ExchangeDeclare(name, kind, durable, false, false, false, nil)
		})
	}
	return created, describe(err, "declaring the exchange %q", name)
}

func (b *Broker) create(ctx context.Context, declare func(*amqp.Channel) error) (created bool, err error) {
	err = b.call(ctx, declare)
	return err == nil, err
}

// HasQueue reports whether a source's queue exists.
func (b *Broker) HasQueue(ctx context.Context, source model.Source) (bool, error) {
	_, err := b.inspect(ctx, source.Name())
	if isMissing(err) {
		return false, nil
	}
	return err == nil, describe(err, "looking for the queue %q", source.Name())
}

// Bind makes a binding, which may exist.
func (b *Broker) Bind(ctx context.Context, binding model.Binding) error {
	err := b.call(ctx, func(channel *amqp.Channel) error {
		return channel.QueueBind(binding.Source.Name(), binding.Key, binding.Exchange, false, nil)
	})
	return describe(err, "binding the queue %q to %q by %q", binding.Source.Name(), binding.Exchange, binding.Key)
}

// Unbind removes a binding, if it exists.
func (b *Broker) Unbind(ctx context.Context, binding model.Binding) error {
	err := b.call(ctx, func(channel *amqp.Channel) error {
		return channel.QueueUnbind(binding.Source.Name(), binding.Key, binding.Exchange, nil)
	})
	if isMissing(err) {
		return nil
	}
	return describe(err, "removing the binding of the queue %q to %q by %q", binding.Source.Name(), binding.Exchange, binding.Key)
}

// Depths describes the sources. One that the broker does not have, or refuses to describe, counts as empty.
func (b *Broker) Depths(ctx context.Context, sources []model.Source) ([]model.Depth, error) {
	depths := make([]model.Depth, len(sources))
	for i, source := range sources {
		queue, err := b.inspect(ctx, source.Name())
		if errors.Is(err, model.ErrUnavailable) || errors.Is(err, context.DeadlineExceeded) {
			return nil, describe(err, "measuring the queue %q", source.Name())
		}
		depths[i] = model.Depth{Source: source, Ready: queue.Messages, Readers: queue.Consumers}
	}
	return depths, nil
}

func (b *Broker) inspect(ctx context.Context, name string) (queue amqp.Queue, err error) {
	err = b.call(ctx, func(channel *amqp.Channel) (err error) {
		queue, err = channel.QueueDeclarePassive(name, true, false, false, false, nil)
		return err
	})
	return queue, err
}

// describe says what was being done, if there is an error.
func describe(err error, format string, args ...any) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", fmt.Sprintf(format, args...), err)
}
