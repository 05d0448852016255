package worker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/jmsg-relay/jmsg/internal/publish"
	"github.com/jmsg-relay/jmsg/internal/waits"
	"github.com/jmsg-relay/jmsg/model"
)

// rebindEvery bounds how long two losses go unnoticed, of which the broker tells nobody: that of the
// broadcasts' exchange, and that of the worker's queue, which a broker node may delete as it boots.
const rebindEvery = 10 * time.Second

// connection is one life of a worker, which to the nodes lasts as long as its queue.
type connection struct {
	session
	conn       *publish.Conn
	goroutines sync.WaitGroup

	// tasks is apart from the instructions' channel, because the broker's consumer timeout closes it.
	// From RabbitMQ 4.3 that may cancel the consumer instead, of which cancelled tells.
	tasks     *amqp.Channel
	cancelled chan string
	// turn is the mission that is asked first for the next task.
	turn int
}

func (w *worker) connect(ctx context.Context) (*connection, error) {
	conn, err := w.dialer.Dial(ctx)
	if err != nil {
		return nil, err
	}
	c := &connection{session: session{worker: w, queue: model.WorkerQueuePrefix + strings.ToLower(rand.Text())}, conn: conn}
	var instructions <-chan amqp.Delivery
	err = c.guard(func() (err error) {
		if instructions, err = c.openQueue(); err != nil {
			return err
		}
		return c.bindToBroadcasts()
	})
	if err != nil {
		c.close()
		return nil, fmt.Errorf("declaring the worker's queue: %w", err)
	}
	alive, die := context.WithCancel(context.WithoutCancel(ctx))
	c.alive = alive
	c.goroutines.Go(func() {
		defer die()
		for delivery := range instructions {
			c.instruct(delivery.Body)
		}
	})
	c.goroutines.Go(func() {
		defer die()
		c.keepBound()
	})
	return c, nil
}

func (c *connection) close() {
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	c.conn.Shut(ctx)
	c.goroutines.Wait()
}

// guard cuts the connection if the broker does not answer the calls.
func (c *connection) guard(calls func() error) error {
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	return c.conn.Guard(ctx, calls)
}

func (c *connection) openQueue() (<-chan amqp.Delivery, error) {
	channel, err := c.conn.Channel()
	if err != nil {
		return nil, err
	}
	if _, err := channel.QueueDeclare(c.queue, false, false, true, false, nil); err != nil {
		return nil, err
	}
	return channel.Consume(c.queue, "", true, true, false, false, nil)
}

func (c *connection) bindToBroadcasts() error {
	bind := func(channel *amqp.Channel) error {
		return channel.QueueBind(c.queue, "", model.InstructionExchange, false, nil)
	}
	return c.orIfMissing(bind, func(channel *amqp.Channel) error {
		if err := channel.ExchangeDeclare(model.InstructionExchange, amqp.ExchangeFanout, false, false, false, false, nil); err != nil {
			return err
		}
		return bind(channel)
	})
}

// keepBound returns when the worker's queue is gone.
func (c *connection) keepBound() {
	for waits.Pause(c.alive, rebindEvery) {
		// Not guarded: a broker that is slow to answer is no reason to drop the task.
		switch err := c.bindToBroadcasts(); {
		case isMissing(err) && isMissing(c.lookFor(c.queue)):
			return
		case err != nil && !c.conn.IsClosed():
			c.Logger.Warn("the worker may miss broadcasts", "error", err)
		}
	}
}

func (c *connection) lookFor(queue string) error {
	return c.onOwnChannel(func(channel *amqp.Channel) error {
		_, err := channel.QueueDeclarePassive(queue, false, false, true, false, nil)
		return err
	})
}

func isMissing(err error) bool {
	refusal, ok := errors.AsType[*amqp.Error](err)
	return ok && refusal.Code == amqp.NotFound
}

// orIfMissing declares only after a 404, so that what exists is used as it is.
func (c *connection) orIfMissing(try, declare func(*amqp.Channel) error) error {
	err := c.onOwnChannel(try)
	if isMissing(err) {
		return c.onOwnChannel(declare)
	}
	return err
}

// onOwnChannel is for calls that the broker may refuse, which closes their channel.
func (c *connection) onOwnChannel(calls func(*amqp.Channel) error) error {
	channel, err := c.conn.Channel()
	if err != nil {
		return err
	}
	if err := calls(channel); err != nil {
		return err
	}
	return channel.Close()
}
