package model

import (
	"math"
	"slices"
	"strings"
)

// The defaults and limits of a queue.
const (
	DefaultQOS           = 256
	MaxQOS               = 2000
	DefaultParallelCount = 16
)

// Queue is what a row of QueueSetting means.
type Queue struct {
	// ID is 0 for a queue without a row.
	ID   int64
	Name string
	QOS  int
	// ParallelCount is at most QOS. It is 0 for a queue that is held, as is one with an invalid row.
	ParallelCount int
	// Nodes is empty if all serve the queue.
	Nodes []string
}

// Held reports whether messages stay in the broker, and the backlog waits.
func (q Queue) Held() bool { return q.ParallelCount == 0 }

// ServedBy reports whether the node is one of those that read the queue.
func (q Queue) ServedBy(node string) bool {
	return len(q.Nodes) == 0 || slices.ContainsFunc(q.Nodes, func(name string) bool { return NameKey(name) == NameKey(node) })
}

func (c *Config) addQueue(row QueueRow) {
	check := c.check(TableQueues, row.ID)
	name := Trim(row.QueueName)
	if !check.ok("QueueName", checkQueueName(name)) {
		return
	}
	if first, repeated := c.queues[NameKey(name)]; repeated {
		check.failf("QueueName", "%q repeats row %d, which counts", name, first.ID)
		return
	}
	queue := Queue{ID: row.ID, Name: name, Nodes: splitList(row.Nodes)}
	queue.QOS = int(number(check, "QOS", row.QOS, DefaultQOS, 0, math.MaxInt32))
	if queue.QOS == 0 || queue.QOS > MaxQOS {
		queue.QOS = MaxQOS
	}
	queue.ParallelCount = min(queue.QOS, int(number(check, "ParallelCount", row.ParallelCount, DefaultParallelCount, 0, math.MaxInt32)))
	if check.failed {
		queue.ParallelCount = 0
	}
	c.queues[NameKey(name)] = queue
}

// splitList splits at commas, and at the semicolons and line breaks that people type in their place.
func splitList(cell string) []string {
	var items []string
	for item := range strings.FieldsFuncSeq(cell, func(r rune) bool { return strings.ContainsRune(",;\n", r) }) {
		if item = Trim(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}
