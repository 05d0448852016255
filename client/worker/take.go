package worker

import (
	"context"
	"errors"
	"fmt"
	"sync"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/jmsg-relay/jmsg/internal/waits"
	"github.com/jmsg-relay/jmsg/model"
)

var errDisconnected = errors.New("the connection or the worker's queue is gone, or the broker has ended the subscription to a task queue")

// offer is a message from a mission's queue.
type offer struct {
	mission string
	amqp.Delivery
}

// takeTasks returns only with an error. While a task runs it has no subscription, so it never
// holds a second task, of another mission or as a copy after the broker's consumer timeout.
func (c *connection) takeTasks(ctx context.Context) error {
	for ctx.Err() == nil && c.alive.Err() == nil {
		next, err := c.nextOffer(ctx)
		if err != nil {
			return fmt.Errorf("taking a task: %w", err)
		}
		if err := c.handle(ctx, next); err != nil {
			return err
		}
	}
	return errDisconnected
}

func (c *connection) nextOffer(ctx context.Context) (offer, error) {
	var next offer
	var found bool
	err := c.guard(func() (err error) {
		if err = c.openTasks(); err == nil {
			next, found, err = c.poll()
		}
		return err
	})
	if err != nil || found {
		return next, err
	}
	return c.await(ctx)
}

// openTasks also replaces a channel on which the broker has cancelled a consumer. The broker
// may keep that one's tag, and close the whole connection when it is used again.
func (c *connection) openTasks() (err error) {
	if c.tasks != nil && !c.tasks.IsClosed() {
		if len(c.cancelled) == 0 {
			return nil
		}
		_ = c.tasks.Close() // it is closed either way
	}
	for _, mission := range c.missions {
		if err := c.declareTaskQueue(model.TaskQueuePrefix + mission); err != nil {
			return err
		}
	}
	if c.tasks, err = c.conn.Channel(); err != nil {
		return err
	}
	// There is room for a notice about each subscription, and about a task that was polled.
	c.cancelled = c.tasks.NotifyCancel(make(chan string, len(c.missions)+1))
	return c.tasks.Qos(1, 0, false)
}

func (c *connection) declareTaskQueue(name string) error {
	return c.orIfMissing(func(channel *amqp.Channel) error {
		_, err := channel.QueueDeclarePassive(name, true, false, false, false, nil)
		return err
	}, func(channel *amqp.Channel) error {
		_, err := channel.QueueDeclare(name, true, false, false, false, nil)
		return err
	})
}

// poll asks each mission in turn for a task that waits already.
func (c *connection) poll() (offer, bool, error) {
	for range c.missions {
		mission := c.missions[c.turn]
		c.turn = (c.turn + 1) % len(c.missions)
		if delivery, found, err := c.tasks.Get(model.TaskQueuePrefix+mission, false); err != nil || found {
			return offer{mission, delivery}, found, err
		}
	}
	return offer{}, false, nil
}

// await subscribes to every mission until one has a task, and gives back any that came with it.
// After an error the caller closes the connection, which gives back all.
func (c *connection) await(ctx context.Context) (first offer, err error) {
	// With prefetch 1, each subscription brings at most one task.
	offers, ended := make(chan offer, len(c.missions)), make(chan struct{}, 1)
	var subscriptions sync.WaitGroup
	if err := c.guard(func() error { return c.subscribe(&subscriptions, offers, ended) }); err != nil {
		return first, err
	}
	select {
	case first = <-offers:
	case <-ended:
		return first, errDisconnected
	case <-c.alive.Done():
		return first, errDisconnected
	case <-ctx.Done():
		return first, ctx.Err()
	}
	return first, c.guard(func() error {
		for _, mission := range c.missions {
			if err := c.tasks.Cancel(mission, false); err != nil {
				return err
			}
		}
		subscriptions.Wait()
		for len(offers) > 0 {
			if err := (<-offers).Reject(true); err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *connection) subscribe(subscriptions *sync.WaitGroup, offers chan<- offer, ended chan<- struct{}) error {
	for _, mission := range c.missions {
		deliveries, err := c.tasks.Consume(model.TaskQueuePrefix+mission, mission, false, false, false, false, nil)
		if err != nil {
			return err
		}
		subscriptions.Add(1)
		c.goroutines.Go(func() {
			defer subscriptions.Done()
			for delivery := range deliveries {
				offers <- offer{mission, delivery}
			}
			waits.Wake(ended)
		})
	}
	return nil
}
