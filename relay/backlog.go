package relay

import (
	"errors"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

const (
	// pollInterval is how soon a row that another node wrote, or gave up, is seen.
	pollInterval = 400 * time.Millisecond
	// claimAhead is how much work a quick lane claims beyond its free slots, so that it never waits for the store.
	claimAhead    = 100 * time.Millisecond
	maxClaimAhead = 500
)

var errBodyCut = errors.New("the history does not hold the whole message")

// pollBacklog tells the lanes when their rows are due. It is one query for all of them.
func (r *Relay) pollBacklog() {
	for {
		select {
		case <-r.life.Done():
			return
		case <-r.pollNow:
		case <-time.After(pollInterval):
		}
		if r.currentConfig() == nil {
			continue
		}
		// The periodic jobs report a database that is away.
		backlog, err := r.store.Backlog(r.life)
		now := time.Now()
		r.mu.Lock()
		r.dropIdleCallbackLanes()
		r.eachLane(func(l *lane) { l.evictStale(now) })
		if err == nil {
			r.noteDue(backlog)
			r.orphans.find(backlog, r.config, now)
		}
		r.mu.Unlock()
	}
}

// backlogLane returns the lane that claims a ref's rows on this node, or nil if none does now.
func (r *Relay) backlogLane(ref model.Ref) *lane {
	if ref.IsCallback() {
		return r.callbackLane(ref)
	}
	consumer := r.consumer(ref)
	if standing(consumer) != "" {
		return nil
	}
	q := r.queues[model.NameKey(consumer.Route.Queue)]
	if !q.served {
		return nil
	}
	return q.lane(r.targets[consumer.ShownURL])
}

// noteDue passes due times on to their lanes.
func (r *Relay) noteDue(dues []model.Due) {
	first := map[model.Ref]time.Time{}
	for _, due := range dues {
		keepEarlier(first, due)
	}
	for ref, at := range first {
		if l := r.backlogLane(ref); l != nil {
			keepEarlier(l.due, model.Due{Ref: ref, At: at})
			l.pump()
		}
	}
}

func keepEarlier(times map[model.Ref]time.Time, due model.Due) {
	if at, known := times[due.Ref]; (!known || due.At.Before(at)) && due.At.Before(model.Never) {
		times[due.Ref] = due.At
	}
}

func (l *lane) firstDue() model.Due {
	first := model.Due{At: model.Never}
	for ref, at := range l.due {
		if at.Before(first.At) {
			first = model.Due{Ref: ref, At: at}
		}
	}
	return first
}

// hasBacklog reports whether rows are due, as far as the lane knows.
func (l *lane) hasBacklog() bool {
	return len(l.claimed) > 0 || l.claiming || len(l.due) > 0 && !l.firstDue().At.After(l.relay.store.Now())
}

// considerClaim claims if rows are due and the lane can soon start them. If that is a matter of time, it sets the timer.
func (l *lane) considerClaim(now time.Time) {
	due, t := l.firstDue(), l.target
	ahead := min(l.finishesIn(claimAhead), maxClaimAhead)
	wait := t.readyIn(now)
	if ahead > 0 && t.barred(now) == "" {
		wait = 0
	}
	if wait = max(wait, due.At.Sub(l.relay.store.Now())); wait > 0 {
		if len(l.fresh)+len(l.claimed) == 0 || t.readyIn(now) == 0 {
			l.timer.Reset(wait)
		}
		return
	}
	claim := model.Claim{Ref: due.Ref, Limit: l.freeSlots(now) + ahead - len(l.claimed)}
	switch {
	case t.breaker.open:
		claim.Limit, claim.LeastTried = min(l.freeSlots(now), 1), true
	case len(l.claimed) > ahead/2:
		return
	case t.limiter != nil:
		claim.Limit = min(claim.Limit, 1+int(2*claimAhead.Seconds()*t.perSecond()))
	}
	if claim.Limit <= 0 {
		return
	}
	if claim.LeastTried {
		// Keeps the target's other lanes from probing too.
		t.breaker.probeAt = now.Add(firstProbeWait)
	}
	delete(l.due, due.Ref)
	l.claiming = true
	l.relay.working.Go(func() { l.claim(claim) })
}

// claim leases rows and takes them as jobs. After an error the next poll brings the lane back to them.
func (l *lane) claim(claim model.Claim) {
	r := l.relay
	rows, next, err := r.claimRows(claim)
	config := r.currentConfig()
	jobs := make([]*job, len(rows))
	for i, row := range rows {
		jobs[i] = &job{message: row.Message, delivery: row.Delivery, fromBacklog: true, committed: true, probe: claim.LeastTried}
		r.screen(jobs[i], config.Consumer(claim.Ref))
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	l.claiming = false
	if err != nil {
		r.log.Debug("cannot claim from the backlog", "error", err)
	} else if r.backlogLane(claim.Ref) == l {
		keepEarlier(l.due, model.Due{Ref: claim.Ref, At: next})
	}
	for _, j := range jobs {
		l.takeClaimed(j)
	}
	l.pump()
}

func (r *Relay) claimRows(claim model.Claim) ([]model.Claimed, time.Time, error) {
	// Outcomes go first: after an outage their leases have lapsed, and a claim would repeat them.
	if !r.recorders.awaitRoom(r.open) {
		return nil, model.Never, nil
	}
	r.claimSlots <- struct{}{}
	defer func() { <-r.claimSlots }()
	claim.Lease, claim.Until = newToken(), r.store.Now().Add(leaseTerm)
	return r.store.Claim(r.life, claim)
}

// screen ends a claimed job that is not to be attempted. The filter runs again before a first attempt,
// since a replay, or a row that was invalid when the message came, has not been through it.
func (r *Relay) screen(j *job, consumer *model.Consumer) {
	d, now := &j.delivery, r.store.Now()
	if j.message == nil {
		endWithError(d, model.ReasonUnreadable, errBodyCut, r.options.Node, now)
		return
	}
	if standing(consumer) != "" {
		return
	}
	j.message.Name = consumer.Route.Name
	if d.Tries > 0 {
		return
	}
	if wanted, err := wants(consumer, j.message); err != nil {
		endWithError(d, model.ReasonFilterError, err, r.options.Node, now)
	} else if !wanted {
		end(d, model.StateCancelled, model.ReasonFiltered, now)
	}
}

func (l *lane) takeClaimed(j *job) {
	r := l.relay
	if same := r.leases[j.delivery.ID]; same != nil {
		// Its lease lapsed while the database was away, and this node still has it.
		r.hold(same, j.delivery.Lease, j.delivery.DueAt)
		return
	}
	r.leases[j.delivery.ID] = j
	switch {
	case j.delivery.State.Finished():
		r.conclude(j)
	case !l.admit(j):
	case j.probe:
		l.start(j, j.since)
	default:
		l.claimed = append(l.claimed, j)
	}
}
