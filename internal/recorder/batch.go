package recorder

import (
	"slices"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// A weight is the bytes of body that would take the store as long to write.
const (
	messageWeight = 300
	rowWeight     = 1000
	// maxBatchWeight is well within what one statement may hold, and takes the store about a tenth of a second.
	maxBatchWeight = 2 << 20
	// maxPendingWeight is how much of one queue may wait before AwaitRoom does.
	maxPendingWeight = 2 * maxBatchWeight
)

// Entry is a message to record, or else a change to a backlog row.
type Entry[T any] struct {
	Owner  T
	Record *model.Record
	Change *model.Change
	// Queue names the entries that wait for each other, and share one turn.
	Queue string
	// Order, unless it is zero, stands for an order key. An entry is never written before an earlier one of its key.
	Order model.ID
	// Returned is closed once the broker has taken the message back, to give it out again.
	Returned <-chan struct{}
	// MayLinger says that no attempt waits for the entry, and no queue for its place in the prefetch.
	MayLinger bool
	// FollowsJournal marks a change to a row that went to the journal. In the store it could come before its row.
	FollowsJournal bool

	weight  int
	addedAt time.Time
	// refusedAt is when the store first refused it.
	refusedAt time.Time
}

func (e *Entry[T]) weigh() int {
	if e.Record == nil {
		return rowWeight + len(e.Change.Delivery.Attempts)*model.MaxKeptResponseBytes
	}
	weight := len(e.Record.Message.Body) + (1+len(e.Record.Message.Meta)+len(e.Record.Tags))*messageWeight
	for i := range e.Record.Deliveries {
		d := &e.Record.Deliveries[i]
		if weight += len(d.URL); d.State == model.StateDelivered {
			weight += messageWeight
		} else {
			weight += rowWeight
		}
	}
	return weight
}

func owners[T any](entries []Entry[T]) []T {
	all := make([]T, len(entries))
	for i := range entries {
		all[i] = entries[i].Owner
	}
	return all
}

// assemble starts the records' leases anew, or one that waited long would be written as lapsed.
func assemble[T any](entries []Entry[T], leasedUntil time.Time) (batch model.Batch) {
	for _, e := range entries {
		if e.Record == nil {
			batch.Changes = append(batch.Changes, *e.Change)
			continue
		}
		for i := range e.Record.Deliveries {
			if d := &e.Record.Deliveries[i]; d.Lease != 0 {
				d.DueAt = leasedUntil
			}
		}
		batch.Records = append(batch.Records, e.Record)
	}
	return batch
}

// pending is what waits to be written, by queue.
type pending[T any] struct {
	entries map[string][]Entry[T]
	count   int
	// turns has the queues with entries, the next to be served first.
	turns []string
	// weights include the batch that is being written.
	weights map[string]int
}

func (p *pending[T]) add(e Entry[T]) {
	if p.entries == nil {
		p.entries, p.weights = map[string][]Entry[T]{}, map[string]int{}
	}
	waiting := p.entries[e.Queue]
	if len(waiting) == 0 {
		p.turns = append(p.turns, e.Queue)
	}
	p.entries[e.Queue] = append(waiting, e)
	p.weights[e.Queue] += e.weight
	p.count++
}

func (p *pending[T]) full() bool { return p.count >= model.RoundBatches[0] }

// mayLinger reports whether there are entries, and all may wait for more.
func (p *pending[T]) mayLinger() bool {
	for queue, entries := range p.entries {
		if p.weights[queue] >= maxBatchWeight || slices.ContainsFunc(entries, func(e Entry[T]) bool { return !e.MayLinger }) {
			return false
		}
	}
	return p.count > 0 && !p.full()
}

// takeBatch serves the queues in turn until the batch is full. So a queue waits for at most one batch of each other.
func (p *pending[T]) takeBatch() []Entry[T] {
	batch, weight := make([]Entry[T], 0, roundDown(p.count)), 0
	for len(batch) < cap(batch) {
		queue := p.turns[0]
		waiting, taken := p.entries[queue], 0
		for taken < len(waiting) && len(batch) < cap(batch) && (len(batch) == 0 || weight+waiting[taken].weight <= maxBatchWeight) {
			batch, weight = append(batch, waiting[taken]), weight+waiting[taken].weight
			taken++
		}
		if p.count -= taken; taken < len(waiting) && taken < len(batch) {
			// It got only what another left over, so it keeps its turn. Otherwise it might never get more.
			p.entries[queue] = slices.Delete(waiting, 0, taken)
			break
		}
		p.turns = slices.Delete(p.turns, 0, 1)
		if taken < len(waiting) {
			p.entries[queue], p.turns = slices.Delete(waiting, 0, taken), append(p.turns, queue)
		} else {
			delete(p.entries, queue)
		}
	}
	return batch
}

func (p *pending[T]) finish(batch []Entry[T]) {
	for _, e := range batch {
		if p.weights[e.Queue] -= e.weight; p.weights[e.Queue] == 0 {
			delete(p.weights, e.Queue)
		}
	}
}

func roundDown(entries int) int {
	for _, round := range model.RoundBatches {
		if entries >= round {
			return round
		}
	}
	return entries
}
