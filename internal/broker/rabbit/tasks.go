package rabbit

import (
	"cmp"
	"context"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/jmsg-relay/jmsg/model"
)

// Workers may declare a task queue or the instruction exchange too, so both are as plain as a worker would make them.

// DeclareTaskQueue makes a mission's durable queue, unless it exists.
func (b *Broker) DeclareTaskQueue(ctx context.Context, mission string) error {
	_, err := b.declareQueue(ctx, model.TaskQueuePrefix+mission, nil)
	return err
}

// DeclareInstructionExchange makes the fanout exchange, unless it exists.
func (b *Broker) DeclareInstructionExchange(ctx context.Context) error {
	_, err := b.declareExchange(ctx, model.InstructionExchange, amqp.ExchangeFanout, false)
	return err
}

// ReadyTasks counts the messages in a mission's queue that no worker has in hand. A missing queue has none.
func (b *Broker) ReadyTasks(ctx context.Context, mission string) (int, error) {
	queue, err := b.inspect(ctx, model.TaskQueuePrefix+mission)
	if isMissing(err) {
		return 0, nil
	}
	return queue.Messages, describe(err, "measuring the queue of the mission %q", mission)
}

// DropFirstTask takes the first message from a mission's queue, and puts it back unless it is spent. It reports whether one was dropped.
func (b *Broker) DropFirstTask(ctx context.Context, mission string, isSpent func(body []byte) (bool, error)) (bool, error) {
	var first amqp.Delivery
	var found bool
	err := b.call(ctx, func(channel *amqp.Channel) (err error) {
		first, found, err = channel.Get(model.TaskQueuePrefix+mission, false)
		return err
	})
	if err != nil && !isMissing(err) {
		return false, describe(err, "reading the queue of the mission %q", mission)
	}
	if !found {
		return false, nil
	}
	// Others use the channel meanwhile. If that closes it, the message is back in its place.
	spent, err := isSpent(first.Body)
	spent = spent && err == nil
	return spent, cmp.Or(err, b.call(ctx, func(*amqp.Channel) error {
		if spent {
			_ = first.Ack(false)
		} else {
			_ = first.Reject(true)
		}
		return nil
	}))
}

// WorkerAlive reports whether a worker's queue exists. Only the broker's 404 says that it does not.
func (b *Broker) WorkerAlive(ctx context.Context, queue string) (bool, error) {
	switch _, err := b.inspect(ctx, queue); {
	case err == nil || refusedWith(err, amqp.ResourceLocked): // it is exclusive to the worker's connection
		return true, nil
	case refusedWith(err, amqp.NotFound):
		return false, nil
	default:
		return false, describe(err, "looking for the worker's queue %q", queue)
	}
}
