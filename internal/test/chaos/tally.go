package main

import "fmt"

// tally is what became of the messages between two marks.
type tally struct {
	accepted, delivered, lost, repeated, misordered int
	// examples describe the first few that were lost or out of order.
	examples []string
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
		t.examples = append(t.examples, fmt.Sprintf("message %d (%s, ID %s) %s", n, e.route.name, e.id, what))
	}
}

func (l *ledger) tally(from, to mark) tally {
	l.mu.Lock()
	defer l.mu.Unlock()
	t := tally{repeated: to.repeated - from.repeated}
	for n := from.next; n < to.next; n++ {
		e := &l.entries[n]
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
