package main

import "fmt"

// tally is what became of the messages between two marks, however late that was.
type tally struct {
	accepted, delivered, lost, repeated, misordered int
	// keyedRepeats are those of repeated that have an idempotency key.
	keyedRepeats int
	// examples describe the first few that were lost or out of order, and firstRepeat the first that came twice.
	examples    []string
	firstRepeat string
}

func (t *tally) add(other tally) {
	t.accepted += other.accepted
	t.delivered += other.delivered
	t.lost += other.lost
	t.repeated += other.repeated
	t.misordered += other.misordered
}

func (t *tally) example(n int, e *entry, what string) {
	const enough = 5
	if len(t.examples) < enough {
		t.examples = append(t.examples, e.describe(n)+" "+what)
	}
}

func (e *entry) describe(n int) string {
	return fmt.Sprintf("message %d (%s, ID %s)", n, e.route.name, e.id)
}

func (t *tally) countRepeats(n int, e *entry) {
	if t.repeated == 0 && e.repeats > 0 {
		t.firstRepeat = e.describe(n)
	}
	t.repeated += e.repeats
	if e.route == routeKeyed {
		t.keyedRepeats += e.repeats
	}
}

func (l *ledger) tally(from, to mark) tally {
	l.mu.Lock()
	defer l.mu.Unlock()
	var t tally
	for n := from.next; n < to.next; n++ {
		e := &l.entries[n]
		t.countRepeats(n, e)
		if e.fate != fateAccepted {
			continue
		}
		t.accepted++
		if e.delivered() {
			t.delivered++
		} else {
			t.lost++
			t.example(n, e, "was accepted and never delivered")
		}
	}
	l.countMisordered(&t, from, to)
	return t
}

// countMisordered finds each receipt that came after one of a later message with the same key,
// also if it is a repeat. A message that was not accepted has no place in the order.
func (l *ledger) countMisordered(t *tally, from, to mark) {
	latest := map[string]int{}
	for _, n := range l.orderedReceipts {
		switch e := &l.entries[n]; {
		case e.fate != fateAccepted:
		case n >= latest[e.orderKey]:
			latest[e.orderKey] = n
		case n >= from.next && n < to.next:
			t.misordered++
			t.example(n, e, fmt.Sprintf("came after message %d of the key %s", latest[e.orderKey], e.orderKey))
		}
	}
}
