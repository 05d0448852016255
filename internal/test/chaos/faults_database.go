package main

import "slices"

func killDatabase(t *trial) error {
	return inTurn(t.hold(0, 0.5), surely(t.database.Kill), t.database.Start)
}

func freezeDatabase(t *trial) error {
	return inTurn(t.database.Freeze, t.hold(3, 10), t.database.Thaw)
}

// databaseAway compares the nodes' memory in the second minute with that in the first.
func databaseAway(t *trial) error {
	const samples, secondsApart = 12, 10
	before := t.ledger.mark()
	t.database.Kill()
	var memory []float64
	for range samples {
		if err := t.hold(secondsApart, secondsApart)(); err != nil {
			return err
		}
		now, err := t.readNodes()
		if err != nil {
			return err
		}
		memory = append(memory, now.memory)
	}
	after := t.ledger.mark()
	first, second := slices.Max(memory[:samples/2]), slices.Max(memory[samples/2:])
	t.say("without MySQL: %d sends accepted, %d failed; the nodes had up to %.0f MiB in the first minute, and %.0f MiB in the second",
		after.accepted-before.accepted, after.refused-before.refused, first, second)
	t.expect(after.refused == before.refused && after.accepted > before.accepted, "%d sends failed", after.refused-before.refused)
	t.expect(!memoryGauge.grew(first, second), "memory grew from %.0f to %.0f MiB", first, second)
	return t.database.Start()
}
