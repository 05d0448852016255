package main

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

const soakReadings = 60

// soakRetention has the history reach its size well within the first quarter of a soak.
func soakRetention(duration time.Duration) time.Duration { return max(duration/30, 4*time.Second) }

// soak keeps up the load without a fault, and fails if a gauge grows.
func (c *campaign) soak(duration time.Duration) error {
	var readings []reading
	for range soakReadings {
		if err := c.sleep(duration / soakReadings); err != nil {
			return err
		}
		r, err := c.readNodes()
		if err = errors.Join(err, c.readDatabase(&r)); err != nil {
			return err
		}
		readings = append(readings, r)
		line := fmt.Sprintf("Accepted %d", c.ledger.mark().accepted)
		for _, g := range gauges {
			line += fmt.Sprintf("  %s %.0f", g.title, g.of(r))
		}
		c.say("%s", line)
	}
	fmt.Print(grownTables(readings))
	return errors.Join(judgeSoak(readings), c.endSoak())
}

// grownTables says where a rise of the database's gauges comes from.
func grownTables(readings []reading) (lines string) {
	for i, table := range readings[0].tables {
		rows := quarters(gauge{of: func(r reading) float64 { return r.tables[i].rows }}, readings)
		sizes := quarters(gauge{of: func(r reading) float64 { return r.tables[i].diskSize }}, readings)
		if rows[3] > rows[1] || sizes[3] > sizes[1] {
			lines += fmt.Sprintf("%s by quarter: %.0f rows, %.1f MiB\n", table.name, rows, sizes)
		}
	}
	return lines
}

// judgeSoak prints the table in Markdown. The first quarter is for warming up, and is not judged.
func judgeSoak(readings []reading) (err error) {
	fmt.Print("\n| Median | First quarter | Second | Third | Last |\n|---|---:|---:|---:|---:|\n")
	for _, g := range gauges {
		medians := quarters(g, readings)
		fmt.Printf("| %s | %.0f | %.0f | %.0f | %.0f |\n", g.title, medians[0], medians[1], medians[2], medians[3])
		if g.grew(medians[1], medians[3]) {
			err = errors.Join(err, fmt.Errorf("%s grew from %.0f to %.0f", g.title, medians[1], medians[3]))
		}
	}
	fmt.Println()
	return err
}

// quarters gives the median of each quarter of the readings.
func quarters(g gauge, readings []reading) (medians []float64) {
	for quarter := range slices.Chunk(readings, len(readings)/4) {
		medians = append(medians, median(g, quarter))
	}
	return medians
}

func median(g gauge, readings []reading) float64 {
	values := make([]float64, len(readings))
	for i, r := range readings {
		values[i] = g.of(r)
	}
	slices.Sort(values)
	return values[len(values)/2]
}

// endSoak holds the whole soak to the promises of a run without faults.
func (c *campaign) endSoak() error {
	t := &trial{campaign: c, fault: lastFault(0), pruned: true}
	err := t.run()
	c.say("%s", t.progress())
	if _, broken := t.verdict(); len(broken) > 0 {
		err = errors.Join(err, errors.New(broken[0]))
	}
	return err
}
