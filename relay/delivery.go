package relay

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/jmsg-relay/jmsg/internal/budget"
	"github.com/jmsg-relay/jmsg/internal/recorder"
	"github.com/jmsg-relay/jmsg/model"
)

// state is where a delivery stands in this node's memory. doc.go has the table. Only this file changes one.
type state int

const (
	stateNew state = iota
	stateQueued
	stateRunning
	stateRunningSlow
	stateLeasedQueued
	stateLeasedRunning
	stateConcluded
	stateDone
)

func (s state) holdsPrefetch() bool { return s <= stateRunningSlow }

// origin is where a delivery came from. It never changes.
type origin int

const (
	fromBroker origin = iota
	fromBacklog
	// asProbe was claimed from the backlog to test an open breaker.
	asProbe
)

// unacked is a message that was read from the broker and is not yet acknowledged.
type unacked struct {
	model.Received
	// prefetch is where it takes up a place. returned is closed when its subscription has ended.
	prefetch *prefetch
	returned <-chan struct{}
	charge   charge
	// onlyFailures is its name's History = failures, and order stands for its order key if that counts.
	onlyFailures bool
	order        model.ID
	deliveries   []*delivery
	// holders counts the deliveries that hold the prefetch.
	holders int
	record  model.Record
	// reservation is its hold on its ID, if the record is Reserved.
	reservation lease
}

// delivery is one message on its way to one consumer, while this node has it in memory.
type delivery struct {
	state  state
	origin origin
	// row is what the store is to have.
	row      model.Delivery
	message  *model.Message
	charge   *charge
	consumer *model.Consumer
	// transformedFor is the consumer whose Transform made the body of message, if any did.
	transformedFor *model.Consumer
	// unacked is set until the message is recorded, and so until the row exists.
	unacked *unacked
	lease   lease
	// journaled says that its row went to the journal, so the store may not have it yet.
	journaled bool
	lane      *lane
	// since is when it joined its lane, or when its batch started.
	since time.Time
	// request is set while that is open.
	request *post
}

// charge is a body's part of the budget, which goes back when the last of its users is through.
type charge struct {
	account *budget.Account
	bytes   int64
	users   int
}

func (c *charge) releaseLocked() {
	if c.users--; c.users == 0 {
		c.account.Release(c.bytes)
	}
}

// Step 1: each delivery of a new message is offered to its lane.

func (r *Relay) dispatch(messages []*unacked) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, m := range messages {
		m.prefetch.addLocked()
		// The message holds itself until all its deliveries are offered, and its body until it is acknowledged.
		m.holders, m.charge.users = len(m.deliveries)+1, len(m.deliveries)+1
		for _, d := range m.deliveries {
			r.offerLocked(d)
		}
		m.releasePrefetchLocked()
	}
}

func (r *Relay) offerLocked(d *delivery) {
	if d.row.Reason != "" { // the reader has given it an outcome
		r.concludeLocked(d)
		return
	}
	l, reason := d.unacked.prefetch.queue.laneForLocked(d)
	if l == nil {
		r.deferToBacklogLocked(d, reason)
		return
	}
	now := time.Now()
	d.lane, d.since, l.offeredAt = l, now, now
	switch next, reason := l.admissionLocked(d, now); next {
	case stateQueued, stateLeasedQueued:
		d.moveLocked(next)
		l.enqueueLocked(d, &l.fresh)
		l.pumpLocked()
	case stateRunning:
		l.startLocked(requestFor(d), now)
		if l.slow {
			d.runSlowLocked()
		}
	default:
		r.deferToBacklogLocked(d, reason)
	}
}

// Step 2: a lane starts a request whenever it has a free slot.

// pumpLocked starts what can start, claims what is due, and sets the timer for what must wait.
func (l *lane) pumpLocked() {
	if l.relay.stopping || !l.queue.served {
		return
	}
	now := time.Now()
	for next := l.takeNextLocked(now); next != nil; next = l.takeNextLocked(now) {
		l.startLocked(next, now)
	}
	l.setTimerLocked(l.considerClaimLocked(now), now)
}

func (l *lane) startLocked(rq *post, now time.Time) {
	r := l.relay
	startedAt := r.store.Now()
	rq.deliveries = slices.DeleteFunc(rq.deliveries, func(d *delivery) bool { return !r.beginAttemptLocked(d, startedAt) })
	if len(rq.deliveries) == 0 {
		return
	}
	rq.worker, rq.probe = r.takeWorkerLocked(), rq.first().origin == asProbe || l.gate.BreakerOpen()
	for _, d := range rq.deliveries {
		if d.request = rq; d.batched() {
			d.since = now // the time that it took to fill does not make the consumer slow
		}
	}
	l.occupySlotLocked(rq, now)
	// The deadline counts from the check of the lease, so a node that freezes now sends nothing when it thaws.
	call := rq.call(now)
	if slices.ContainsFunc(rq.deliveries, func(d *delivery) bool { return !d.row.Order.IsZero() }) {
		call.Recheck = func() { r.recheckLeases(now) } // a deadline can be longer than a lease
	}
	rq.worker.jobs <- func(ctx context.Context) {
		a := answer{Answer: r.sender.Post(ctx, call), at: startedAt, duration: time.Since(now), probe: rq.probe}
		for _, attempted := range l.finish(rq, a) {
			r.options.OnAttempt(attempted)
		}
	}
}

