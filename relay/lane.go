package relay

import (
	"cmp"
	"slices"
	"time"

	"github.com/jmsg-relay/jmsg/internal/budget"
	"github.com/jmsg-relay/jmsg/internal/flow"
	"github.com/jmsg-relay/jmsg/model"
)

// lane is everything that one queue sends to one URL from this node.
type lane struct {
	relay    *Relay
	queue    *queue
	endpoint *endpoint
	gate     *flow.Gate // the endpoint's

	// fresh deliveries came from the broker, and claimed ones from the backlog. Both wait for a slot.
	fresh, claimed []*delivery
	// batches are where the deliveries of a consumer with a BatchSize wait, in place of those two.
	batches []*batch
	// running has the open requests. runningFresh counts those from the broker, and runningBytes their bodies and the batches'.
	running      map[*post]struct{}
	runningFresh int
	runningBytes int64
	offeredAt    time.Time
	// slow says that the lane has held up its neighbours, so no new delivery waits in it.
	slow bool
	// pace is a moving average of the attempts' durations, and a guess until the lane has attempted one.
	pace      time.Duration
	attempted bool
	// timer pumps when a row falls due, a batch has waited enough, or the gate lets more through.
	timer *time.Timer

	// due has, for each consumer that may have a backlog, when to claim from it, by the store's clock.
	due      map[model.Ref]time.Time
	claiming bool
	// account is charged for the claimed bodies, and claimCost is the largest of the last claim.
	account   *budget.Account
	claimCost int64
	// troubleAt is when the lane last had a sign that the store is away, or lacks outcomes.
	troubleAt time.Time
}

func newLane(q *queue, e *endpoint) *lane {
	l := &lane{
		relay: q.relay, queue: q, endpoint: e, gate: &e.gate, pace: 20 * time.Millisecond,
		running: map[*post]struct{}{}, due: map[model.Ref]time.Time{}, account: q.relay.budget.NewAccount(),
	}
	l.timer = time.AfterFunc(time.Hour, func() {
		l.relay.mu.Lock()
		defer l.relay.mu.Unlock()
		l.pumpLocked()
	})
	l.timer.Stop()
	return l
}

// laneForLocked gives a new delivery today's consumer, and returns its lane, or else why it must wait in the backlog.
func (q *queue) laneForLocked(d *delivery) (*lane, model.Reason) {
	d.consumer = q.relay.consumerLocked(d.row.Ref)
	if reason := heldByConfig(d.consumer); reason != "" {
		return nil, reason
	}
	if !q.served {
		return nil, model.ReasonQueueHeld
	}
	if d.hasWrongBody() {
		return nil, model.ReasonBusy
	}
	return q.laneLocked(q.relay.endpoints[d.consumer.ShownURL]), ""
}

// admissionLocked returns the next state of a delivery that has just come from the broker.
// With stateDone it is to be deferred to the backlog, for the reason given.
func (l *lane) admissionLocked(d *delivery, now time.Time) (state, model.Reason) {
	mayBeRepeat := d.unacked.MaybeSeen && !d.unacked.record.Reserved
	switch reason := l.barredLocked(now); {
	case reason == model.ReasonBreakerOpen && !mayBeRepeat && l.gate.ReadyIn(now) == 0 && l.freeSlotsLocked(now) > 0 && !l.relay.writable():
		return stateRunning, "" // no probe can come from the backlog
	case reason != "":
		return stateDone, reason
	case mayBeRepeat:
		return stateDone, l.gate.WhyFull(now) // its record tells whether it is one
	case d.batched():
		return l.batchAdmissionLocked(now)
	case !l.slow && !l.gate.RateLimited():
		return stateQueued, ""
	case len(l.fresh) == 0 && l.startsAtOnceLocked(now):
		return stateRunning, ""
	}
	return stateDone, l.gate.WhyFull(now)
}

// barredLocked says why the lane takes no delivery at all now, if that is so.
func (l *lane) barredLocked(now time.Time) model.Reason {
	switch {
	case l.relay.stopping:
		return model.ReasonBusy
	case !l.queue.served:
		return model.ReasonQueueHeld
	}
	return l.gate.Barred(now)
}

// refusesLeasedLocked says why a claimed delivery is not to be attempted after all, if so.
func (l *lane) refusesLeasedLocked(d *delivery, now time.Time) model.Reason {
	reason := cmp.Or(l.revalidateLocked(d), l.barredLocked(now))
	if d.origin == asProbe && reason == model.ReasonBreakerOpen && l.freeSlotsLocked(now) > 0 {
		return ""
	}
	return reason
}

// revalidateLocked gives the delivery today's consumer, and says why that is not to be attempted in this lane, if so.
func (l *lane) revalidateLocked(d *delivery) model.Reason {
	before := d.consumer
	d.consumer = l.relay.consumerLocked(d.row.Ref)
	if reason := heldByConfig(d.consumer); reason != "" {
		return reason
	}
	if !d.row.Ref.IsCallback() && l.relay.endpoints[d.consumer.ShownURL] != l.endpoint || d.hasWrongBody() {
		return model.ReasonBusy
	}
	if before != nil && (before.BatchSize != d.consumer.BatchSize || before.BatchWait != d.consumer.BatchWait) {
		return model.ReasonBusy
	}
	return ""
}

// enqueueLocked has a delivery wait for a slot: in a batch, or else in the given line.
func (l *lane) enqueueLocked(d *delivery, line *[]*delivery) {
	if d.batched() {
		l.joinBatchLocked(d)
	} else {
		*line = append(*line, d)
	}
}

func (l *lane) hasQueuedLocked() bool { return len(l.fresh)+len(l.claimed)+len(l.batches) > 0 }

