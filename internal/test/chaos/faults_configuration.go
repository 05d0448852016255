package main

import (
	"fmt"
	"slices"
)

// sql is a step that changes the tables, as an operator would.
func (t *trial) sql(statement string, args ...any) func() error {
	return func() error {
		_, err := t.db.Exec(statement, args...)
		return err
	}
}

// changeSettings makes a change, lets the nodes read it, and takes it back.
func changeSettings(t *trial) error {
	change := pick(t, [][2]string{
		{"UPDATE QueueSetting SET QOS = 32, ParallelCount = 4", fmt.Sprintf("UPDATE QueueSetting SET QOS = %d, ParallelCount = NULL", prefetch)},
		{"UPDATE QueueSetting SET ParallelCount = 0", "UPDATE QueueSetting SET ParallelCount = NULL"},
		{"UPDATE QueueSetting SET Nodes = 'jmsg1'", "UPDATE QueueSetting SET Nodes = NULL"},
		{"UPDATE QueueSetting SET Nodes = 'jmsg2'", "UPDATE QueueSetting SET Nodes = NULL"},
		{"UPDATE MessageConsumersConfig SET Paused = 1", "UPDATE MessageConsumersConfig SET Paused = NULL"},
		{"UPDATE MessageConsumersConfig SET RateLimit = 20", "UPDATE MessageConsumersConfig SET RateLimit = NULL"},
		{"UPDATE MessageConsumersConfig SET URL = CONCAT(URL, '?new') WHERE MessageName <> 'ordered'", "UPDATE MessageConsumersConfig SET URL = REPLACE(URL, '?new', '')"},
	})
	return inTurn(t.sql(change[0]), t.hold(2, 3), t.sql(change[1]))
}

// moveName takes the unordered name to the other of two queues.
func moveName(t *trial) error {
	var priority string
	if err := t.db.QueryRow("SELECT IF(Priority = 'main', 'side', 'main') FROM MessageConfig WHERE MessageName = ?", routeMoved.name).Scan(&priority); err != nil {
		return err
	}
	return t.moveTo(priority, 0)
}

// moveTo waits until a broker has the name bound to the new queue alone.
func (t *trial) moveTo(priority string, witness int) error {
	type binding struct {
		Key   string `json:"routing_key"`
		Queue string `json:"destination"`
	}
	moved := func() error {
		var all []binding
		err := t.brokers[witness].Management.Call("GET", "/api/exchanges/%2F/jmsg/bindings/source", nil, &all)
		own := slices.DeleteFunc(all, func(b binding) bool { return b.Key != routeMoved.name })
		if err == nil && (len(own) != 1 || own[0].Queue != exchange+"."+priority) {
			return fmt.Errorf("its bindings are %v", own)
		}
		return err
	}
	return inTurn(
		t.sql("UPDATE MessageConfig SET Priority = ? WHERE MessageName = ?", priority, routeMoved.name),
		func() error { return t.await("the name to move", moved) },
	)
}

// newQueueWithBrokerDown shows that a queue which is declared without a broker has a copy there afterwards.
func newQueueWithBrokerDown(t *trial) error {
	priority, down := fmt.Sprint("new", t.from.next), t.random.IntN(brokerCount)
	t.mend = func() error {
		return inTurn(t.brokers[down].Start, func() error {
			return t.await("the third copy", func() error { return t.replicated(exchange + "." + priority) })
		})
	}
	t.brokers[down].Kill()
	return t.moveTo(priority, (down+1)%brokerCount)
}
