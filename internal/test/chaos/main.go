// Command chaos runs the cluster of conf/cluster under load, breaks its parts one after
// another, and counts what became of every message. docs/guarantees.md gives the method.
//
// It also runs itself as the senders and the task workers, so that they are processes to kill.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"
)

// options are a campaign's flags.
type options struct {
	size     string
	seed     uint64
	rate     float64
	only     string
	duration time.Duration
	earlyAck bool
	ledger   string
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := dispatch(ctx, os.Args[1:])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "FAILED:", err)
		os.Exit(1)
	}
}

func dispatch(ctx context.Context, args []string) error {
	if len(args) > 0 && args[0] == childCommand {
		return runChild(ctx, args[1:])
	}
	var o options
	flags := flag.NewFlagSet("chaos", flag.ExitOnError)
	flags.StringVar(&o.size, "size", "short", "short, round, full or soak; or proof, which adds rounds to the ledger until it has 10,000,000 messages and 1,000 faults")
	flags.Uint64Var(&o.seed, "seed", rand.Uint64N(1e6), "decides the order, the targets and the lengths of the faults")
	flags.Float64Var(&o.rate, "rate", 0, "messages a second; with it, a run ends at its last fault (default: by size)")
	flags.StringVar(&o.only, "only", "", "inject only these `faults`, comma-separated, or all of them once with \"all\"")
	flags.DurationVar(&o.duration, "duration", 30*time.Minute, "length of a soak")
	flags.BoolVar(&o.earlyAck, "early-ack", false, "run a build that acknowledges before it records, which must fail")
	flags.StringVar(&o.ledger, "ledger", "chaos-ledger.jsonl", "the `file` that each run but a soak or an early-ack is added to, or none if empty")
	totalsOnly := flags.Bool("totals", false, "only print what the ledger adds up to")
	_ = flags.Parse(args) // exits on an error
	if flags.NArg() > 0 {
		return fmt.Errorf("%q is not a flag", flags.Arg(0))
	}
	rounds, err := readRounds(o.ledger)
	switch {
	case err != nil:
		return err
	case *totalsOnly:
		writeTotals(os.Stdout, rounds)
		return nil
	case o.size == "proof":
		return prove(ctx, o)
	}
	_, err = runRound(ctx, o)
	return err
}

// runRound runs one campaign, adds it to the ledger, and returns the totals of its code.
func runRound(ctx context.Context, o options) (sum totals, err error) {
	p, err := newPlan(o)
	if err != nil {
		return sum, err
	}
	r := &round{Size: cmp.Or(o.only, o.size), Seed: o.seed, Began: time.Now().UTC().Truncate(time.Second)}
	if o.ledger == "" || o.earlyAck || p.soak {
		return sum, runCampaign(ctx, o, p, r)
	}
	if r.Code, err = codeVersion(); err != nil {
		return sum, err
	}
	failure := runCampaign(ctx, o, p, r)
	if r.Seconds = int(time.Since(r.Began).Seconds()); failure != nil {
		r.Causes = strings.Split(failure.Error(), "\n")
	}
	if err := appendRound(o.ledger, *r); err != nil {
		return sum, errors.Join(failure, err)
	}
	rounds, err := readRounds(o.ledger)
	writeTotals(os.Stdout, rounds)
	return totalsOf(rounds, r.Code), errors.Join(failure, err)
}

// prove goes on from what the ledger has, with a new seed for each round. It stops at a round that fails.
func prove(ctx context.Context, o options) error {
	if o.ledger == "" || o.earlyAck || o.only != "" {
		return errors.New("a proof needs -ledger, and takes neither -only nor -early-ack")
	}
	code, err := codeVersion()
	if err != nil {
		return err
	}
	rounds, err := readRounds(o.ledger)
	for sum := totalsOf(rounds, code); err == nil && (sum.Accepted < 10_000_000 || sum.Faults < 1000); {
		o.size, o.seed = "round", rand.Uint64N(1e9)
		sum, err = runRound(ctx, o)
	}
	return err
}