// beginAttemptLocked reports whether the delivery may be sent. If not, it has given it an outcome.
func (r *Relay) beginAttemptLocked(d *delivery, now time.Time) bool {
	switch {
	case d.holdIsAging(now):
		// The store was slow or this node was frozen, and the delivery may soon be another's.
		r.deferToBacklogLocked(d, model.ReasonBusy)
		return false
	case hasExpired(&d.row, d.consumer, now):
		end(&d.row, model.StateDead, model.ReasonExpired, now)
		r.concludeLocked(d)
		return false
	case d.state.holdsPrefetch():
		d.moveLocked(stateRunning)
	default:
		d.moveLocked(stateLeasedRunning)
	}
	if !d.row.Ref.IsCallback() {
		d.row.URL = d.consumer.ShownURL
	}
	return true
}

// Step 3: the answer gives each delivery its outcome, and frees the slot for the next request.

// finish returns the attempts that Options.OnAttempt is to be told of.
func (l *lane) finish(rq *post, a answer) (attempts []Attempted) {
	r := l.relay
	r.mu.Lock()
	defer r.mu.Unlock()
	r.releaseWorkerLocked(rq.worker)
	others, barred := l.vacateSlotLocked(rq, a)
	// With one jitter, what failed together is retried together.
	now, jitter := r.store.Now(), rand.Float64()
	for _, d := range rq.deliveries {
		consumer, own := d.consumer, a.of(d)
		if today := r.consumerLocked(d.row.Ref); today != nil && !today.Invalid {
			consumer = today
		}
		judge(&d.row, own, consumer, r.options.Node, now, jitter)
		if r.options.OnAttempt != nil {
			attempts = append(attempts, Attempted{Message: d.message, Delivery: d.row, Failure: own.Failure, Duration: a.duration})
		}
		d.request = nil
		r.concludeLocked(d)
	}
	// The other lanes to the URL go first, or this one would keep every slot that they share.
	for _, next := range append(others, l) {
		if barred != "" {
			next.deferAllLocked(barred)
		}
		next.pumpLocked()
	}
	return attempts
}

// deferToBacklogLocked gives a delivery that has not started the outcome "waiting", due at once.
func (r *Relay) deferToBacklogLocked(d *delivery, reason model.Reason) {
	d.row.Reason, d.row.DueAt = reason, r.store.Now()
	r.concludeLocked(d)
}

// concludeLocked passes an outcome on. Without a lease it goes with the message. With one it is a change to the row.
func (r *Relay) concludeLocked(d *delivery) {
	d.dropBodyLocked()
	if d.lease.token == 0 {
		d.moveLocked(stateDone)
		return
	}
	d.moveLocked(stateConcluded)
	if d.unacked == nil {
		r.recordChangeLocked(d)
	}
}

func (d *delivery) dropBodyLocked() {
	d.charge.releaseLocked()
	d.message, d.charge = nil, nil
}

// Step 4: once no delivery holds the prefetch, the message goes to the recorder.

// moveLocked is the one place where a delivery's state changes.
func (d *delivery) moveLocked(to state) {
	from := d.state
	d.state = to
	if to == stateRunningSlow {
		d.unacked.prefetch.lent++
	}
	if from == stateRunningSlow {
		d.unacked.prefetch.lent--
	}
	if from.holdsPrefetch() && !to.holdsPrefetch() {
		d.unacked.releasePrefetchLocked()
	}
}

func (m *unacked) releasePrefetchLocked() {
	if m.holders--; m.holders == 0 {
		m.recordLocked()
	}
}

// recordLocked hands the message to a recorder, which calls messagesRecorded once it is written.
func (m *unacked) recordLocked() {
	q := m.prefetch.queue
	r := q.relay
	delivered := !slices.ContainsFunc(m.deliveries, func(d *delivery) bool { return d.row.State != model.StateDelivered })
	if delivered && m.onlyFailures && !m.MaybeSeen {
		r.acknowledgeLocked(m) // the history is to keep nothing of it
		return
	}
	m.record.Deliveries = make([]model.Delivery, len(m.deliveries))
	for i, d := range m.deliveries {
		m.record.Deliveries[i] = d.row
		if d.state != stateDone {
			d.lease, r.leased[d] = newLease(r.store.Now()), struct{}{}
			m.record.Deliveries[i].Lease = d.lease.token
		}
	}
	writer := r.messages
	if !m.order.IsZero() {
		writer = r.ordered
	}
	writer.Add(recorder.Entry[*unacked]{
		Owner: m, Record: &m.record, Queue: q.key, Order: m.order, Returned: m.returned,
		MayLinger: delivered && m.leavesWorkLocked(),
	})
}

// Step 5: the store or the journal has the message, so the broker may forget it.

