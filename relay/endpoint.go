package relay

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/jmsg-relay/jmsg/internal/flow"
	"github.com/jmsg-relay/jmsg/model"
)

// endpoint is one URL, and what all of this node's lanes to it share: its gate and its health.
type endpoint struct {
	url   string
	lanes []*lane
	gate  flow.Gate
	trend flow.Trend
	// lastError is that of the latest attempt, for the log.
	lastError string
}

func (e *endpoint) learnLocked(rq *post, a answer, now time.Time) {
	if a.CutOff {
		e.gate.Abandoned()
		return
	}
	for _, d := range rq.deliveries {
		own := a.For(d.row.MessageID)
		e.trend.Add(flow.Outcome{Message: d.row.MessageID, At: a.at, Failure: own.Failure, Error: own.Detail})
	}
	e.lastError = a.Detail
	row := &rq.first().row
	if row.Ref.IsCallback() {
		a.RetryAfter = 0 // it speaks for one URL, and this endpoint is a whole host
	}
	e.gate.Finished(row.MessageID, a.Down(), a.duration, a.RetryAfter, now)
	if a.Down() {
		for _, d := range rq.deliveries[1:] {
			e.gate.AlsoDown(d.row.MessageID, now)
		}
	}
}

// Health describes the consumers that this node serves. Each row has one entry.
func (r *Relay) Health() []model.Health {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.config == nil {
		return nil
	}
	var health []model.Health
	now := time.Now()
	for row := range model.ByRow(r.config.Consumers) {
		var lanes []*lane
		for _, consumer := range row {
			if l := r.backlogLaneLocked(consumer.Ref); l != nil && !slices.Contains(lanes, l) {
				lanes = append(lanes, l)
			}
		}
		if len(lanes) > 0 {
			health = append(health, rowHealthLocked(row[0].ID, lanes, now))
		}
	}
	return health
}

// rowHealthLocked sums up a row's lanes, of which a pattern has one for each queue. They share their gate's limits.
func rowHealthLocked(consumerID int64, lanes []*lane, now time.Time) model.Health {
	sum, gate := lanes[0].healthLocked(consumerID, now), lanes[0].gate
	for _, l := range lanes[1:] {
		next := l.healthLocked(consumerID, now)
		sum.Running, sum.Slots = sum.Running+next.Running, sum.Slots+next.Slots
		sum.Slow, sum.AttemptMs, sum.Waits = sum.Slow || next.Slow, max(sum.AttemptMs, next.AttemptMs), cmp.Or(sum.Waits, next.Waits)
	}
	sum.Slots = min(sum.Slots, gate.Adapted(), cmp.Or(gate.MaxParallel(), sum.Slots))
	return sum
}

func (l *lane) healthLocked(consumerID int64, now time.Time) model.Health {
	health := model.Health{
		ConsumerID: consumerID, Running: len(l.running), Slots: l.usableSlotsLocked(), Slow: l.slow, AttemptMs: l.pace.Milliseconds(),
		Waits: l.gate.Barred(now),
	}
	l.endpoint.trend.Describe(&health)
	if !l.attempted {
		health.AttemptMs = 0
	}
	switch {
	case health.Waits != "":
		health.ResumesAt = now.Add(l.gate.ReadyIn(now)).Round(time.Second).UTC()
	case l.hasBacklogLocked() && l.gate.WhyFull(now) == model.ReasonRateLimit:
		health.Waits = model.ReasonRateLimit
	}
	return health
}

// callbackConsumer stands in for the row that a task's callback does not have. Its retries span about a day.
var callbackConsumer = &model.Consumer{
	TimeOut: model.DefaultTimeOut,
	Route:   &model.Route{},
	Retry:   model.Retry{Count: 35, Delay: time.Second, Backoff: 2, MaxDelay: time.Hour},
}

func newCallbackQueue(r *Relay) *queue {
	q := newQueue(r, "")
	q.settings, q.served, q.shared = model.Queue{QOS: model.DefaultQOS, ParallelCount: model.DefaultParallelCount}, true, false
	return q
}

// callbackLaneLocked returns the lane of one callback host. Its endpoint has no breaker, since a host's URLs differ.
func (r *Relay) callbackLaneLocked(ref model.Ref) *lane {
	name := "callback host " + strconv.FormatInt(int64(ref), 16)
	if l := r.callbacks.lanes[name]; l != nil {
		return l
	}
	return r.callbacks.laneLocked(&endpoint{url: name})
}

// dropIdleCallbackLanesLocked keeps the number of lanes to that of the hosts with work.
func (r *Relay) dropIdleCallbackLanesLocked(now time.Time) {
	r.callbacks.eachLaneLocked(func(l *lane) {
		if len(l.due)+len(l.running)+len(l.claimed) == 0 && !l.claiming && now.Sub(l.troubleAt) > lapseGrace {
			l.timer.Stop()
			r.callbacks.dropLaneLocked(l)
		}
	})
}
