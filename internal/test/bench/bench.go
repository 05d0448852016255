package main

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

// bench is one run.
type bench struct {
	options
	testrig.Servers
	sink *sink

	sites int // made so far
	// The sites that take long to fill are kept from round to round.
	history, parked *site
}

// trial is one way of doing some work.
type trial struct {
	name string
	run  func(*bench) (result, error)
}

func startBench(o options) (*bench, error) {
	var err error
	if o.binary == "" {
		if o.binary, err = testrig.BuildBinary(); err != nil {
			return nil, err
		}
	}
	// The management plugin only makes virtual hosts here. Its statistics would cost CPU.
	rabbit := testrig.RabbitOptions{Config: "management_agent.disable_metrics_collector = true"}
	servers, err := testrig.StartServers(rabbit, testrig.DatabaseOptions{})
	if err != nil {
		return nil, err
	}
	return &bench{options: o, Servers: servers, sink: startSink()}, nil
}

func (b *bench) close() {
	for _, kept := range []*site{b.history, b.parked} {
		if kept != nil {
			kept.node.Close()
		}
	}
	b.Close()
	b.sink.close()
}

func (b *bench) run(chosen []scenario) error {
	if err := b.printSetting(); err != nil {
		return err
	}
	began := time.Now()
	trials, all := trialsOf(chosen), results{}
	for round := 1; round <= b.rounds; round++ {
		for _, t := range trials {
			r, err := t.run(b)
			if err != nil {
				return fmt.Errorf("%s: %w", t.name, err)
			}
			all[t] = append(all[t], r)
			fmt.Printf("%4.0f s  round %d  %-30s %s\n", time.Since(began).Seconds(), round, t.name, r)
		}
	}
	printCosts(os.Stdout, trials, all)
	printTargets(os.Stdout, chosen, all)
	return nil
}

func (b *bench) printSetting() error {
	broker, err := b.Rabbit.Ctl("version")
	if err != nil {
		return err
	}
	var database string
	if err := queryRow(b.Database.DSN(), "SELECT VERSION()", &database); err != nil {
		return err
	}
	fmt.Printf("%d cores, %s, MySQL %s, RabbitMQ %s", runtime.NumCPU(), runtime.Version(), database, broker)
	fmt.Printf("%d-byte bodies, prefetch %d, %d requests at once, drains of %d\n\n", bodyBytes, b.qos, b.parallel, b.size)
	return nil
}

// trialsOf lists each trial once, so that scenarios share a yardstick.
func trialsOf(chosen []scenario) []*trial {
	var trials []*trial
	for _, s := range chosen {
		for _, target := range s.targets {
			for _, t := range []*trial{target.yardstick, target.subject} {
				if t != nil && !slices.Contains(trials, t) {
					trials = append(trials, t)
				}
			}
		}
	}
	return trials
}
