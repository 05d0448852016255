// Package metrics counts what a node does, for Prometheus and for the console's charts.
//
// Every label comes from a row of the configuration or from a closed list. The counters of a row hang
// on an immutable index: counting is one map read and an atomic add, and a row's series leave with it.
package metrics

import (
	"maps"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jmsg-relay/jmsg/internal/access"
	"github.com/jmsg-relay/jmsg/model"
	"github.com/jmsg-relay/jmsg/relay"
)

// Metrics holds a node's counters, and serves them as an http.Handler.
type Metrics struct {
	standard, full form
	rows           atomic.Pointer[rows]
	// keyring is nil on a node that asks for no token.
	keyring atomic.Pointer[access.Keyring]
	// These stand in where there is no row: a name that is not configured, a task's callback, a removed consumer.
	noName               nameSeries
	callback, noConsumer consumerSeries
	// The totals are those of all teams and none.
	totals totals
	// narrowedScrapes has an entry for each that is being answered.
	narrowedScrapes chan struct{}
	// events has a count for each of jmsg's own, and never changes.
	events map[string]*atomic.Int64

	erased atomic.Int64

	// mu guards a change of rows, the making of histograms, and unpooled.
	mu sync.Mutex
	// unpooled counts the consumers that hold one of the places for histograms of their own.
	unpooled int
}

// rows has the series of one configuration.
type rows struct {
	names     map[string]*nameSeries
	consumers map[model.Ref]*consumerSeries
	schedules map[string]*scheduleSeries
	// consumersOf has them by name, in the order of their rows.
	consumersOf map[string][]*consumerSeries
	// labelled has the values of consumerInfoDesc's labels, for each consumer with a Label.
	labelled [][]string
	// teams has the totals of each team that has had a row.
	teams map[string]*totals
}

// totalsOf is nil for no team.
func (r *rows) totalsOf(team string) *totals {
	if team != "" && r.teams[team] == nil {
		r.teams[team] = &totals{}
	}
	return r.teams[team]
}

// isFirst reports whether a consumer is its name's first. That one keeps the zeros that make a name's sums 0.
func (r *rows) isFirst(series *consumerSeries) bool {
	return r.consumersOf[series.labels.name][0] == series
}

// New returns metrics whose gauges come from levels, which must answer at once.
func New(version string, levels func() Levels) *Metrics {
	m := &Metrics{narrowedScrapes: make(chan struct{}, maxScrapes), events: newEventCounts()}
	m.callback.labels, m.noConsumer.labels = callbackLabels, noConsumerLabels
	m.rows.Store(&rows{})
	m.standard, m.full = m.newForm(version, levels, true), m.newForm(version, levels, false)
	return m
}

// Configure gives each row its series. Those of a row that stays keep their counts.
func (m *Metrics) Configure(config *model.Config) {
	m.mu.Lock()
	defer m.mu.Unlock()
	old := m.rows.Load()
	next := &rows{names: map[string]*nameSeries{}, consumers: map[model.Ref]*consumerSeries{}, consumersOf: map[string][]*consumerSeries{}}
	next.teams = map[string]*totals{}
	maps.Copy(next.teams, old.teams)
	for _, route := range config.Routes {
		series := old.names[route.NameKey]
		if series == nil {
			series = &nameSeries{name: route.NameKey}
		}
		series.team.Store(next.totalsOf(route.Team))
		next.names[route.NameKey] = series
	}
	for _, consumer := range config.Consumers {
		labels := consumerLabels{name: consumer.NameKey, consumer: strconv.FormatInt(consumer.ID, 10)}
		// A path can be a secret too, as in many webhook URLs.
		labels.host = model.Clip(consumer.ShownHost(), model.MaxURLBytes)
		series := old.consumers[consumer.Ref]
		if series == nil || series.labels != labels {
			series = &consumerSeries{labels: labels}
		}
		series.team.Store(next.totalsOf(consumer.Team))
		if consumer.Label != "" {
			next.labelled = append(next.labelled, []string{labels.name, labels.consumer, consumer.Label, consumer.Team})
		}
		next.consumers[consumer.Ref] = series
		next.consumersOf[labels.name] = append(next.consumersOf[labels.name], series)
	}
	next.schedules = seriesOfSchedules(config, old.schedules)
	m.rows.Store(next)
	m.unpooled = next.countUnpooled()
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
	if a.Failure != "" {
		m.addToTotals(&series.team, failedTotal, 1)
	} else {
		m.addToTotals(&series.team, deliveredTotal, 1)
	}
	for times := m.histogramsOf(series); times != nil; times = times.pool {
		times.attempt.Observe(a.Duration.Seconds())
		// The delay of a replay would only say how long the operator took.
		if a.Failure == "" && a.Delivery.Replays == 0 {
			times.delay.Observe(delay(a).Seconds())
		}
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

func (m *Metrics) collectCounters(to scrape) {
	m.collectTokens(to)
	for _, labels := range to.rows.labelled {
		gauge(to, consumerInfoDesc, 1, labels...)
	}
	to.keepingZeros(true).counter(erasedDesc, &m.erased)
	m.noName.collect(to.keepingZeros(true))
	for _, series := range to.rows.names {
		series.collect(to)
	}
	m.collectEvents(to)
	collectSchedules(to)
	m.callback.collect(to.keepingZeros(true))
	m.noConsumer.collect(to.keepingZeros(true))
	for _, series := range to.rows.consumers {
		series.collect(to)
	}
}
