package recorder

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestALightQueueGetsMoreThanAHeavyOneLeavesOver(t *testing.T) {
	const light = 2000
	var p pending[int]
	for range 40 {
		p.add(Entry[int]{Queue: "heavy", weight: (maxBatchWeight - 2*light) / 10})
	}
	for range 20 {
		p.add(Entry[int]{Queue: "light", weight: light})
	}
	taken := map[string]int{}
	for _, e := range slices.Concat(p.takeBatch(), p.takeBatch()) {
		taken[e.Queue]++
	}
	assert.Equal(t, map[string]int{"heavy": 19, "light": 20}, taken)
}
