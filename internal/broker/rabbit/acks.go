package rabbit

import (
	"slices"
	"sync"

	"github.com/jmsg-relay/jmsg/internal/waits"
)

// ledger knows which of a channel's deliveries are still to be acknowledged. It holds at most the prefetch.
type ledger struct {
	// marks tells the sender that marked is not empty, and plenty that it holds a batch.
	marks, plenty chan struct{}
	batch         int

	mu sync.Mutex
	// open has, in order, the tags that were handed over and whose acks are not sent, and marked those whose are to be.
	open, marked []uint64
}

// ack is one basic.ack.
type ack struct {
	tag      uint64
	multiple bool
}

func newLedger(prefetch int) *ledger {
	return &ledger{marks: make(chan struct{}, 1), plenty: make(chan struct{}, 1), batch: max(1, prefetch/4)}
}

// add notes a delivery. Every tag of the channel must be noted, in order, up to the last one that is.
func (l *ledger) add(tag uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.open = append(l.open, tag)
}

func (l *ledger) mark(tag uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.marked = append(l.marked, tag)
	l.announce()
}

func (l *ledger) announce() {
	if len(l.marked) > 0 {
		waits.Wake(l.marks)
	}
	if len(l.marked) >= l.batch {
		waits.Wake(l.plenty)
	}
}

// drain appends the acks for what is marked: one for all up to the first tag that is not, and one
// each beyond it. No tag is ever named twice, which would close the channel. If patient, it keeps
// those beyond while they are less than a batch, as the gap before them usually closes in a moment.
func (l *ledger) drain(acks []ack, patient bool) []ack {
	l.mu.Lock()
	defer l.mu.Unlock()
	slices.Sort(l.marked)
	run := 0
	for run < len(l.marked) && run < len(l.open) && l.marked[run] == l.open[run] {
		run++
	}
	if run > 0 {
		acks = append(acks, ack{tag: l.open[run-1], multiple: true})
	}
	l.open = l.open[run:]
	if patient && len(l.marked)-run < l.batch {
		l.marked = slices.Delete(l.marked, 0, run)
		l.announce()
		return acks
	}
	for _, tag := range l.marked[run:] {
		if at, isOpen := slices.BinarySearch(l.open, tag); isOpen {
			// The tags before it are the fewer, as acks come roughly in order.
			copy(l.open[1:], l.open[:at])
			l.open, acks = l.open[1:], append(acks, ack{tag: tag})
		}
	}
	l.marked = l.marked[:0]
	return acks
}

// settled reports whether every delivery that was handed over has been drained.
func (l *ledger) settled() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.open) == 0
}