func (r *Relay) messagesRecorded(result recorder.Result[*unacked]) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, m := range result.Written {
		r.acknowledgeLocked(m)
	}
	for _, m := range result.Written {
		r.resumeLocked(m, result.Journaled || !m.record.Duplicate, result.Journaled)
	}
	for _, m := range result.Dropped {
		r.forgetLocked(m)
		r.resumeLocked(m, false, false)
	}
	r.noteDueLocked(result.Due)
}

func (r *Relay) acknowledgeLocked(m *unacked) {
	m.Ack()
	r.forgetLocked(m)
}

func (r *Relay) forgetLocked(m *unacked) {
	m.prefetch.unacked--
	if c := &m.charge; c.users > 1 {
		c.account.Move(c.bytes, r.acked)
		c.account = r.acked
	}
	m.charge.releaseLocked()
}

// That is the whole way of most messages. The rest is for deliveries that go on under a lease.

// resumeLocked moves on the deliveries that waited for their rows. There are none if the message was a repeat, or was dropped.
func (r *Relay) resumeLocked(m *unacked, hasRows, journaled bool) {
	for _, d := range m.deliveries {
		if d.unacked, d.journaled = nil, journaled; !hasRows {
			r.dropLeaseLocked(d)
		}
		switch {
		case d.state == stateConcluded && hasRows:
			r.recordChangeLocked(d)
		case d.state == stateConcluded:
			d.moveLocked(stateDone)
		case d.state == stateLeasedRunning && hasRows:
			d.lease.allowRenewal(r.store.Now())
		}
	}
}

// takeClaimedLocked takes a delivery from the backlog, unless its row has just ended or its body does not fit the budget.
func (l *lane) takeClaimedLocked(d *delivery, fits bool) {
	l.relay.leased[d] = struct{}{}
	switch {
	case d.row.State.Finished():
		l.relay.concludeLocked(d)
	case !fits:
		l.relay.deferToBacklogLocked(d, model.ReasonBusy)
	default:
		l.queueLeasedLocked(d)
	}
}

// queueLeasedLocked has a delivery wait for a slot, or defers it if things changed while the store was busy.
func (l *lane) queueLeasedLocked(d *delivery) {
	d.since = time.Now()
	d.moveLocked(stateLeasedQueued)
	switch reason := l.refusesLeasedLocked(d, d.since); {
	case reason != "":
		l.relay.deferToBacklogLocked(d, reason)
	case l.gate.BreakerOpen():
		l.startLocked(requestFor(d), d.since) // it is the probe
	default:
		l.enqueueLocked(d, &l.claimed)
	}
}

// runSlowLocked lets a slow lane's open request go on holding the prefetch, if a place can be lent to it.
func (d *delivery) runSlowLocked() {
	if d.state == stateRunning && d.unacked.prefetch.mayLendLocked() {
		d.moveLocked(stateRunningSlow)
	} else if d.state == stateRunning {
		d.moveLocked(stateLeasedRunning)
	}
}

// runUnderLeaseLocked has an open request release the prefetch.
func (d *delivery) runUnderLeaseLocked() { d.moveLocked(stateLeasedRunning) }

// waitUnderLeaseLocked has a delivery release the prefetch, and keep its place in its batch.
func (d *delivery) waitUnderLeaseLocked() { d.moveLocked(stateLeasedQueued) }

// deferQueuedLocked defers each delivery that waits for a slot and for which there is a reason.
func (l *lane) deferQueuedLocked(reasonFor func(*delivery) model.Reason) {
	deferred := func(d *delivery) bool {
		reason := reasonFor(d)
		if reason != "" {
			l.relay.deferToBacklogLocked(d, reason)
		}
		return reason != ""
	}
	l.fresh, l.claimed = slices.DeleteFunc(l.fresh, deferred), slices.DeleteFunc(l.claimed, deferred)
	l.batches = slices.DeleteFunc(l.batches, func(b *batch) bool {
		b.deliveries = slices.DeleteFunc(b.deliveries, deferred)
		return len(b.deliveries) == 0
	})
}

func (l *lane) deferAllLocked(reason model.Reason) {
	l.deferQueuedLocked(func(*delivery) model.Reason { return reason })
}

func (r *Relay) recordChangeLocked(d *delivery) {
	change := &model.Change{Delivery: d.row, Lease: d.lease.token}
	if consumer := r.consumerLocked(d.row.Ref); consumer != nil {
		change.Delivery.HoldOnDead = consumer.HoldOnDead
	}
	r.changes.Add(recorder.Entry[*delivery]{
		Owner: d, Change: change, Queue: d.lane.queue.key, FollowsJournal: d.journaled,
		MayLinger: d.row.State == model.StateDelivered && d.row.Order.IsZero(),
	})
}

func (r *Relay) changesRecorded(result recorder.Result[*delivery]) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, d := range result.Written {
		r.dropLeaseLocked(d)
		d.moveLocked(stateDone)
	}
	r.noteDueLocked(result.Due)
}

func (r *Relay) dropLeaseLocked(d *delivery) {
	d.lease = lease{}
	delete(r.leased, d)
}
