// Command chaos runs the cluster of conf/cluster under load, breaks its parts one after
// another, and counts what became of every message. docs/guarantees.md gives the method.
//
// It also runs itself as the senders and the task workers, so that they are processes to kill.
package main

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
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
	flags.StringVar(&o.size, "size", "short", "short, full or soak")
	flags.Uint64Var(&o.seed, "seed", rand.Uint64N(1e6), "decides the order, the targets and the lengths of the faults")
	flags.Float64Var(&o.rate, "rate", 0, "messages a second (default: by size)")
	flags.StringVar(&o.only, "only", "", "inject only these `faults`, comma-separated, or all of them once with \"all\"")
	flags.DurationVar(&o.duration, "duration", 30*time.Minute, "length of a soak")
	flags.BoolVar(&o.earlyAck, "early-ack", false, "run a build that acknowledges before it records, which must fail")
	_ = flags.Parse(args) // exits on an error
	if flags.NArg() > 0 {
		return fmt.Errorf("%q is not a flag", flags.Arg(0))
	}
	p, err := newPlan(o)
	if err != nil {
		return err
	}
	return runCampaign(ctx, o, p)
}
