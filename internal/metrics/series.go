package metrics

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/jmsg-relay/jmsg/model"
)

var (
	sendsDesc    = describe("sends_total", "Messages sent through this node's REST API.", "name", "outcome")
	receivedDesc = describe("received_total", "Messages that this node read from its queues, from any sender.", "name")
	repeatsDesc  = describe("repeats_total", "Of the messages read, those that the history had already, as for a repeated idempotency key.", "name")
	attemptsDesc = describe("attempts_total", "Attempts at consumers. A batch is one for each of its messages.", "name", "consumer", "host", "outcome")
	deadDesc     = describe("dead_total", "Deliveries that this node gave up.", "name", "consumer", "host")

	untaggedDesc     = describe("untagged_total", "Of the messages recorded, those for which an expression of Tags gave no tag.", "name")
	earlyCancelsDesc = describe("early_cancels_total", "Of the messages read, those that were recorded as cancelled, because their cancel came first.", "name")
	erasedDesc       = describe("erased_total", "Messages that were erased through this node.")

	consumerInfoDesc = describe("consumer_info", "Always 1, for each consumer that has a Label.", "name", "consumer", "label", "team")

	sendOutcomes    = [...]string{"queued", "spooled", "unavailable", "refused"}
	attemptFailures = [...]model.Reason{
		"", model.ReasonNoConnection, model.ReasonTimeout, model.ReasonBadStatus, model.ReasonRejected, model.ReasonDenied,
	}
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("jmsg_"+name, help, labels, nil)
}

// nameSeries counts for one message name.
type nameSeries struct {
	name                   string
	sends                  [len(sendOutcomes)]atomic.Int64
	received               atomic.Int64
	repeats                atomic.Int64
	untagged, earlyCancels atomic.Int64
	team                   atomic.Pointer[totals]
	// others has the times of the name's consumers that a compact scrape does not show one by one.
	others atomic.Pointer[histograms]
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

func (s *nameSeries) collect(to scrape) {
	for i, outcome := range sendOutcomes {
		to.keepingZeros(outcome == "unavailable").counter(sendsDesc, &s.sends[i], s.name, outcome)
	}
	to.keepingZeros(true).counter(receivedDesc, &s.received, s.name)
	to.counter(repeatsDesc, &s.repeats, s.name)
	to.counter(untaggedDesc, &s.untagged, s.name)
	to.counter(earlyCancelsDesc, &s.earlyCancels, s.name)
	if h := s.others.Load(); h != nil && to.compact {
		h.collect(to)
	}
}

type consumerLabels struct{ name, consumer, host string }

var (
	callbackLabels   = consumerLabels{consumer: "callback"}
	noConsumerLabels = consumerLabels{consumer: "none"}
)

// consumerSeries counts for one consumer.
type consumerSeries struct {
	labels   consumerLabels
	attempts [len(attemptFailures)]atomic.Int64
	dead     atomic.Int64
	team     atomic.Pointer[totals]
	// histograms are most of a scrape, so they wait for the first attempt.
	histograms atomic.Pointer[histograms]
}

func (s *consumerSeries) countAttempt(failure model.Reason) {
	if i := slices.Index(attemptFailures[:], failure); i >= 0 {
		s.attempts[i].Add(1)
	}
}

// collect always shows the dead from zero, so that an alert sees the first, and the
// delivered, so that the share of failures is never overstated.
func (s *consumerSeries) collect(to scrape) {
	l := s.labels
	for i, failure := range attemptFailures {
		to.keepingZeros(failure == "").counter(attemptsDesc, &s.attempts[i], l.name, l.consumer, l.host, string(cmp.Or(failure, "delivered")))
	}
	to.keepingZeros(true).counter(deadDesc, &s.dead, l.name, l.consumer, l.host)
	if h := s.histograms.Load(); h != nil && (h.pool == nil || !to.compact) {
		h.collect(to)
	}
}
