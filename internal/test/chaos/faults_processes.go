package main

import (
	"errors"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

func killNode(t *trial) error {
	node := pick(t, t.nodes)
	t.mend = node.Start
	return inTurn(t.hold(0, 1), surely(node.Kill))
}

// killBusyNode first keeps the nodes from recording, so that the one dies with all it can hold.
func killBusyNode(t *trial) error {
	node := pick(t, t.nodes)
	t.mend = node.Start
	return inTurn(surely(t.databaseLine.Stall), t.hold(2, 3), surely(node.Kill), surely(t.databaseLine.Cut), t.databaseLine.Heal)
}

// freezeNode lasts until the other node has taken over everything. Then the frozen one wakes with stale work.
func freezeNode(t *trial) error {
	node := pick(t, t.nodes)
	t.mend = func() error { return inTurn(node.Thaw, t.hold(2, 2)) }
	// The hold lets the broker give it messages, whose delivery is what is timed.
	return inTurn(node.Freeze, t.hold(0.5, 0.5))
}

func freezeNodeBriefly(t *trial) error {
	node := pick(t, t.nodes)
	return inTurn(node.Freeze, t.hold(1, 2.5), node.Thaw)
}

// rollingRestart has some requests open for longer than the fast path waits.
func rollingRestart(t *trial) error {
	return t.withMood(dawdle, t.hold(1, 2), t.nodes[0].Restart, t.nodes[1].Restart)
}

// killNodeOverOneMessage passes the 20 redeliveries at which a quorum queue drops a message by default.
// A lock on the history keeps the message from being recorded, and so from being acknowledged.
func killNodeOverOneMessage(t *trial) error {
	const kills = 25
	victim, other := t.nodes[0], t.nodes[1]
	if err := inTurn(t.quiesce, other.Stop); err != nil {
		return err
	}
	lock, err := t.db.Conn(t.ctx)
	if err != nil {
		return err
	}
	defer lock.Close() // which unlocks
	if _, err := lock.ExecContext(t.ctx, "LOCK TABLES jmsg_messages READ"); err != nil {
		return err
	}
	if err := t.sendLone(); err != nil {
		return err
	}
	for range kills {
		// The queue is counted while nobody reads it, which shows that the message is still there.
		if err := inTurn(t.awaitLone(0, 1), surely(victim.Kill), t.awaitLone(1, 0), victim.Launch); err != nil {
			return err
		}
	}
	return inTurn(lock.Close, other.Start, victim.WaitReady, t.resume)
}

func (t *trial) sendLone() error {
	n := t.ledger.open(routeLone, routeLone.name)
	o := order{N: n, Name: routeLone.name, IdempotencyKey: fmt.Sprint(n), OrderKey: routeLone.name}
	sent := restAPI(t.apiURL).sendOne(t.ctx, o)
	if !sent.Accepted {
		t.ledger.refuse(n, false)
		return errors.New("the lone message was not accepted")
	}
	t.ledger.accept(n, sent.ID, sent.Spooled)
	return nil
}

// awaitLone is a step that waits until the lone queue has so many messages ready, and so many readers.
func (t *trial) awaitLone(ready, readers int) func() error {
	return func() error {
		conn, err := amqp.Dial(t.brokers[0].URL())
		if err != nil {
			return err
		}
		defer conn.CloseDeadline(time.Now().Add(5 * time.Second)) //nolint:errcheck // nothing was written
		channel, err := conn.Channel()
		if err != nil {
			return err
		}
		return t.await("the lone message", func() error {
			queue, err := channel.QueueDeclarePassive(loneQueue, true, false, false, false, nil)
			if err == nil && (queue.Messages != ready || queue.Consumers != readers) {
				return fmt.Errorf("%s has %d messages and %d readers, not %d and %d", loneQueue, queue.Messages, queue.Consumers, ready, readers)
			}
			return err
		})
	}
}

// quiesce stops the load, and waits until the queues are empty.
func (t *trial) quiesce() error {
	t.paused.Store(true)
	_, err := t.settle()
	if err != nil {
		return err
	}
	return t.hold(1, 1)() // for the last acks
}

func (t *trial) resume() error {
	t.paused.Store(false)
	return nil
}

func killSender(t *trial) error {
	sender := pick(t, t.senders)
	return inTurn(t.hold(0, 0.5), surely(sender.Kill), sender.Start)
}

// killSpoolingSender kills the Go client once while it fills its spool, and once while it empties it.
func killSpoolingSender(t *trial) error {
	sender := t.goSender()
	return inTurn(
		surely(t.brokerLine.Refuse), t.awaitSpooling, t.hold(0.5, 1.5), surely(sender.Kill),
		t.brokerLine.Heal, sender.Start, t.hold(0.05, 0.3), surely(sender.Kill), sender.Start,
	)
}

// awaitSpooling waits until senders have been told that messages are in a spool.
func (t *trial) awaitSpooling() error {
	before := t.ledger.mark().spooled
	return t.await("messages to be spooled", func() error {
		if t.ledger.mark().spooled == before {
			return errors.New("none is")
		}
		return nil
	})
}

func freezeSender(t *trial) error {
	sender := pick(t, t.senders)
	return inTurn(t.hold(0, 0.5), sender.Freeze, t.hold(1, 2), sender.Thaw)
}

func killWorker(t *trial) error {
	worker := pick(t, t.workers)
	return inTurn(t.hold(0, 0.5), surely(worker.Kill), worker.Start)
}
