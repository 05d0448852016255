package relay

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/jmsg-relay/jmsg/internal/waits"
	"github.com/jmsg-relay/jmsg/model"
)

const (
	// leaseTerm is how long a dead or frozen node's deliveries wait for another.
	leaseTerm = 20 * time.Second
	// renewAge is the age at which a lease is renewed, and past which no attempt starts on it.
	renewAge      = 5 * time.Second
	renewInterval = time.Second
	watchInterval = 400 * time.Millisecond
	// lapseGrace is how long after an outage a lane leaves lapsed leases alone, so that their
	// holders can write their outcomes first. It outlasts the store's wait for a stalled connection.
	lapseGrace = 10 * time.Second
)

var (
	errLeaseLapsed = errors.New("its lease could not be renewed")
	errLeaseLost   = errors.New("the delivery was cancelled, or passed to another node")
)

// lease is this node's hold on a backlog row, by the store's clock. A token of 0 is none.
type lease struct {
	token int64
	until time.Time
	// lost says that the row has another lease, or none.
	lost bool
}

func newToken() int64 { return 1 + rand.Int64N(math.MaxInt64) }

func newLease(now time.Time) lease { return lease{token: newToken(), until: now.Add(leaseTerm)} }

func (l lease) aging(now time.Time) bool { return l.until.Sub(now) < leaseTerm-renewAge }

// holdIsAging reports whether the delivery's lease, or else its message's reservation, is too old to start a request on.
// A lease in the journal cannot be renewed, so without the store it serves for its whole term.
func (d *delivery) holdIsAging(now time.Time) bool {
	if d.unacked != nil && d.lease.token == 0 {
		return d.unacked.MaybeSeen && d.unacked.reservation.aging(now)
	}
	return d.lease.aging(now) && (!d.journaled || d.lane.relay.writable() || now.After(d.lease.until))
}

// allowRenewal is for a lease that has just been written. The recorder started it anew, however long it had waited.
func (l *lease) allowRenewal(now time.Time) {
	if soon := now.Add(renewAge); l.until.Before(soon) {
		l.until = soon
	}
}

// renewLeases extends the leases of open requests, of batches that wait, and of unwritten outcomes. No other is kept long enough to need it.
func (r *Relay) renewLeases(ctx context.Context) {
	for waits.Pause(ctx, renewInterval) {
		now := r.store.Now()
		aging, open := r.leasesToCheck(now)
		// The recorders and the node report a store that is away.
		if err := errors.Join(r.renew(ctx, aging, now.Add(leaseTerm)), r.cutOffLost(ctx, open)); err != nil {
			r.log.Debug("cannot renew leases", "error", err)
		}
	}
}

// heldRows are deliveries, each with its row's ID and lease as they were at one moment.
type heldRows struct {
	deliveries map[model.ID]*delivery
	rows       []model.Delivery
}

func (h *heldRows) addLocked(d *delivery) {
	if h.deliveries == nil {
		h.deliveries = map[model.ID]*delivery{}
	}
	row := d.row
	row.Lease, row.DueAt = d.lease.token, d.lease.until
	h.deliveries[row.ID], h.rows = d, append(h.rows, row)
}

func (r *Relay) leasesToCheck(now time.Time) (aging, open heldRows) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for d := range r.leased {
		if d.unacked != nil || d.state == stateLeasedQueued && (!d.batched() || d.journaled) {
			continue
		}
		if d.state == stateLeasedQueued {
			// Its lease must stay young enough to start on. An older one may have lapsed, and is given back.
			if !d.lease.aging(now) && d.lease.aging(now.Add(3*renewInterval)) {
				aging.addLocked(d)
			}
			open.addLocked(d)
			continue
		}
		if d.lease.aging(now) {
			aging.addLocked(d)
		}
		if d.state == stateLeasedRunning && !d.journaled && time.Since(d.since) > renewInterval {
			open.addLocked(d)
		}
	}
	return aging, open
}

func (r *Relay) renew(ctx context.Context, held heldRows, until time.Time) error {
	if len(held.rows) == 0 {
		return nil
	}
	if err := r.store.Renew(ctx, held.rows, until); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cutOffLapsingLocked(time.Now()) // after a freeze, the rows may no longer have these leases
	for _, d := range held.deliveries {
		d.lease.until = until
	}
	return nil
}

func (r *Relay) cutOffLost(ctx context.Context, held heldRows) error {
	if len(held.rows) == 0 || r.options.LostLeases == nil {
		return nil
	}
	lost, err := r.options.LostLeases(ctx, held.rows)
	r.mu.Lock()
	defer r.mu.Unlock()
	lanes := map[*lane]bool{}
	for _, id := range lost {
		d := held.deliveries[id]
		d.lease.lost, lanes[d.lane] = true, true
		// A batch goes on for as long as one of its deliveries is wanted, unless the lost one's key may now move on.
		if d.request != nil && (!d.row.Order.IsZero() || !slices.ContainsFunc(d.request.deliveries, func(d *delivery) bool { return !d.lease.lost })) {
			d.request.worker.cutOff(errLeaseLost)
		}
	}
	for l := range lanes {
		l.deferStaleLocked(time.Now())
	}
	return err
}

// watchLeases never waits for the store, so it acts in time when renewals hang.
func (r *Relay) watchLeases(ctx context.Context) {
	for waits.Pause(ctx, watchInterval) {
		r.mu.Lock()
		now := time.Now()
		r.eachLaneLocked(func(l *lane) {
			if l.deferStaleLocked(now); len(l.batches) > 0 {
				l.pumpLocked() // the budget may have run short
			}
		})
		r.cutOffLapsingLocked(now)
		r.retireWorkersLocked((len(r.idle) + 1) / 2)
		r.mu.Unlock()
	}
}

// deferStaleLocked gives back the leased deliveries that the lane took in the belief that it would soon start them.
// One in a batch stays for as long as its lease is good.
func (l *lane) deferStaleLocked(now time.Time) {
	l.deferQueuedLocked(func(d *delivery) model.Reason {
		switch {
		case d.state != stateLeasedQueued:
		case d.batched():
			if d.lease.lost || d.holdIsAging(l.relay.store.Now()) {
				return model.ReasonBusy
			}
		case now.Sub(d.since) >= 2*fastPathLimit:
			l.slow = true
			return model.ReasonBusy
		}
		return ""
	})
}

// recheckLeases lets a request that started at a time write only under a good lease. After a freeze, watchLeases is too late for that.
func (r *Relay) recheckLeases(started time.Time) {
	if time.Since(started) < leaseTerm-2*renewAge {
		return // it started on a young one
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cutOffLapsingLocked(time.Now())
}

// cutOffLapsingLocked ends a request before another node may claim its row, and start the same or the key's next.
// A row in the journal has no order key, and its lease begins only when the store gets it.
func (r *Relay) cutOffLapsingLocked(now time.Time) {
	soon := r.store.Now().Add(2 * watchInterval)
	for d := range r.leased {
		if d.unacked == nil && !d.journaled && d.lease.until.Before(soon) {
			d.lane.troubleAt = now
			if d.state == stateLeasedRunning {
				d.request.worker.cutOff(errLeaseLapsed)
			}
		}
	}
}