// takeNextLocked removes and returns the request to start now, or nil. Claimed and fresh deliveries share the slots evenly.
func (l *lane) takeNextLocked(now time.Time) *post {
	if !l.hasQueuedLocked() || l.freeSlotsLocked(now) == 0 || l.gate.Barred(now) != "" || l.gate.ReadyIn(now) > 0 {
		return nil
	}
	if batch := l.takeBatchLocked(now); batch != nil {
		return batch
	}
	waiting := &l.claimed
	if len(l.fresh) > 0 && l.mayStartFreshLocked(now) && (len(l.claimed) == 0 || len(l.running) > 2*l.runningFresh) {
		waiting = &l.fresh
	}
	if len(*waiting) == 0 {
		return nil
	}
	d := (*waiting)[0]
	(*waiting)[0], *waiting = nil, (*waiting)[1:]
	return requestFor(d)
}

func (l *lane) slotsLocked() int {
	return min(cmp.Or(l.gate.MaxParallel(), l.queue.settings.ParallelCount), l.queue.settings.QOS)
}

// usableSlotsLocked leaves out those that an adaptive consumer has no room for at present.
func (l *lane) usableSlotsLocked() int { return min(l.slotsLocked(), l.gate.Adapted()) }

func (l *lane) freeSlotsLocked(now time.Time) int {
	return max(0, min(l.slotsLocked()-len(l.running), l.gate.Room(now)))
}

// mayStartFreshLocked reports whether a slot is free for a new delivery. While rows are due, half are kept for them.
// Requests that hang keep their bodies, so a lane's may take no more of the budget than is left for others.
func (l *lane) mayStartFreshLocked(now time.Time) bool {
	return l.freeSlotsLocked(now) > 0 && (l.runningFresh == 0 || l.runningBytes <= l.relay.budget.Free()) &&
		(l.runningFresh < min(l.slotsLocked(), l.gate.Width(now))/2 || !l.hasBacklogLocked())
}

// queuesBehindBacklogLocked reports whether new deliveries would use up a rate limit that due rows are waiting for.
func (l *lane) queuesBehindBacklogLocked() bool { return l.gate.RateLimited() && l.hasBacklogLocked() }

func (l *lane) startsAtOnceLocked(now time.Time) bool {
	return l.mayStartFreshLocked(now) && l.gate.ReadyIn(now) == 0 && !l.queuesBehindBacklogLocked()
}

// finishesInLocked estimates how many deliveries the lane gets through in the given time.
func (l *lane) finishesInLocked(span time.Duration) int {
	if l.slow {
		return 0
	}
	return int(span.Seconds() * min(float64(l.usableSlotsLocked())/l.pace.Seconds(), l.gate.PerSecond()))
}

func (l *lane) occupySlotLocked(rq *post, now time.Time) {
	l.running[rq] = struct{}{}
	l.countRunningLocked(rq, 1)
	l.gate.Started(rq.probe, now)
}

// countRunningLocked counts a request in with 1, and out with -1. A batch's body is a copy, so it has a charge of its own.
func (l *lane) countRunningLocked(rq *post, sign int64) {
	if d := rq.first(); rq.batchBytes > 0 {
		cost := l.relay.budget.CostOf(rq.batchBytes)
		l.relay.acked.Add(sign * cost)
		l.runningBytes += sign * 2 * cost
	} else if d.origin == fromBroker {
		l.runningFresh, l.runningBytes = l.runningFresh+int(sign), l.runningBytes+sign*d.charge.bytes
	}
}

// eachRunningLocked yields the deliveries of the open requests.
func (l *lane) eachRunningLocked(yield func(*delivery) bool) {
	for rq := range l.running {
		for _, d := range rq.deliveries {
			if !yield(d) {
				return
			}
		}
	}
}

// vacateSlotLocked learns from an answer. It returns the URL's other lanes that this concerns, and why the URL is barred now, if it is.
func (l *lane) vacateSlotLocked(rq *post, a answer) (others []*lane, barred model.Reason) {
	delete(l.running, rq)
	l.countRunningLocked(rq, -1)
	if !l.attempted {
		l.pace, l.attempted = a.duration, true
	}
	l.pace = max(time.Microsecond, l.pace+(a.duration-l.pace)/8)
	l.slow = l.slow && a.duration >= l.queue.holdLimitLocked()

	now := time.Now()
	before, shared := l.gate.Barred(now), l.gate.Width(now) < flow.Unlimited
	l.endpoint.learnLocked(rq, a, now)
	if barred = l.gate.Barred(now); barred != before {
		l.relay.log.Info("a consumer's state changed", "url", l.endpoint.url, "state", cmp.Or(barred, "available"), "error", l.endpoint.lastError)
	}
	if len(l.endpoint.lanes) > 1 && (shared || before != "" || barred != "") {
		others = slices.DeleteFunc(slices.Clone(l.endpoint.lanes), func(other *lane) bool { return other == l })
	}
	return others, barred
}

// setTimerLocked wakes the lane for the first thing that only time keeps it from: a claim, its rate, the ramp, or a batch.
func (l *lane) setTimerLocked(claimIn time.Duration, now time.Time) {
	queued, first := l.hasQueuedLocked(), claimIn
	sooner := func(wait time.Duration) {
		if wait > 0 && (first == 0 || wait < first) {
			first = wait
		}
	}
	if queued {
		sooner(l.gate.ReadyIn(now))
	}
	if queued || len(l.due) > 0 {
		sooner(l.gate.WidensIn(now))
	}
	for _, b := range l.batches {
		sooner(l.readyInLocked(b, now))
	}
	if first > 0 {
		l.timer.Reset(first)
	}
}
