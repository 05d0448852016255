package relay

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// lane is everything that one queue sends to one URL from this node.
type lane struct {
	relay  *Relay
	queue  *queue
	target *target
	// fresh jobs came from the broker, and claimed ones from the backlog. Both wait for a slot.
	fresh, claimed []*job
	promised       int
	running        map[*job]struct{}
	runningFresh   int
	// slow says that the lane has held up its neighbours, so no new job waits in it.
	slow bool
	// pace is a moving average of the attempts' durations, and a guess until the lane has attempted one.
	pace      time.Duration
	attempted bool
	// due has, for each consumer that may have a backlog, when to claim from it, by the store's clock.
	due      map[model.Ref]time.Time
	claiming bool
	// timer pumps when a row falls due or the target is ready again.
	timer *time.Timer
}

func newLane(q *queue, t *target) *lane {
	l := &lane{
		relay: q.relay, queue: q, target: t, pace: 20 * time.Millisecond,
		running: map[*job]struct{}{}, due: map[model.Ref]time.Time{},
	}
	l.timer = time.AfterFunc(time.Hour, func() {
		l.relay.mu.Lock()
		defer l.relay.mu.Unlock()
		l.pump()
	})
	l.timer.Stop()
	return l
}

func (l *lane) slots() int {
	return min(cmp.Or(l.target.maxParallel, l.queue.settings.ParallelCount), l.queue.settings.QOS)
}

func (l *lane) freeSlots(now time.Time) int {
	return max(0, min(l.slots()-len(l.running), l.target.room(now)))
}

// finishesIn estimates how many jobs the lane gets through in the given time.
func (l *lane) finishesIn(span time.Duration) int {
	if l.slow {
		return 0
	}
	return int(span.Seconds() * min(float64(l.slots())/l.pace.Seconds(), l.target.perSecond()))
}

// barred says why the lane takes no job at all now, if that is so.
func (l *lane) barred(now time.Time) model.Reason {
	switch {
	case l.relay.stopping:
		return model.ReasonBusy
	case !l.queue.served:
		return model.ReasonQueueHeld
	}
	return l.target.barred(now)
}

// offer takes a job that has just come from the broker, or parks it.
func (l *lane) offer(j *job) {
	now := time.Now()
	j.lane, j.since = l, now
	switch reason := l.barred(now); {
	case reason != "":
		l.relay.park(j, reason)
	case j.hand.MaybeSeen:
		l.promise(j, now)
	case !l.slow && l.target.limiter == nil:
		j.phase, l.fresh = phaseWaiting, append(l.fresh, j)
		l.pump()
	case len(l.fresh) == 0 && l.startsAtOnce(now):
		l.start(j, now)
		if l.slow {
			l.queue.holdSlow(j)
		}
	default:
		l.relay.park(j, l.target.whyFull(now))
	}
}

// promise has a job that may be a repeat recorded before its attempt, leased if the lane can soon start it.
func (l *lane) promise(j *job, now time.Time) {
	room := 0
	if !l.queuesBehindBacklog() {
		room = min(l.finishesIn(fastPathLimit/2), 2*l.queue.settings.QOS)
	}
	if l.startsAtOnce(now) {
		room += int(min(float64(l.freeSlots(now)), max(1, l.target.perSecond()/2)))
	}
	if l.promised+len(l.fresh) >= room {
		l.relay.park(j, l.target.whyFull(now))
		return
	}
	l.promised++
	j.phase = phasePromised
	j.settle()
}

// keepPromise takes a promised job now that its message is recorded, or forgets it if it has no row.
func (l *lane) keepPromise(j *job, void bool) {
	l.promised--
	if void {
		j.phase = phaseDone
		l.relay.letGo(j)
	} else if l.admit(j) {
		l.fresh = append(l.fresh, j)
	}
	l.pump()
}

// admit readies a leased job to wait for a slot, or parks it if things changed while the store was busy.
func (l *lane) admit(j *job) bool {
	j.lane, j.phase, j.since = l, phaseWaiting, time.Now()
	reason := l.misfit(j)
	if barred := l.barred(j.since); reason == "" && (!j.probe || barred != model.ReasonBreakerOpen) {
		reason = barred
	}
	if reason != "" {
		l.relay.park(j, reason)
	}
	return reason == ""
}

