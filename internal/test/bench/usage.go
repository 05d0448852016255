package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

// CPU time and memory come from /proc. Where there is none, those figures are left out.

// cpuTime is what a process has used so far, in user and system mode.
func cpuTime(pid int) (time.Duration, bool) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0, false
	}
	const tick = 10 * time.Millisecond
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	user, _ := strconv.Atoi(fields[11])
	system, _ := strconv.Atoi(fields[12])
	return time.Duration(user+system) * tick, true
}

// peakMiB is the most resident memory that a process has had.
func peakMiB(pid int) (float64, bool) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, found := strings.Cut(string(status), "VmHWM:")
	if !found {
		return 0, false
	}
	kib, err := strconv.ParseFloat(strings.Fields(rest)[0], 64)
	return kib / 1024, err == nil
}

// meter measures a stretch of work by one node, or its bare twin, and the servers.
type meter struct {
	began  time.Time
	pids   map[figure]int
	before map[figure]time.Duration
}

func (b *bench) startMeter(nodePID int) meter {
	m := meter{began: time.Now(), before: map[figure]time.Duration{}, pids: map[figure]int{
		nodeCPU: nodePID, brokerCPU: b.Rabbit.PID(), databaseCPU: b.Database.PID(), driverCPU: os.Getpid(),
	}}
	for f, pid := range m.pids {
		m.before[f], _ = cpuTime(pid)
	}
	return m
}

// read gives the rate and the cost of count messages, and the node's peak memory.
func (m meter) read(count int) result {
	r := result{rate: float64(count) / time.Since(m.began).Seconds()}
	for f, pid := range m.pids {
		if now, ok := cpuTime(pid); ok {
			r[f] = float64((now - m.before[f]).Microseconds()) / float64(count)
		}
	}
	if peak, ok := peakMiB(m.pids[nodeCPU]); ok {
		r[memory] = peak
	}
	return r
}

// settle waits until the servers have done what earlier work left them, so that
// no trial pays for another.
func (b *bench) settle() {
	const window, quiet, patience = 300 * time.Millisecond, 20 * time.Millisecond, 15 * time.Second
	used := func() time.Duration {
		broker, _ := cpuTime(b.Rabbit.PID())
		database, _ := cpuTime(b.Database.PID())
		return broker + database
	}
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		before := used()
		time.Sleep(window)
		if used()-before <= quiet {
			return
		}
	}
}
