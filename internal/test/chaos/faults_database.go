package main

import (
	"slices"
	"time"
)

func killDatabase(t *trial) error {
	return inTurn(t.hold(0, 0.5), surely(t.database.Kill), t.database.Start)
}

func freezeDatabase(t *trial) error {
	return inTurn(t.database.Freeze, t.hold(3, 10), t.database.Thaw)
}

// longestGap is how long plain messages may stop while the database takes no writes.
const longestGap = 5 * time.Second

func databaseAway(t *trial) error {
	return t.withoutWrites(surely(t.database.Kill), t.database.Start, 2*time.Minute)
}

func databaseReadOnly(length time.Duration) func(*trial) error {
	return func(t *trial) error {
		return t.withoutWrites(t.sql("SET GLOBAL super_read_only = ON"), t.sql("SET GLOBAL read_only = OFF"), length)
	}
}

// withoutWrites kills a node halfway, and compares the other's memory in the second half with that in the first.
func (t *trial) withoutWrites(begin, end func() error, length time.Duration) error {
	const samples = 12
	before, lost := t.ledger.mark(), t.random.IntN(len(t.nodes))
	t.ledger.watch()
	if err := begin(); err != nil {
		return err
	}
	var memory []float64
	for sample := range samples {
		if sample == samples/2 {
			t.expect(t.ledger.mark().refused == before.refused, "%d sends failed", t.ledger.mark().refused-before.refused)
			t.nodes[lost].Kill()
			t.mend = t.nodes[lost].Start
		}
		if err := t.sleep(length / samples); err != nil {
			return err
		}
		var now reading
		if err := t.readNode(t.nodes[1-lost], &now); err != nil {
			return err
		}
		memory = append(memory, now.memory)
	}
	gap, first, second := t.ledger.longestPlainGap(), slices.Max(memory[:samples/2]), slices.Max(memory[samples/2:])
	t.say("without writes: %d sends accepted; plain messages stopped for at most %.1f s; a node had up to %.0f MiB in the first half, and %.0f MiB in the second",
		t.ledger.mark().accepted-before.accepted, gap.Seconds(), first, second)
	t.expect(gap <= longestGap, "no plain message arrived for %.1f s", gap.Seconds())
	// In a short outage the heap is still finding its size.
	t.expect(length < time.Minute || !memoryGauge.grew(first, second), "memory grew from %.0f to %.0f MiB", first, second)
	t.keyedOnce = true
	return end()
}
