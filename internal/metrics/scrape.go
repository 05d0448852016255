package metrics

import (
	"net/http"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

const (
	// maxScrapes bounds the scrapes of each form that are answered at once.
	maxScrapes = 16
	// detailedRows is how many consumers, or names, a node can have before its scrapes are compact.
	// It is also how many consumers then keep histograms of their own.
	detailedRows = 250
)

// ServeHTTP answers a scrape. With detail=full it is never compact.
func (m *Metrics) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	byDetail(w, r, m.standard, m.full)
}

func byDetail(w http.ResponseWriter, r *http.Request, standard, full http.Handler) {
	switch r.URL.Query().Get("detail") {
	case "":
		standard.ServeHTTP(w, r)
	case "full":
		full.ServeHTTP(w, r)
	default:
		http.Error(w, "detail must be full, or left out", http.StatusBadRequest)
	}
}

// form is the standard or the full one of a scrape.
type form struct {
	http.Handler
	series prometheus.Gatherer
}

func (m *Metrics) newForm(version string, levels func() Levels, mayCompact bool) form {
	begin := func(out chan<- prometheus.Metric) scrape {
		rows := m.rows.Load()
		return scrape{out: out, rows: rows, compact: mayCompact && max(len(rows.consumers), len(rows.names)) > detailedRows}
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "jmsg_build_info", Help: "Always 1, with the node's version as a label.", ConstLabels: prometheus.Labels{"version": version},
		}, func() float64 { return 1 }),
		collector(func(out chan<- prometheus.Metric) { m.collectCounters(begin(out)) }),
		collector(func(out chan<- prometheus.Metric) { levels().collect(begin(out)) }),
	)
	return form{handlerFor(registry), registry}
}

func handlerFor(series prometheus.Gatherer) http.Handler {
	return promhttp.HandlerFor(series, promhttp.HandlerOpts{
		ErrorHandling: promhttp.ContinueOnError, MaxRequestsInFlight: maxScrapes,
		OfferedCompressions: []promhttp.Compression{promhttp.Identity, promhttp.Gzip},
	})
}

// collector describes nothing, since its series come and go with the configuration.
type collector func(chan<- prometheus.Metric)

func (collector) Describe(chan<- *prometheus.Desc)       {}
func (c collector) Collect(out chan<- prometheus.Metric) { c(out) }

// scrape takes the series of one answer.
type scrape struct {
	out  chan<- prometheus.Metric
	rows *rows
	// compact leaves out the series that are zero, and pools histograms.
	compact bool
}

// keepingZeros is for the series whose zero an alert or a dashboard needs, if keep is set.
func (s scrape) keepingZeros(keep bool) scrape {
	s.compact = s.compact && !keep
	return s
}

func (s scrape) counter(desc *prometheus.Desc, count *atomic.Int64, labels ...string) {
	s.add(desc, prometheus.CounterValue, float64(count.Load()), labels)
}

func gauge[N int | int64 | float64](to scrape, desc *prometheus.Desc, value N, labels ...string) {
	to.add(desc, prometheus.GaugeValue, float64(value), labels)
}

func (s scrape) add(desc *prometheus.Desc, kind prometheus.ValueType, value float64, labels []string) {
	if value == 0 && s.compact {
		return
	}
	// A queue on the broker may have a name that is not fit for a label, and only loses its series.
	if metric, err := prometheus.NewConstMetric(desc, kind, value, labels...); err == nil {
		s.out <- metric
	}
}
