package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRoundsAddUpForEachVersionAndAFailedOneStays(t *testing.T) {
	path := filepath.Join(t.TempDir(), "ledger.jsonl")
	for _, r := range []round{
		{Code: "aaa", Size: "round", Seed: 1, counts: counts{Faults: 50, Accepted: 1000, Repeated: 3}, BrokerFaults: []string{"a copy stuck"}},
		{Code: "bbb", Size: "round", Seed: 2, counts: counts{Faults: 1, Accepted: 10}},
		{Code: "aaa", Size: "round", Seed: 3, counts: counts{Faults: 7, Accepted: 200, Lost: 2, Misordered: 1}, Causes: []string{"2 lost", "too slow"}},
	} {
		require.NoError(t, appendRound(path, r))
	}
	rounds, err := readRounds(path)
	require.NoError(t, err)
	var table strings.Builder
	writeTotals(&table, rounds)
	assert.Contains(t, table.String(), "| aaa | 2 | 1 | 1 | 57 | 1200 | 2 | 3 | 1 |\n| bbb | 1 | 0 | 0 | 1 | 10 | 0 | 0 | 0 |\n")
	assert.Contains(t, table.String(), "aaa, round, seed 3: 2 lost\n")
	assert.Contains(t, table.String(), "aaa, round, seed 1: a copy stuck\n")
}

func TestADamagedLedgerIsRefusedAndAMissingOneIsEmpty(t *testing.T) {
	path := filepath.Join(t.TempDir(), "ledger.jsonl")
	rounds, err := readRounds(path)
	require.NoError(t, err)
	assert.Empty(t, rounds)
	require.NoError(t, os.WriteFile(path, []byte("{\"code\":\"aaa\"}\r\n\n{\"code\":"), 0o600))
	_, err = readRounds(path)
	assert.ErrorContains(t, err, "round 2 of")
}

func TestARoundHasHalfTheFaultsOfAFullRun(t *testing.T) {
	for seed := range uint64(5) {
		p, err := newPlan(options{size: "round", seed: seed})
		require.NoError(t, err)
		full, err := newPlan(options{size: "full", seed: seed})
		require.NoError(t, err)
		assert.Len(t, p.faults, len(full.faults)/2)
	}
}

func TestARoundAtAChosenRateKeepsItsFaultsAndEndsWithThem(t *testing.T) {
	usual, err := newPlan(options{size: "round", seed: 1})
	require.NoError(t, err)
	assert.Equal(t, 500_000, usual.messages)
	slower, err := newPlan(options{size: "round", seed: 1, rate: 400})
	require.NoError(t, err)
	assert.Equal(t, plan{rate: 400, faults: usual.faults}, slower)
}
