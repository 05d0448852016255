package relay

import (
	"slices"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

const (
	// fastPathLimit is the longest that a job keeps its message unacknowledged.
	fastPathLimit = time.Second
	// unsharedPrefetch is never lent to slow lanes. A prefetch this small limits the queue's rate by itself.
	unsharedPrefetch = 16
)

// queue is the lanes that share one prefetch. It sees to it that none of them takes that from the others.
type queue struct {
	relay    *Relay
	settings model.Queue
	// served is false if the queue is held, or is for other nodes.
	served bool
	lanes  map[string]*lane
	// inHand counts the unacknowledged messages, and slowPlaces those that wait for a slow lane's request.
	inHand, slowPlaces int
	// watching says that a sweep is set. One is for as long as a message is in hand.
	watching bool
}

func newQueue(r *Relay) *queue { return &queue{relay: r, lanes: map[string]*lane{}} }

// lane returns the queue's lane to a target, and makes it if there is none.
func (q *queue) lane(t *target) *lane {
	l := q.lanes[t.url]
	if l == nil {
		l = newLane(q, t)
		q.lanes[t.url], t.lanes = l, append(t.lanes, l)
	}
	return l
}

func (q *queue) eachLane(visit func(*lane)) {
	for _, l := range q.lanes {
		visit(l)
	}
}

func (q *queue) dropLane(l *lane) {
	delete(q.lanes, l.target.url)
	l.target.lanes = slices.DeleteFunc(l.target.lanes, func(other *lane) bool { return other == l })
}

// offer gives a new job to its lane, or to the backlog.
func (q *queue) offer(j *job) {
	r := q.relay
	j.consumer = r.consumer(j.delivery.Ref)
	switch reason := standing(j.consumer); {
	case reason != "":
		r.park(j, reason)
	case !q.served:
		r.park(j, model.ReasonQueueHeld)
	default:
		q.lane(r.targets[j.consumer.ShownURL]).offer(j)
	}
}

// patience is how long a lane may keep a message from a neighbour that has nothing to do.
// A prefetch that turns over at that pace still passes 2,000 messages a second.
func (q *queue) patience() time.Duration {
	if len(q.lanes) == 1 {
		return fastPathLimit
	}
	return min(max(time.Duration(q.settings.QOS)*time.Second/2000, 10*time.Millisecond), fastPathLimit)
}

// admit counts a message in.
func (q *queue) admit() {
	q.inHand++
	q.watch()
}

func (q *queue) watch() {
	if !q.watching && q.inHand > 0 && q.relay.life.Err() == nil {
		q.watching = true
		time.AfterFunc(min(q.patience()/2, fastPathLimit/10), q.sweep)
	}
}

// sweep takes from the fast path the jobs that have been on it for too long.
func (q *queue) sweep() {
	q.relay.mu.Lock()
	defer q.relay.mu.Unlock()
	limit, now := fastPathLimit, time.Now()
	if q.starving() {
		limit = q.patience()
	}
	for _, l := range q.lanes {
		if l.holdsSince(now.Add(-limit)) {
			l.turnSlow()
		}
		for j := range l.running {
			if j.hand != nil && now.Sub(j.since) > fastPathLimit {
				j.settle()
			}
		}
	}
	q.watching = false
	q.watch()
}

// starving reports whether the prefetch is running out while a lane could take more.
func (q *queue) starving() bool {
	if q.inHand*2 < q.settings.QOS {
		return false
	}
	for _, l := range q.lanes {
		if len(l.fresh) == 0 && len(l.running) < l.slots() {
			return true
		}
	}
	return false
}

// holdSlow lets a slow lane's open request keep its message, while such requests have under a quarter
// of the prefetch that may be lent. Past that the request goes on under a lease.
func (q *queue) holdSlow(j *job) {
	switch {
	case j.hand == nil || j.slowPlace:
	case q.slowPlaces < (q.settings.QOS-unsharedPrefetch)/4:
		j.slowPlace = true
		q.slowPlaces++
	default:
		j.settle()
	}
}
