package main

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTallyIsCompleteOnlyWithEveryDelivery(t *testing.T) {
	tally := new(sink).expect(2, 2)
	for range 2 {
		tally.add("0", newBody(0))
		tally.add("0", newBody(1))
		tally.add("1", newBody(0))
	}
	select {
	case <-tally.last:
		t.Fatal("repeats stood in for a missing delivery")
	default:
	}
	tally.add("1", newBody(1))
	r, err := tally.finish(meter{})
	require.NoError(t, err)
	require.EqualValues(t, 3, r[repeats])
}

func TestTallyRefusesWhatWasNotSent(t *testing.T) {
	for name, body := range map[string][]byte{"cut short": newBody(0)[:100], "unknown number": newBody(1)} {
		tally := new(sink).expect(1, 1)
		tally.add("0", body)
		tally.add("0", newBody(0))
		require.Error(t, tally.await(tally.last), name)
	}
}
