package main

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTargetsAreJudgedByMedians(t *testing.T) {
	all := results{
		fullDrain: {{rate: 900}, {rate: 500}, {rate: 100}},
		bareLoop:  {{rate: 1000}, {rate: 10}, {rate: 2000}},
	}
	for least, want := range map[float64]string{0.5: "met", 0.51: "MISSED"} {
		comparison, verdict := target{"", fullDrain, bareLoop, rate, ratioAtLeast(least)}.judge(all)
		require.Equal(t, "0.50", comparison)
		require.Equal(t, want, verdict)
	}
	_, verdict := target{"", fullDrain, nil, memory, under(100)}.judge(all)
	require.Equal(t, "not measured", verdict)
}
