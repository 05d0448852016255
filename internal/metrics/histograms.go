package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
)

var (
	attemptBuckets = []float64{0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30}
	delayBuckets   = []float64{0.005, 0.025, 0.1, 0.25, 1, 5, 15, 60, 300, 1800, 10800}
)

type histograms struct {
	attempt, delay prometheus.Histogram
	// pool, if set, counts the same too, and stands for these in a compact scrape.
	pool *histograms
}

func newHistograms(of consumerLabels) *histograms {
	histogram := func(name, help string, buckets []float64) prometheus.Histogram {
		return prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "jmsg_" + name, Help: help, Buckets: buckets,
			ConstLabels: prometheus.Labels{"name": of.name, "consumer": of.consumer, "host": of.host},
		})
	}
	return &histograms{
		attempt: histogram("attempt_duration_seconds", "Time of an attempt's request, from dial to the end of the answer.", attemptBuckets),
		delay:   histogram("delivery_delay_seconds", "Time from a message's send, or its scheduled time, to its delivery.", delayBuckets),
	}
}

func (h *histograms) collect(to scrape) {
	to.out <- h.attempt
	to.out <- h.delay
}

// histogramsOf makes a consumer's histograms at its first attempt. Whether they are pooled is then
// settled for good, because a count that moved between series would look like a reset.
func (m *Metrics) histogramsOf(series *consumerSeries) *histograms {
	if h := series.histograms.Load(); h != nil {
		return h
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if h := series.histograms.Load(); h != nil {
		return h
	}
	h, rows := newHistograms(series.labels), m.rows.Load()
	switch name := rows.names[series.labels.name]; {
	case name == nil || len(rows.consumersOf[name.name]) == 1: // a pool would save nothing
	case m.unpooled < detailedRows:
		m.unpooled++
	default:
		if name.others.Load() == nil {
			name.others.Store(newHistograms(consumerLabels{name: name.name, consumer: "others"}))
		}
		h.pool = name.others.Load()
	}
	series.histograms.Store(h)
	return h
}

// countUnpooled is how many of the places for histograms of their own these consumers hold.
func (r *rows) countUnpooled() (count int) {
	for _, series := range r.consumers {
		if h := series.histograms.Load(); h != nil && h.pool == nil && len(r.consumersOf[series.labels.name]) > 1 {
			count++
		}
	}
	return count
}
