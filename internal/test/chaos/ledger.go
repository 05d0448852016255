package main

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// fate is what a message's sender was told.
type fate uint8

const (
	fateOpen fate = iota
	fateAccepted
	// fateRefused includes a send whose answer never came. Such a message may arrive, and need not.
	fateRefused
)

// entry is one message. Its number is its index in the ledger.
type entry struct {
	route    *route
	orderKey string
	id       model.ID
	fate     fate
	// received has a bit for each of the route's consumers.
	received uint8
	repeats  int
}

func (e *entry) delivered() bool { return e.received == 1<<len(e.route.consumers)-1 }

func (e *entry) settled() bool {
	return e.fate == fateRefused || e.fate == fateAccepted && e.delivered()
}

// counters only rise, so a fault's share is a difference.
type counters struct {
	accepted, spooled int
	// refused counts sends of messages. Tasks are left out, since submitting one needs the database.
	refused int
}

// ledger knows every message from before it is sent, and every receipt. It lives in the
// campaign's own process, which no fault touches.
type ledger struct {
	mu       sync.Mutex
	entries  []entry
	counters counters
	// settledBelow is where a search for unsettled entries starts.
	settledBelow int
	// orderedReceipts are the numbers of messages with an order key, as they came, repeats included.
	orderedReceipts []int
	// resumed has the time of each route's first new receipt since watch.
	resumed map[*route]time.Time
	// plainAt is the time of the latest new receipt of the plain route, and plainGap the longest between two since watch.
	plainAt  time.Time
	plainGap time.Duration
	flaws    []string
}

func newLedger() *ledger { return &ledger{resumed: map[*route]time.Time{}} }

// open adds a message that is about to be sent, and returns its number.
func (l *ledger) open(r *route, orderKey string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries = append(l.entries, entry{route: r, orderKey: orderKey})
	return len(l.entries) - 1
}

func (l *ledger) accept(n int, id model.ID, spooled bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries[n].fate = fateAccepted
	l.identify(n, id)
	l.counters.accepted++
	if spooled {
		l.counters.spooled++
	}
}

// refuse notes a send that failed. A message that is to be sent again stays open.
func (l *ledger) refuse(n int, again bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !again {
		l.entries[n].fate = fateRefused
	}
	if l.entries[n].route != routeTask {
		l.counters.refused++
	}
}

// receive notes that a consumer has taken message n.
func (l *ledger) receive(n int, consumer string, id model.ID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if n < 0 || n >= len(l.entries) || !slices.Contains(l.entries[n].route.consumers, consumer) {
		l.flaws = append(l.flaws, fmt.Sprintf("%s got message %d, which was never sent to it", consumer, n))
		return
	}
	e := &l.entries[n]
	l.identify(n, id)
	if e.orderKey != "" {
		l.orderedReceipts = append(l.orderedReceipts, n)
	}
	bit := uint8(1) << slices.Index(e.route.consumers, consumer)
	if e.received&bit != 0 {
		e.repeats++
		return
	}
	e.received |= bit
	now := time.Now()
	if _, seen := l.resumed[e.route]; !seen {
		l.resumed[e.route] = now
	}
	if e.route == routePlain {
		l.plainAt, l.plainGap = now, max(l.plainGap, now.Sub(l.plainAt))
	}
}

// longestPlainGap is the longest time since watch in which no new plain message arrived.
func (l *ledger) longestPlainGap() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	return max(l.plainGap, time.Since(l.plainAt))
}

// acceptedIDs lists the messages between two marks that the history must have.
func (l *ledger) acceptedIDs(from, to mark) (ids []model.ID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range l.entries[from.next:to.next] {
		if e.fate == fateAccepted && e.route != routeTask {
			ids = append(ids, e.id)
		}
	}
	return ids
}

// identify holds the sender's receipt and every delivery to one ID. A task has none.
func (l *ledger) identify(n int, id model.ID) {
	switch e := &l.entries[n]; {
	case e.route == routeTask:
	case e.id.IsZero() && !id.IsZero():
		e.id = id
	case e.id != id || id.IsZero():
		l.flaws = append(l.flaws, fmt.Sprintf("message %d has the IDs %s and %s", n, e.id, id))
	}
}

func (l *ledger) flaw(format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.flaws = append(l.flaws, fmt.Sprintf(format, args...))
}

// takeFlaws returns what was wrong with receipts since the last call.
func (l *ledger) takeFlaws() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	flaws := l.flaws
	l.flaws = nil
	return flaws
}

// mark is a moment in a ledger.
type mark struct {
	at time.Time
	// next is the number of the first message after it.
	next int
	counters
}

func (l *ledger) mark() mark {
	l.mu.Lock()
	defer l.mu.Unlock()
	return mark{at: time.Now(), next: len(l.entries), counters: l.counters}
}

// unsettled counts the messages before m that still lack an answer or a receipt, and names the oldest's route.
func (l *ledger) unsettled(m mark) (count int, oldest string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for n := l.settledBelow; n < m.next; n++ {
		if !l.entries[n].settled() {
			count++
		} else if count == 0 {
			l.settledBelow = n + 1
		}
	}
	if count > 0 {
		oldest = l.entries[l.settledBelow].route.name
	}
	return count, oldest
}

// watch starts to look for each route's next delivery.
func (l *ledger) watch() {
	l.mu.Lock()
	defer l.mu.Unlock()
	clear(l.resumed)
	l.plainAt, l.plainGap = time.Now(), 0
}

// resumedAt says when the last of the routes had its first delivery since watch, or which has had none.
func (l *ledger) resumedAt(routes []*route) (last time.Time, slowest *route, all bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, r := range routes {
		at, seen := l.resumed[r]
		if !seen {
			return time.Time{}, r, false
		}
		if at.After(last) {
			last, slowest = at, r
		}
	}
	return last, slowest, true
}
