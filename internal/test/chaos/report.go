package main

import (
	"fmt"
	"io"
	"time"
)

// row sums up the trials of one fault.
type row struct {
	times int
	tally
	// resumed and caughtUp are the worst.
	resumed, caughtUp time.Duration
}

func (r *row) add(t *trial, counts tally) {
	if t.fault.name != "none" {
		r.times++
	}
	r.tally.add(counts)
	r.resumed, r.caughtUp = max(r.resumed, t.resumed), max(r.caughtUp, t.caughtUp)
}

func (r *row) write(w io.Writer, name string) {
	_, _ = fmt.Fprintf(w, "| %-24s | %5d | %8d | %9d | %4d | %8d | %12d | %5.1f s | %7.1f s |\n",
		name, r.times, r.accepted, r.delivered, r.lost, r.repeated, r.misordered, r.resumed.Seconds(), r.caughtUp.Seconds())
}

const tableHead = `
| Fault                    | Times | Accepted | Delivered | Lost | Repeated | Out of order | Resumed | Caught up |
|--------------------------|------:|---------:|----------:|-----:|---------:|-------------:|--------:|----------:|
`

// writeReport writes the table in Markdown, fills in the round, and returns the promises that did not hold.
func writeReport(w io.Writer, trials []*trial, r *round) (broken []string) {
	var total row
	rows := map[string]*row{}
	for i, t := range trials {
		counts, reasons := t.verdict()
		for _, reason := range reasons {
			broken = append(broken, fmt.Sprintf("%s (fault %d): %s", t.fault.name, i+1, reason))
		}
		for _, fault := range t.brokerFaults {
			r.BrokerFaults = append(r.BrokerFaults, fmt.Sprintf("%s (fault %d): %s", t.fault.name, i+1, fault))
		}
		if rows[t.fault.name] == nil {
			rows[t.fault.name] = &row{}
		}
		rows[t.fault.name].add(t, counts)
		total.add(t, counts)
	}
	_, _ = io.WriteString(w, tableHead)
	for _, f := range catalogue {
		if sum := rows[f.name]; sum != nil {
			sum.write(w, "`"+f.name+"`")
		}
	}
	total.write(w, "**All**")
	r.counts = counts{total.times, total.accepted, total.lost, total.repeated, total.misordered}
	last := trials[len(trials)-1]
	_, _ = fmt.Fprintf(w, "\nSeed %d, %s. %d of the accepted messages went through a spool, and %d sends failed.\n\n",
		r.Seed, time.Since(last.started).Round(time.Second), last.to.spooled, last.to.refused)
	return broken
}
