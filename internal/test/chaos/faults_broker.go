package main

import (
	"errors"
	"os/exec"
	"slices"
	"strconv"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

// brokerChoice picks the broker that a fault hits.
type brokerChoice func(*trial) (*testrig.Rabbit, error)

func (t *trial) follower() (*testrig.Rabbit, error) {
	leader, err := t.leader()
	return pick(t, slices.DeleteFunc(slices.Clone(t.brokers), func(b *testrig.Rabbit) bool { return b == leader })), err
}

// killBroker times the recovery from the kill, since the other two must carry on alone.
func killBroker(choose brokerChoice) func(*trial) error {
	return func(t *trial) error {
		broker, err := choose(t)
		if err != nil {
			return err
		}
		t.mend = broker.Start
		broker.Kill()
		return nil
	}
}

// freezeBroker may or may not outlast the time after which the others elect a leader, or give the broker up.
func freezeBroker(choose brokerChoice) func(*trial) error {
	return func(t *trial) error {
		broker, err := choose(t)
		if err != nil {
			return err
		}
		t.mend = func() error { return t.awaitCopies(broker) }
		return inTurn(broker.Freeze, t.hold(4, 22), broker.Thaw)
	}
}

func (t *trial) everyBroker(do func(*testrig.Rabbit) error) func() error {
	return func() (err error) {
		for _, broker := range t.brokers {
			err = errors.Join(err, do(broker))
		}
		return err
	}
}

func killAllBrokers(t *trial) error {
	kill := func(broker *testrig.Rabbit) error { return surely(broker.Kill)() }
	// Frozen first, none of them sees another die: it is a power cut.
	return inTurn(t.everyBroker((*testrig.Rabbit).Freeze), t.everyBroker(kill), t.brokers.Start)
}

func freezeAllBrokers(t *trial) error {
	return inTurn(t.everyBroker((*testrig.Rabbit).Freeze), t.hold(6, 8), t.everyBroker((*testrig.Rabbit).Thaw))
}

// wipeBrokers also shows that queues which are declared while the cluster forms get all their copies.
func wipeBrokers(t *trial) error {
	t.mend = t.awaitTopology
	return inTurn(t.quiesce, t.everyBroker((*testrig.Rabbit).Wipe), t.resume, t.awaitSpooling, t.brokers.Start)
}

func memoryAlarm(t *trial) error {
	broker := pick(t, t.brokers)
	alarm := func(raised bool) func() error { return func() error { return broker.SetMemoryAlarm(raised) } }
	return inTurn(alarm(true), t.awaitSpooling, alarm(false))
}

// deleteBinding leaves it to the nodes to bind again. If they do not, the route does not resume.
func deleteBinding(t *trial) error {
	name := pick(t, []*route{routePlain, routeFanOut, routeOrdered}).name
	queue := mainQueue
	if name == routeOrdered.name {
		queue += ".ordered"
	}
	return t.brokers[0].Management.Call("DELETE", "/api/bindings/%2F/e/jmsg/q/"+queue+"/"+name, nil, nil)
}

// unwritableSpool fails every write to a file, in the nodes and the Go client, while their spools are in use.
func unwritableSpool(t *trial) error {
	limit := func(bytes string) func() error {
		return func() (err error) {
			for _, process := range []*testrig.Process{t.goSender(), &t.nodes[0].Process, &t.nodes[1].Process} {
				err = errors.Join(err, run(exec.Command("prlimit", "--pid", strconv.Itoa(process.PID()), "--fsize="+bytes+":")))
			}
			return err
		}
	}
	var spooled int
	return inTurn(
		surely(t.brokerLine.Refuse), t.awaitSpooling, limit("0"),
		t.hold(1, 1), surely(func() { spooled = t.ledger.mark().spooled }), t.hold(1, 1),
		surely(func() {
			t.expect(t.ledger.mark().spooled == spooled, "sends were answered as spooled, though no spool could be written")
		}),
		t.brokerLine.Heal, t.hold(1, 2), limit("unlimited"),
	)
}
