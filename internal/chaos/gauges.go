package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// reading is the state of the cluster at one time. What concerns nodes is the sum of both.
type reading struct {
	memory, goroutines, files float64
	connections               float64
	rows, diskSize            float64
}

// gauge is a figure that must not grow under a steady load.
type gauge struct {
	title string
	of    func(reading) float64
	// slack is what it may rise by, beside a tenth, since it moves in steps or swings.
	slack float64
}

var memoryGauge = gauge{"Memory (MiB)", func(r reading) float64 { return r.memory }, 16}

var gauges = []gauge{
	memoryGauge,
	{"Goroutines", func(r reading) float64 { return r.goroutines }, 10},
	{"Open files", func(r reading) float64 { return r.files }, 10},
	{"Connections", func(r reading) float64 { return r.connections }, 5},
	{"Database rows", func(r reading) float64 { return r.rows }, 500},
	{"Database (MiB)", func(r reading) float64 { return r.diskSize }, 4},
}

func (g gauge) grew(from, to float64) bool { return to > from*1.1+g.slack }

const mebibyte = 1 << 20

func (c *campaign) readNodes() (r reading, err error) {
	for _, node := range c.nodes {
		text, err := call(c.ctx, http.MethodGet, node.URL+"/metrics", nil, nil)
		if err != nil {
			return r, err
		}
		for name, sum := range map[string]*float64{
			"process_resident_memory_bytes": &r.memory, "go_goroutines": &r.goroutines, "process_open_fds": &r.files,
		} {
			_, rest, _ := strings.Cut(string(text), "\n"+name+" ")
			value, _, _ := strings.Cut(rest, "\n")
			number, err := strconv.ParseFloat(value, 64)
			if err != nil {
				return r, fmt.Errorf("reading the metric %s: %w", name, err)
			}
			*sum += number
		}
	}
	r.memory /= mebibyte
	r.connections = float64(c.brokerLine.Open() + c.databaseLine.Open())
	return r, nil
}

// readDatabase covers every table, so that one which retention forgets is noticed.
func (c *campaign) readDatabase(r *reading) error {
	files, err := filepath.Glob(filepath.Join(c.database.Dir, "data", "jmsg", "*.ibd"))
	if err != nil || len(files) == 0 {
		return fmt.Errorf("the files of the tables are not in %s", c.database.Dir)
	}
	for _, file := range files {
		info, err := os.Stat(file)
		if err != nil {
			return err
		}
		var rows float64
		if err := c.db.QueryRow("SELECT COUNT(*) FROM `" + strings.TrimSuffix(info.Name(), ".ibd") + "`").Scan(&rows); err != nil {
			return err
		}
		r.rows += rows
		r.diskSize += float64(info.Size()) / mebibyte
	}
	return nil
}
