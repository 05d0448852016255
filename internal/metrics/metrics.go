// Package metrics counts what a node does, for Prometheus and for the console's charts.
//
// Every label comes from a row of the configuration or from a closed list. The counters of a row hang
// on an immutable index: counting is one map read and an atomic add, and a row's series leave with it.
package metrics

import (
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/jmsg-relay/jmsg/model"
	"github.com/jmsg-relay/jmsg/relay"
)

// maxScrapes bounds the scrapes that are answered at once.
const maxScrapes = 16

// Metrics holds a node's counters, and serves them as an http.Handler.
type Metrics struct {
	http.Handler
	rows atomic.Pointer[rows]
	// These stand in where there is no row: a name that is not configured, a task's callback, a removed consumer.
	noName               nameSeries
	callback, noConsumer consumerSeries
	// The totals feed the rates, and never lose what a removed row counted.
	received, delivered, failed, dead atomic.Int64
}

// rows has the series of one configuration.
type rows struct {
	names     map[string]*nameSeries
	consumers map[model.Ref]*consumerSeries
}

// New returns metrics whose gauges come from levels, which must answer at once.
func New(version string, levels func() Levels) *Metrics {
	m := &Metrics{}
	m.callback.labels, m.noConsumer.labels = callbackLabels, noConsumerLabels
	m.rows.Store(&rows{})
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "jmsg_build_info", Help: "Always 1, with the node's version as a label.", ConstLabels: prometheus.Labels{"version": version},
		}, func() float64 { return 1 }),
		collector(m.collectCounters),
		collector(func(out chan<- prometheus.Metric) { levels().collect(out, m.rows.Load()) }),
	)
	m.Handler = promhttp.HandlerFor(registry, promhttp.HandlerOpts{
		ErrorHandling: promhttp.ContinueOnError, MaxRequestsInFlight: maxScrapes,
		OfferedCompressions: []promhttp.Compression{promhttp.Identity, promhttp.Gzip},
	})
	return m
}

// Configure gives each row its series. Those of a row that stays keep their counts. Call it from one goroutine at a time.
func (m *Metrics) Configure(config *model.Config) {
	old := m.rows.Load()
	next := &rows{names: map[string]*nameSeries{}, consumers: map[model.Ref]*consumerSeries{}}
	for _, route := range config.Routes {
		series := old.names[route.NameKey]
		if series == nil {
			series = &nameSeries{name: route.NameKey}
		}
		next.names[route.NameKey] = series
	}
	for _, consumer := range config.Consumers {
		labels := consumerLabels{name: consumer.NameKey, consumer: strconv.FormatInt(consumer.ID, 10)}
		if consumer.URL != nil {
			// A path can be a secret too, as in many webhook URLs.
			labels.host = model.Clip(consumer.URL.Host, model.MaxURLBytes)
		}
		series := old.consumers[consumer.Ref]
		if series == nil || series.labels != labels {
			series = &consumerSeries{labels: labels}
		}
		next.consumers[consumer.Ref] = series
	}
	m.rows.Store(next)
}

func (m *Metrics) name(name string) *nameSeries {
	if series := m.rows.Load().names[model.NameKey(name)]; series != nil {
		return series
	}
	return &m.noName
}

func (m *Metrics) consumer(ref model.Ref) *consumerSeries {
	if series := m.rows.Load().consumers[ref]; series != nil {
		return series
	}
	if ref.IsCallback() {
		return &m.callback
	}
	return &m.noConsumer
}

// Sent counts a send through this node's API, whatever became of it.
func (m *Metrics) Sent(name string, result model.SendResult) {
	m.name(name).sends[sendOutcome(result)].Add(1)
}

// Attempted counts an attempt.
func (m *Metrics) Attempted(a relay.Attempted) {
	series := m.consumer(a.Delivery.Ref)
	series.countAttempt(a.Failure)
	times := series.times()
	times.attempt.Observe(a.Duration.Seconds())
	if a.Failure != "" {
		m.failed.Add(1)
		return
	}
	m.delivered.Add(1)
	// The delay of a replay would only say how long the operator took.
	if a.Delivery.Replays == 0 {
		times.delay.Observe(delay(a).Seconds())
	}
}

// delay runs from when the message could first be delivered. A sender's clock may be ahead.
func delay(a relay.Attempted) time.Duration {
	from := a.Message.SentAt
	if a.Message.DeliverAt.After(from) {
		from = a.Message.DeliverAt
	}
	return max(0, a.Delivery.DueAt.Sub(from))
}

func (m *Metrics) collectCounters(out chan<- prometheus.Metric) {
	rows := m.rows.Load()
	m.noName.collect(out)
	for _, series := range rows.names {
		series.collect(out)
	}
	m.callback.collect(out)
	m.noConsumer.collect(out)
	for _, series := range rows.consumers {
		series.collect(out)
	}
}

// collector describes nothing, since its series come and go with the configuration.
type collector func(chan<- prometheus.Metric)

func (collector) Describe(chan<- *prometheus.Desc)       {}
func (c collector) Collect(out chan<- prometheus.Metric) { c(out) }
