package main

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

// reading is the state of the cluster at one time. What concerns nodes is the sum of both.
type reading struct {
	memory, goroutines, files float64
	connections               float64
	rows, diskSize            float64
	// tables are what rows and diskSize add up, in the order of their names.
	tables []tableReading
}

type tableReading struct {
	name           string
	rows, diskSize float64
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
		if err := c.readNode(node, &r); err != nil {
			return r, fmt.Errorf("reading the gauges of %s: %w", node.URL, err)
		}
	}
	r.connections = float64(c.brokerLine.Open() + c.databaseLine.Open())
	return r, nil
}

// readNode takes the kernel's word wherever it has one.
func (c *campaign) readNode(node *testrig.Node, r *reading) error {
	proc := fmt.Sprint("/proc/", node.PID())
	sizes, sizesErr := os.ReadFile(proc + "/statm")
	files, filesErr := os.ReadDir(proc + "/fd")
	profile, profileErr := call(c.ctx, http.MethodGet, node.URL+"/debug/pprof/goroutine?debug=1", nil, nil)
	if err := errors.Join(sizesErr, filesErr, profileErr); err != nil {
		return err
	}
	var pages, resident, goroutines int
	_, sizesErr = fmt.Sscan(string(sizes), &pages, &resident)
	_, profileErr = fmt.Sscanf(string(profile), "goroutine profile: total %d", &goroutines)
	r.memory += float64(resident*os.Getpagesize()) / mebibyte
	r.goroutines += float64(goroutines)
	r.files += float64(len(files))
	return errors.Join(sizesErr, profileErr)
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
		table := tableReading{name: strings.TrimSuffix(info.Name(), ".ibd"), diskSize: float64(info.Size()) / mebibyte}
		if err := c.db.QueryRow("SELECT COUNT(*) FROM `" + table.name + "`").Scan(&table.rows); err != nil {
			return err
		}
		r.rows += table.rows
		r.diskSize += table.diskSize
		r.tables = append(r.tables, table)
	}
	return nil
}
