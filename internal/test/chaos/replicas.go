package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

// laggingQueues is Erlang. It gives each quorum queue a harmless command, since an idle queue tries none of its
// copies. Then it lists, with their counters, the copies on the node that runs it that do not write that command
// within a second. The management API shows such a copy as online.
const laggingQueues = `
	Index = fun(Key, Name, Node) -> maps:get(Key, ra:key_metrics({Name, Node}), -1) end,
	Leaders = [amqqueue:get_pid(Q) || Q <- rabbit_amqqueue:list_by_type(rabbit_quorum_queue)],
	[{ok, _, _} = ra:process_command(Leader, rabbit_fifo:make_garbage_collection()) || Leader <- Leaders],
	Applied = [{Name, lists:max([Index(last_applied, Name, Node) || Node <- rabbit_nodes:list_members()])} || {Name, _} <- Leaders],
	timer:sleep(1000),
	[{Name, Highest, ra:key_metrics({Name, node()})} || {Name, Highest} <- Applied, Index(last_written_index, Name, node()) < Highest].`

// awaitCopies keeps the next fault from meeting a queue that has only two working copies. RabbitMQ 4.2.5 can
// leave a thawed node's copy stuck. That needs a restart, which the ledger counts apart.
func (t *trial) awaitCopies(broker *testrig.Rabbit) error {
	inStep := func() error {
		lagging, err := broker.Ctl("eval", laggingQueues)
		if lagging = strings.TrimSpace(lagging); err == nil && lagging != "[]" {
			err = fmt.Errorf("the copies of %s on %s do not follow their leaders", lagging, broker.Name)
		}
		if err != nil {
			_ = t.sleep(time.Second) // the command is costly; await sees an interrupt too
		}
		return err
	}
	stuck := t.await("the broker's copies", inStep)
	if stuck == nil || t.ctx.Err() != nil {
		return stuck
	}
	t.brokerFaults = append(t.brokerFaults, fmt.Sprintf("RabbitMQ needed a restart: %v", stuck))
	t.say("RabbitMQ needs a restart: %v", stuck)
	return inTurn(surely(broker.Kill), broker.Start, func() error { return t.await("the broker's copies", inStep) })
}
