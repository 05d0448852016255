package metrics

import (
	"slices"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/jmsg-relay/jmsg/model"
)

var (
	sendsDesc    = describe("sends_total", "Messages sent through this node's REST API.", "name", "outcome")
	receivedDesc = describe("received_total", "Messages that this node read from its queues, from any sender.", "name")
	attemptsDesc = describe("attempts_total", "Requests to consumers.", "name", "consumer", "host", "outcome")
	deadDesc     = describe("dead_total", "Deliveries that this node gave up.", "name", "consumer", "host")

	sendOutcomes    = [...]string{"queued", "spooled", "unavailable", "refused"}
	attemptFailures = [...]model.Reason{
		"", model.ReasonNoConnection, model.ReasonTimeout, model.ReasonBadStatus, model.ReasonRejected, model.ReasonDenied,
	}

	attemptBuckets = []float64{0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30}
	delayBuckets   = []float64{0.005, 0.025, 0.1, 0.25, 1, 5, 15, 60, 300, 1800, 10800}
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("jmsg_"+name, help, labels, nil)
}

func counter(out chan<- prometheus.Metric, desc *prometheus.Desc, count *atomic.Int64, labels ...string) {
	out <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(count.Load()), labels...)
}

// nameSeries counts for one message name.
type nameSeries struct {
	name     string
	sends    [len(sendOutcomes)]atomic.Int64
	received atomic.Int64
}

// sendOutcome returns a place in sendOutcomes.
func sendOutcome(result model.SendResult) int {
	outcome := "refused"
	switch result.Code {
	case "":
		outcome = string(result.Status)
	case model.CodeUnavailable, model.CodeSpoolFull, model.CodeClosed, model.CodeInternal:
		outcome = "unavailable"
	}
	return max(0, slices.Index(sendOutcomes[:], outcome))
}

func (s *nameSeries) collect(out chan<- prometheus.Metric) {
	for i, outcome := range sendOutcomes {
		counter(out, sendsDesc, &s.sends[i], s.name, outcome)
	}
	counter(out, receivedDesc, &s.received, s.name)
}

type consumerLabels struct{ name, consumer, host string }

var (
	callbackLabels   = consumerLabels{consumer: "callback"}
	noConsumerLabels = consumerLabels{consumer: "none"}
)

// consumerSeries counts for one consumer. Its counters show from zero, so that an alert sees the first failure.
type consumerSeries struct {
	labels   consumerLabels
	attempts [len(attemptFailures)]atomic.Int64
	dead     atomic.Int64
	// histograms are most of a scrape, so they wait for the first attempt.
	histograms atomic.Pointer[histograms]
}

type histograms struct{ attempt, delay prometheus.Histogram }

func (s *consumerSeries) countAttempt(failure model.Reason) {
	if i := slices.Index(attemptFailures[:], failure); i >= 0 {
		s.attempts[i].Add(1)
	}
}

func (s *consumerSeries) times() *histograms {
	if s.histograms.Load() == nil {
		s.histograms.CompareAndSwap(nil, &histograms{
			attempt: s.histogram("attempt_duration_seconds", "Time of a request to a consumer, from dial to the end of the answer.", attemptBuckets),
			delay:   s.histogram("delivery_delay_seconds", "Time from a message's send, or its scheduled time, to its delivery.", delayBuckets),
		})
	}
	return s.histograms.Load()
}

func (s *consumerSeries) histogram(name, help string, buckets []float64) prometheus.Histogram {
	return prometheus.NewHistogram(prometheus.HistogramOpts{
		Name: "jmsg_" + name, Help: help, Buckets: buckets,
		ConstLabels: prometheus.Labels{"name": s.labels.name, "consumer": s.labels.consumer, "host": s.labels.host},
	})
}

func (s *consumerSeries) collect(out chan<- prometheus.Metric) {
	l := s.labels
	for i, failure := range attemptFailures {
		if failure == "" {
			failure = "delivered"
		}
		counter(out, attemptsDesc, &s.attempts[i], l.name, l.consumer, l.host, string(failure))
	}
	counter(out, deadDesc, &s.dead, l.name, l.consumer, l.host)
	if h := s.histograms.Load(); h != nil {
		out <- h.attempt
		out <- h.delay
	}
}
