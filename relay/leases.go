package relay

import (
	"context"
	"math"
	"math/rand/v2"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

const (
	// leaseTerm is how long a dead or frozen node's deliveries wait for another.
	leaseTerm = 20 * time.Second
	// renewAge is the age at which a lease is renewed, and past which no attempt starts on it.
	renewAge = 5 * time.Second
)

func newToken() int64 { return 1 + rand.Int64N(math.MaxInt64) }

// hold notes that the job's row is, or is about to be, leased to this node.
func (r *Relay) hold(j *job, token int64, until time.Time) {
	j.delivery.Lease, j.delivery.DueAt = token, until
	r.leases[j.delivery.ID] = j
}

func (r *Relay) letGo(j *job) {
	j.delivery.Lease = 0
	delete(r.leases, j.delivery.ID)
}

// aging reports whether the job has a lease that is no longer fresh.
func aging(j *job, now time.Time) bool {
	return j.delivery.Lease != 0 && j.delivery.DueAt.Sub(now) < leaseTerm-renewAge
}

// renewLeases extends the leases of open requests. No other job is kept long enough to need it.
func (r *Relay) renewLeases(ctx context.Context) error {
	now := r.store.Now()
	var held []model.Delivery
	r.mu.Lock()
	for _, j := range r.leases {
		if j.phase == phaseRunning && aging(j, now) {
			held = append(held, j.delivery)
		}
	}
	r.mu.Unlock()
	until := now.Add(leaseTerm)
	if err := r.store.Renew(ctx, held, until); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, d := range held {
		if j := r.leases[d.ID]; j != nil && j.delivery.Lease == d.Lease {
			j.delivery.DueAt = until
		}
	}
	return nil
}
