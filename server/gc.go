package server

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
)

// A node's live heap is small and its garbage plentiful, so the runtime's default would collect
// many times a second. The heap may instead grow sixfold, as long as that stays within memoryTarget.
const (
	gcPercent    = 500
	memoryTarget = 88 << 20
	// runtimeOverhead is what the limit counts beside heap and stacks.
	runtimeOverhead = 16 << 20
)

func gcIsOurs() bool { return os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" }

// tuneGC raises the limit when much is live, as with large messages. A fixed one would have the collector run without pause.
func tuneGC() {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	metrics.Read(samples)
	live := samples[0].Value.Uint64() + samples[1].Value.Uint64()
	if limit := max(memoryTarget, int64(2*live)+runtimeOverhead); limit != debug.SetMemoryLimit(-1) {
		debug.SetMemoryLimit(limit)
		debug.SetGCPercent(gcPercent)
	}
}
