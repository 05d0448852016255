package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// round is one run of the campaign, as a line of the ledger's file.
type round struct {
	Code    string    `json:"code"`
	Size    string    `json:"size"`
	Seed    uint64    `json:"seed"`
	Began   time.Time `json:"began"`
	Seconds int       `json:"seconds"`
	counts
	// Causes say why the round failed. BrokerFaults are the broker's own, and fail no round.
	Causes       []string `json:"causes,omitempty"`
	BrokerFaults []string `json:"brokerFaults,omitempty"`
}

type counts struct {
	Faults     int `json:"faults"`
	Accepted   int `json:"accepted"`
	Lost       int `json:"lost"`
	Repeated   int `json:"repeated"`
	Misordered int `json:"outOfOrder"`
}

func (c *counts) add(other counts) {
	c.Faults += other.Faults
	c.Accepted += other.Accepted
	c.Lost += other.Lost
	c.Repeated += other.Repeated
	c.Misordered += other.Misordered
}

// codeVersion is the last commit that changed the product, which is all but the manual and the tests.
func codeVersion() (string, error) {
	paths := []string{"--", ":/", ":/!docs", ":/!README.md", ":/!.ci", ":/!Makefile", ":/!internal/test", ":/!*_test.go"}
	commit, err := exec.Command("git", append([]string{"log", "-1", "--format=%h"}, paths...)...).Output()
	if err != nil {
		return "", fmt.Errorf("the ledger names the code by its commit, and git log failed: %w", err)
	}
	changes, err := exec.Command("git", append([]string{"status", "--porcelain"}, paths...)...).Output()
	if len(changes) > 0 {
		return strings.TrimSpace(string(commit)) + "-dirty", err
	}
	return strings.TrimSpace(string(commit)), err
}

func readRounds(path string) (rounds []round, err error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for decoder := json.NewDecoder(bytes.NewReader(content)); err == nil && decoder.More(); {
		rounds = append(rounds, round{})
		if err = decoder.Decode(&rounds[len(rounds)-1]); err != nil {
			err = fmt.Errorf("round %d of %s is damaged: %w", len(rounds), path, err)
		}
	}
	return rounds, err
}

func appendRound(path string, r round) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(r), file.Sync(), file.Close())
}

// totals add up the rounds of one version of the code, whether they passed or not.
type totals struct {
	counts
	rounds, failed, brokerFaults int
}

func totalsOf(rounds []round, code string) (t totals) {
	for _, r := range rounds {
		if r.Code == code {
			t.add(r.counts)
			t.rounds, t.failed, t.brokerFaults = t.rounds+1, t.failed+min(1, len(r.Causes)), t.brokerFaults+len(r.BrokerFaults)
		}
	}
	return t
}

// writeTotals writes a table in Markdown, and then what went wrong in each round.
func writeTotals(w io.Writer, rounds []round) {
	_, _ = io.WriteString(w, "| Code | Rounds | Failed | Broker's own faults | Faults | Accepted | Lost | Repeated | Out of order |\n"+
		"|---|---:|---:|---:|---:|---:|---:|---:|---:|\n")
	var codes []string
	for _, r := range rounds {
		if !slices.Contains(codes, r.Code) {
			codes = append(codes, r.Code)
			t := totalsOf(rounds, r.Code)
			_, _ = fmt.Fprintf(w, "| %s | %d | %d | %d | %d | %d | %d | %d | %d |\n",
				r.Code, t.rounds, t.failed, t.brokerFaults, t.Faults, t.Accepted, t.Lost, t.Repeated, t.Misordered)
		}
	}
	for _, r := range rounds {
		for _, cause := range slices.Concat(r.Causes, r.BrokerFaults) {
			_, _ = fmt.Fprintf(w, "\n%s, %s, seed %d: %s\n", r.Code, r.Size, r.Seed, cause)
		}
	}
}
