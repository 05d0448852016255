package relay

import (
	"context"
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
	// prepareLimit bounds the work on one claim's bodies, which would otherwise outlast its lease every time.
	prepareLimit = time.Second
)

var errBodyCut = errors.New("the history does not hold the whole message")

// pollBacklog tells the lanes when their rows are due. It is one query for all of them.
func (r *Relay) pollBacklog(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.pollNow:
		case <-time.After(pollInterval):
		}
		if r.currentConfig() == nil {
			continue
		}
		// The node reports a database that is away.
		backlog, err := r.store.Backlog(ctx)
		// An outcome in the journal may be that of a lease that looks lapsed.
		claimable := err == nil && r.writable()
		troubled := !claimable || r.options.JournalBehind != nil && r.options.JournalBehind()
		now := time.Now()
		r.mu.Lock()
		r.dropIdleCallbackLanesLocked(now)
		if claimable {
			r.noteDueLocked(backlog)
			r.orphans.findLocked(backlog, r.config, now)
		}
		if troubled {
			r.eachLaneLocked(func(l *lane) { l.troubleAt = now })
		}
		r.mu.Unlock()
	}
}

// backlogLaneLocked returns the lane that claims a ref's rows on this node, or nil if none does now.
func (r *Relay) backlogLaneLocked(ref model.Ref) *lane {
	if ref.IsCallback() {
		return r.callbackLaneLocked(ref)
	}
	consumer := r.consumerLocked(ref)
	if heldByConfig(consumer) != "" {
		return nil
	}
	q := r.queues[model.NameKey(consumer.Route.Queue)]
	if !q.served {
		return nil
	}
	return q.laneLocked(r.endpoints[consumer.ShownURL])
}

// noteDueLocked passes due times on to their lanes.
func (r *Relay) noteDueLocked(dues []model.Due) {
	first := map[model.Ref]time.Time{}
	for _, due := range dues {
		keepEarlier(first, due)
	}
	for ref, at := range first {
		if l := r.backlogLaneLocked(ref); l != nil {
			keepEarlier(l.due, model.Due{Ref: ref, At: at})
			l.pumpLocked()
		}
	}
}

func keepEarlier(times map[model.Ref]time.Time, due model.Due) {
	if at, known := times[due.Ref]; (!known || due.At.Before(at)) && due.At.Before(model.Never) {
		times[due.Ref] = due.At
	}
}

func (l *lane) firstDueLocked() model.Due {
	first := model.Due{At: model.Never}
	for ref, at := range l.due {
		if at.Before(first.At) {
			first = model.Due{Ref: ref, At: at}
		}
	}
	return first
}

// hasBacklogLocked reports whether rows are due, as far as the lane knows.
func (l *lane) hasBacklogLocked() bool {
	return len(l.claimed) > 0 || l.claiming || len(l.due) > 0 && !l.firstDueLocked().At.After(l.relay.store.Now())
}

// considerClaimLocked claims if rows are due and the lane can soon start them. If that is a matter of time, it says how long.
func (l *lane) considerClaimLocked(now time.Time) time.Duration {
	if len(l.due) == 0 || l.claiming {
		return 0
	}
	due, ahead := l.firstDueLocked(), min(l.finishesInLocked(claimAhead), maxClaimAhead)
	// ahead, waiting and the claim's limit count requests at first.
	waiting, perRequest := len(l.claimed), 1
	if size := l.relay.consumerLocked(due.Ref).BatchSize; size > 0 {
		ahead, waiting, perRequest = max(1, min(ahead, maxClaimAhead/size)), l.claimedBatchesLocked(), size
	}
	wait := l.gate.ReadyIn(now)
	if ahead > 0 && l.gate.Barred(now) == "" {
		wait = 0
	}
	if wait = max(wait, due.At.Sub(l.relay.store.Now())); wait > 0 {
		return wait
	}
	claim := model.Claim{Ref: due.Ref, Limit: l.freeSlotsLocked(now) + ahead - waiting}
	switch {
	case l.gate.BreakerOpen():
		claim.Limit, claim.LeastTried = min(l.freeSlotsLocked(now), 1), true
	case waiting > ahead/2:
		return 0
	case l.gate.RateLimited():
		claim.Limit = min(claim.Limit, 1+int(2*claimAhead.Seconds()*l.gate.PerSecond()))
	}
	if claim.Limit <= 0 {
		return 0
	}
	if claim.LeastTried {
		l.gate.ExpectProbe(now)
	} else if perRequest > 1 {
		claim.Limit = min(claim.Limit*perRequest, model.MaxBatchSize)
	}
	delete(l.due, due.Ref)
	l.claiming = true
	credit := l.claimCost
	l.relay.working.Go(func() { l.claim(claim, credit) })
	return 0
}

