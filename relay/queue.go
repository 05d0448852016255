package relay

import (
	"slices"
	"time"

	"github.com/jmsg-relay/jmsg/internal/budget"
	"github.com/jmsg-relay/jmsg/model"
)

const (
	// fastPathLimit is the longest that a delivery holds the prefetch.
	fastPathLimit = time.Second
	// unsharedPrefetch is never lent to slow lanes. A prefetch this small limits the queue's rate by itself.
	unsharedPrefetch = 16
	// idleAfter is how long after its last delivery a lane counts as a neighbour that wants the prefetch.
	idleAfter = time.Minute
)

// queue is the lanes that share a prefetch. It sees to it that none of them takes that from the others.
type queue struct {
	relay    *Relay
	key      string
	settings model.Queue
	// served is false if the queue is held, or is for other nodes.
	served bool
	lanes  map[string]*lane
	// plain is the prefetch of the queue itself, and ordered that of its twin.
	plain, ordered prefetch
	// sweeping says that a sweep is set. One is for as long as a message is unacknowledged.
	sweeping bool
	// shared says that the last sweep found more than one lane in use.
	shared bool
}

// prefetch is the places for the unacknowledged messages of one source.
type prefetch struct {
	queue   *queue
	account *budget.Account
	// Of size places, unacked are taken, and lent of those wait for a slow lane's request.
	size, unacked, lent int
}

func newQueue(r *Relay, key string) *queue {
	q := &queue{relay: r, key: key, lanes: map[string]*lane{}, shared: true}
	q.plain = prefetch{queue: q, account: r.budget.NewAccount()}
	q.ordered = prefetch{queue: q, account: r.budget.NewAccount(), size: model.OrderedPrefetch}
	return q
}

func (p *prefetch) addLocked() {
	p.unacked++
	p.queue.setSweepLocked()
}

// leavesWorkLocked reports whether the queue can do without the message's place for a while: it has
// plenty of others, or enough deliveries wait in the message's lane to last through the next write.
func (m *unacked) leavesWorkLocked() bool {
	p := m.prefetch
	return p.unacked < p.size/4 || len(m.deliveries) > 0 && len(m.deliveries[0].lane.fresh) > p.size/4
}

// runsOutLocked reports whether half of the places are taken, or half of the bytes that the budget allows.
func (p *prefetch) runsOutLocked() bool {
	return p.unacked*2 >= p.size || p.account.Room() < p.queue.relay.budget.Free()/4
}

// mayLendLocked keeps slow lanes to a quarter of the places that may be lent.
func (p *prefetch) mayLendLocked() bool { return p.lent < (p.size-unsharedPrefetch)/4 }

// laneLocked returns the queue's lane to an endpoint, and makes it if there is none.
func (q *queue) laneLocked(e *endpoint) *lane {
	l := q.lanes[e.url]
	if l == nil {
		l = newLane(q, e)
		q.lanes[e.url], e.lanes = l, append(e.lanes, l)
	}
	return l
}

func (q *queue) eachLaneLocked(visit func(*lane)) {
	for _, l := range q.lanes {
		visit(l)
	}
}

func (q *queue) dropLaneLocked(l *lane) {
	delete(q.lanes, l.endpoint.url)
	l.endpoint.lanes = slices.DeleteFunc(l.endpoint.lanes, func(other *lane) bool { return other == l })
}

// holdLimitLocked is how long a lane may hold the prefetch while a neighbour has nothing to do.
// A prefetch that turns over at that pace still passes 2,000 messages a second.
func (q *queue) holdLimitLocked() time.Duration {
	if !q.shared {
		return fastPathLimit
	}
	return min(max(time.Duration(q.plain.size)*time.Second/2000, 10*time.Millisecond), fastPathLimit)
}

func (q *queue) setSweepLocked() {
	if !q.sweeping && q.plain.unacked+q.ordered.unacked > 0 && q.relay.life.Err() == nil {
		q.sweeping = true
		time.AfterFunc(min(q.holdLimitLocked()/2, fastPathLimit/10), q.sweep)
	}
}

// sweep takes from the fast path the deliveries that have been on it for too long.
func (q *queue) sweep() {
	q.relay.mu.Lock()
	defer q.relay.mu.Unlock()
	now := time.Now()
	inUse, starving := q.surveyLocked(now)
	q.shared = inUse > 1
	late := func(d *delivery) bool {
		if d.state != stateQueued && d.state != stateRunning {
			return false
		}
		held := now.Sub(d.since)
		return held > fastPathLimit || starving && held > q.holdLimitLocked() && d.unacked.prefetch.runsOutLocked()
	}
	for _, l := range q.lanes {
		l.releaseFillingLocked(late, now)
		if l.hasLocked(late) {
			l.turnSlowLocked()
		}
		for d := range l.eachRunningLocked {
			if now.Sub(d.since) > fastPathLimit {
				d.runUnderLeaseLocked()
			}
		}
	}
	q.sweeping = false
	q.setSweepLocked()
}

// surveyLocked counts the lanes that get deliveries, and reports whether one of them could take more.
func (q *queue) surveyLocked(now time.Time) (inUse int, starving bool) {
	for _, l := range q.lanes {
		if now.Sub(l.offeredAt) < idleAfter {
			inUse++
			starving = starving || len(l.fresh) == 0 && len(l.running) < l.slotsLocked() && l.gate.Barred(now) == ""
		}
	}
	return inUse, starving
}

// releaseFillingLocked sees to it that a batch which is slow to fill holds up nobody. That does not make its lane slow.
func (l *lane) releaseFillingLocked(late func(*delivery) bool, now time.Time) {
	for _, b := range l.batches {
		for _, d := range b.deliveries {
			if !b.full && d.state == stateQueued && (late(d) || now.Sub(d.since) > fastPathLimit/10 && d.unacked.isAwaitedLocked()) {
				d.waitUnderLeaseLocked()
			}
		}
	}
}

// isAwaitedLocked reports whether one of the message's deliveries, such as a retry, cannot go on until it is recorded.
func (m *unacked) isAwaitedLocked() bool {
	return slices.ContainsFunc(m.deliveries, func(d *delivery) bool { return d.state >= stateConcluded && !d.row.State.Finished() })
}

func (l *lane) hasLocked(matches func(*delivery) bool) bool {
	for d := range l.eachRunningLocked {
		if matches(d) {
			return true
		}
	}
	return slices.ContainsFunc(l.fresh, matches) ||
		slices.ContainsFunc(l.batches, func(b *batch) bool { return slices.ContainsFunc(b.deliveries, matches) })
}

// turnSlowLocked gives the prefetch back to the neighbours.
func (l *lane) turnSlowLocked() {
	l.slow = true
	l.deferQueuedLocked(func(d *delivery) model.Reason {
		if d.state == stateQueued {
			return model.ReasonBusy
		}
		return ""
	})
	for d := range l.eachRunningLocked {
		d.runSlowLocked()
	}
}
