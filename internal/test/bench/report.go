package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
)

// figure is something that a trial measures. Its value is the unit.
type figure string

const (
	rate    figure = "/s"
	p50     figure = "ms p50"
	p99     figure = "ms p99"
	slowest figure = "ms"
	load    figure = "% of a core"
	memory  figure = "MiB"
	stored  figure = "bytes"    // in the database, for each message
	growth  figure = "% growth" // of the history, against what was recorded meanwhile
	repeats figure = "repeats"

	capacityUsed figure = "% of capacity"
	refusals     figure = "% refused"

	// CPU time for each message or, with several consumers, each delivery.
	nodeCPU     figure = "µs node"
	brokerCPU   figure = "µs broker"
	databaseCPU figure = "µs database"
	driverCPU   figure = "µs driver" // this process: senders and consumers
)

var (
	costs   = []figure{nodeCPU, brokerCPU, databaseCPU, driverCPU}
	figures = append([]figure{rate, p50, p99, slowest, load, memory, stored, growth, repeats, capacityUsed, refusals}, costs...)
)

func (f figure) format(value float64) string {
	if value < 100 && f != repeats {
		return fmt.Sprintf("%.1f %s", value, f)
	}
	return fmt.Sprintf("%.0f %s", value, f)
}

// result is what one run of a trial measured.
type result map[figure]float64

func (r result) String() string {
	var parts []string
	for _, f := range figures {
		if value, ok := r[f]; ok {
			parts = append(parts, f.format(value))
		}
	}
	return strings.Join(parts, ", ")
}

// results holds every round of each trial.
type results map[*trial][]result

// median reports false if the trial, or this system, does not measure the figure.
func (all results) median(t *trial, f figure) (float64, bool) {
	var values []float64
	for _, r := range all[t] {
		if value, ok := r[f]; ok {
			values = append(values, value)
		}
	}
	if len(values) == 0 {
		return 0, false
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2, true
}

func (all results) show(t *trial, f figure) string {
	if value, ok := all.median(t, f); ok {
		return f.format(value)
	}
	return ""
}

// limit judges a trial's figure, given its yardstick's.
type limit struct {
	text  string
	judge func(subject, yardstick float64) (comparison string, met bool)
}

func ratioAtLeast(least float64) limit {
	return limit{fmt.Sprintf("≥ %g", least), func(s, y float64) (string, bool) { return fmt.Sprintf("%.2f", s/y), s/y >= least }}
}

func ratioAtMost(most float64) limit {
	return limit{fmt.Sprintf("≤ %g", most), func(s, y float64) (string, bool) { return fmt.Sprintf("%.2f", s/y), s/y <= most }}
}

func within(margin float64) limit {
	return limit{fmt.Sprintf("≤ %+g", margin), func(s, y float64) (string, bool) { return fmt.Sprintf("%+.1f", s-y), s-y <= margin }}
}

func under(bound float64) limit {
	return limit{fmt.Sprintf("< %g", bound), func(s, _ float64) (string, bool) { return "", s < bound }}
}

func over(bound float64) limit {
	return limit{fmt.Sprintf("> %g", bound), func(s, _ float64) (string, bool) { return "", s > bound }}
}

func printCosts(out io.Writer, trials []*trial, all results) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nMedian CPU per message")
	for _, t := range trials {
		if _, ok := all.median(t, nodeCPU); !ok {
			continue
		}
		fmt.Fprint(table, t.name)
		for _, f := range costs {
			fmt.Fprint(table, "\t", all.show(t, f))
		}
		fmt.Fprintln(table)
	}
	_ = table.Flush()
}

func printTargets(out io.Writer, chosen []scenario, all results) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nWork\tjmsg\tYardstick\tCompared\tTarget\t")
	for _, s := range chosen {
		for _, t := range s.targets {
			comparison, verdict := t.judge(all)
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n",
				t.label, all.show(t.subject, t.figure), all.show(t.yardstick, t.figure), comparison, t.limit.text, verdict)
		}
	}
	_ = table.Flush()
}

func (t target) judge(all results) (comparison, verdict string) {
	subject, measured := all.median(t.subject, t.figure)
	if !measured {
		return "", "not measured"
	}
	yardstick, _ := all.median(t.yardstick, t.figure)
	comparison, met := t.limit.judge(subject, yardstick)
	if !met {
		return comparison, "MISSED"
	}
	return comparison, "met"
}