// claim leases rows and takes them as deliveries, once the budget has given it credit for one body.
// After an error the next poll brings the lane back to them.
func (l *lane) claim(claim model.Claim, credit int64) {
	r := l.relay
	l.account.Take(r.taking, credit)
	rows, next, err := l.claimRows(claim, credit)
	deliveries, largest := make([]*delivery, len(rows)), int64(0)
	for i, row := range rows {
		deliveries[i] = newClaimed(row, claim, l)
	}
	prepared := r.prepareClaimed(deliveries, r.currentConfig().Consumer(claim.Ref), credit+l.account.Room())

	r.mu.Lock()
	defer r.mu.Unlock()
	l.claiming = false
	if err != nil {
		r.log.Debug("cannot claim from the backlog", "error", err)
		l.troubleAt = time.Now()
	} else if r.backlogLaneLocked(claim.Ref) == l {
		keepEarlier(l.due, model.Due{Ref: claim.Ref, At: next})
	}
	for i, d := range deliveries {
		cost := d.charge.bytes
		fits := i < prepared && (cost <= credit || l.account.Try(cost-credit))
		if largest = max(largest, cost); fits {
			credit = max(0, credit-cost)
		} else {
			d.charge.bytes = 0
		}
		l.takeClaimedLocked(d, fits)
	}
	l.account.Release(credit)
	if len(deliveries) > 0 {
		l.claimCost = largest
	}
	l.pumpLocked()
}

func (l *lane) claimRows(claim model.Claim, credit int64) ([]model.Claimed, time.Time, error) {
	r := l.relay
	if !r.changes.AwaitRoom(r.taking, l.queue.key) || r.taking.Err() != nil {
		return nil, model.Never, nil
	}
	r.claimSlots <- struct{}{}
	defer func() { <-r.claimSlots }()
	r.mu.Lock()
	claim.SkipLapsed = time.Since(l.troubleAt) < lapseGrace
	r.mu.Unlock()
	held := newLease(r.store.Now())
	claim.Lease, claim.Until, claim.MaxBytes = held.token, held.until, max(1, credit+l.account.Room())
	return r.store.Claim(r.life, claim)
}

func newClaimed(claimed model.Claimed, claim model.Claim, l *lane) *delivery {
	d := &delivery{
		state: stateLeasedQueued, origin: fromBacklog, row: claimed.Delivery, message: claimed.Message, lane: l,
		lease: lease{token: claimed.Delivery.Lease, until: claimed.Delivery.DueAt}, charge: &charge{account: l.account, users: 1},
	}
	d.row.Lease = 0
	if claim.LeastTried {
		d.origin = asProbe
	}
	if d.message != nil {
		d.charge.bytes = l.relay.budget.Cost(d.message.Body)
	}
	return d
}

// prepareClaimed screens and transforms deliveries, and charges each for its new body. It returns
// how many it got to before those filled the room, or its time was up. The rest go back to the backlog.
func (r *Relay) prepareClaimed(deliveries []*delivery, consumer *model.Consumer, room int64) int {
	began := time.Now()
	for i, d := range deliveries {
		if i > 0 && (room < 0 || time.Since(began) > prepareLimit) {
			return i
		}
		r.screen(d, consumer)
		if d.transform(consumer, r.options.Node, r.store.Now()) {
			d.charge.bytes = r.budget.Cost(d.message.Body)
			room -= int64(len(d.message.Body))
		}
	}
	return len(deliveries)
}

// screen ends the row of a claimed delivery that is not to be attempted. The filter and the contract run again before
// a first attempt, since a replay, or a row that was invalid when the message came, has not been through them.
func (r *Relay) screen(d *delivery, consumer *model.Consumer) {
	row, now := &d.row, r.store.Now()
	if d.message == nil {
		endWithError(row, model.ReasonUnreadable, errBodyCut, r.options.Node, now)
		return
	}
	if heldByConfig(consumer) != "" {
		return
	}
	// A replay can give a pattern a message of a name that it does not get.
	var contract model.BodySchema
	if consumer.Pattern == "" || row.NameKey == consumer.NameKey {
		d.message.Name, contract = consumer.Route.Name, consumer.Route.BodySchema
	}
	if hasExpired(row, consumer, now) {
		end(row, model.StateDead, model.ReasonExpired, now)
		return
	}
	if row.Tries > 0 {
		return
	}
	wanted, err := wants(consumer, d.message)
	if !wanted && err == nil {
		end(row, model.StateCancelled, model.ReasonFiltered, now)
	} else if breach := contract.Check(d.message); breach != nil {
		endWithError(row, model.ReasonInvalidBody, breach, r.options.Node, now)
	} else if err != nil {
		endWithError(row, model.ReasonFilterError, err, r.options.Node, now)
	}
}