// misfit gives the job today's consumer, and says why that is not to be attempted in this lane, if so.
func (l *lane) misfit(j *job) model.Reason {
	j.consumer = l.relay.consumer(j.delivery.Ref)
	if reason := standing(j.consumer); reason != "" {
		return reason
	}
	if !j.delivery.Ref.IsCallback() && l.relay.targets[j.consumer.ShownURL] != l.target {
		return model.ReasonBusy
	}
	return ""
}

// mayStartFresh reports whether a slot is free for a new job. While rows are due, half are kept for them.
func (l *lane) mayStartFresh(now time.Time) bool {
	return l.freeSlots(now) > 0 && (l.runningFresh < min(l.slots(), l.target.cap(now))/2 || !l.hasBacklog())
}

// queuesBehindBacklog reports whether new jobs would use up a rate limit that due rows are waiting for.
func (l *lane) queuesBehindBacklog() bool { return l.target.limiter != nil && l.hasBacklog() }

func (l *lane) startsAtOnce(now time.Time) bool {
	return l.mayStartFresh(now) && l.target.readyIn(now) == 0 && !l.queuesBehindBacklog()
}

// pump starts what can start, claims what is due, and sets the timer for what must wait.
func (l *lane) pump() {
	if l.relay.stopping || !l.queue.served {
		return
	}
	now := time.Now()
	for l.target.barred(now) == "" && l.target.readyIn(now) == 0 {
		j := l.next(now)
		if j == nil {
			break
		}
		l.start(j, now)
	}
	if wait := l.target.readyIn(now); wait > 0 && len(l.fresh)+len(l.claimed) > 0 {
		l.timer.Reset(wait)
	}
	if len(l.due) > 0 && !l.claiming {
		l.considerClaim(now)
	}
}

func (l *lane) next(now time.Time) *job {
	var line *[]*job
	switch {
	case len(l.claimed) > 0 && l.freeSlots(now) > 0 && (len(l.running)-l.runningFresh <= l.runningFresh || len(l.fresh) == 0 || !l.mayStartFresh(now)):
		line = &l.claimed
	case len(l.fresh) > 0 && l.mayStartFresh(now):
		line = &l.fresh
	default:
		return nil
	}
	j := (*line)[0]
	(*line)[0], *line = nil, (*line)[1:]
	return j
}

// holdsSince reports whether a job has kept its message since before the given time.
func (l *lane) holdsSince(before time.Time) bool {
	late := func(j *job) bool { return j.hand != nil && !j.slowPlace && j.since.Before(before) }
	for j := range l.running {
		if late(j) {
			return true
		}
	}
	return slices.ContainsFunc(l.fresh, late)
}

// turnSlow gives the prefetch back to the neighbours.
func (l *lane) turnSlow() {
	l.slow = true
	l.evict(func(j *job) model.Reason {
		if j.hand == nil {
			return ""
		}
		return model.ReasonBusy
	})
	for j := range l.running {
		l.queue.holdSlow(j)
	}
}

// evict parks each job that waits for a slot and for which there is a reason.
func (l *lane) evict(reasonFor func(*job) model.Reason) {
	parked := func(j *job) bool {
		reason := reasonFor(j)
		if reason != "" {
			l.relay.park(j, reason)
		}
		return reason != ""
	}
	l.fresh, l.claimed = slices.DeleteFunc(l.fresh, parked), slices.DeleteFunc(l.claimed, parked)
}

func (l *lane) evictAll(reason model.Reason) { l.evict(func(*job) model.Reason { return reason }) }

// evictStale gives back the leased jobs that the lane took in the belief that it would soon start them.
func (l *lane) evictStale(now time.Time) {
	l.evict(func(j *job) model.Reason {
		if j.hand != nil || now.Sub(j.since) < 2*fastPathLimit {
			return ""
		}
		l.slow = true
		return model.ReasonBusy
	})
}

// review brings the lane in line with a new plan.
func (l *lane) review() {
	r := l.relay
	l.evict(func(j *job) model.Reason { return cmp.Or(l.misfit(j), l.barred(time.Now())) })
	maps.DeleteFunc(l.due, func(ref model.Ref, _ time.Time) bool { return r.backlogLane(ref) != l })
	if r.targets[l.target.url] != l.target || r.queues[model.NameKey(l.queue.settings.Name)] != l.queue {
		// No sweep will see this lane again.
		for j := range l.running {
			j.settle()
		}
		l.queue.dropLane(l)
	}
	l.pump()
}
