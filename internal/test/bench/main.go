// Command bench measures the real binary beside its yardsticks, on a private
// RabbitMQ and MySQL with their durable settings:
//
//	bench [flags] [scenario ...]
//
// A scenario compares trials. Each round runs every trial once, so a trial
// alternates with its yardstick, and a figure is the median of its rounds. A lost
// message is an error. A missed target is only reported.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

const defaultSize = 60_000

// options are the flags.
type options struct {
	rounds             int
	size, large, paced int
	qos, parallel      int
	binary             string
}

func main() {
	run := runBench
	if len(os.Args) > 1 && os.Args[1] == bareCommand {
		run = runBare
	}
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func parseFlags() options {
	var o options
	flag.IntVar(&o.rounds, "rounds", 3, "runs of each trial")
	flag.IntVar(&o.size, "size", defaultSize, "messages in a drain")
	flag.IntVar(&o.large, "large", 1_000_000, "messages in a large history or backlog")
	flag.IntVar(&o.paced, "paced", 5000, "messages sent at 500 a second")
	flag.IntVar(&o.qos, "qos", 512, "prefetch, of jmsg and the bare loop alike")
	flag.IntVar(&o.parallel, "parallel", 64, "requests at once, of jmsg and the bare loop alike")
	flag.StringVar(&o.binary, "binary", "", "a jmsg to measure in place of this checkout's")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "Usage: bench [flags] [scenario ...]\n\nScenarios (all, if none is named):")
		for _, s := range scenarios {
			fmt.Fprintf(os.Stderr, "  %-10s %s\n", s.name, s.about)
		}
		fmt.Fprintln(os.Stderr, "\nFlags:")
		flag.PrintDefaults()
	}
	flag.Parse()
	return o
}

func runBench() error {
	o := parseFlags()
	if min(o.rounds, o.qos, o.parallel) < 1 || min(o.size, o.large/10, o.paced) < 100 {
		return errors.New("-size and -paced must be at least 100, -large 1000, and the other numbers 1")
	}
	chosen, err := chooseScenarios(flag.Args())
	if err != nil {
		return err
	}
	interrupted := make(chan os.Signal, 1)
	signal.Notify(interrupted, os.Interrupt, syscall.SIGTERM)

	// Servers and nodes make their folders in this one, so an interrupt leaves none behind.
	scratch, err := os.MkdirTemp("", "jmsg-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if err := os.Setenv("TMPDIR", scratch); err != nil {
		return err
	}

	b, err := startBench(o)
	if err != nil {
		return err
	}
	defer b.close()

	done := make(chan error, 1)
	go func() { done <- b.run(chosen) }()
	select {
	case err := <-done:
		return err
	case <-interrupted:
		return errors.New("interrupted")
	}
}
