package relay

import (
	"slices"
	"time"

	"github.com/jmsg-relay/jmsg/internal/caller"
	"github.com/jmsg-relay/jmsg/model"
)

const (
	// claimGrace is how long past its time a batch waits for rows that are due, such as those of a pattern's other names.
	claimGrace = 500 * time.Millisecond
	// freeShare bounds a batch that is filling to this part of the free budget, so that waiting takes it from nobody.
	freeShare = 8
)

// batch is a request that waits in its lane, and meanwhile takes more deliveries of one consumer row.
type batch struct {
	post
	row int64
	// sendAt is when it stops waiting for more, and full says that it takes none.
	sendAt time.Time
	full   bool
	// claimed says that it has a delivery from the backlog.
	claimed bool
}

func (d *delivery) batched() bool { return d.consumer.BatchSize > 0 }

// batchAdmissionLocked is admissionLocked for a consumer with batches. Behind a full batch that cannot start, a delivery
// waits only while the prefetch bounds their number.
func (l *lane) batchAdmissionLocked(now time.Time) (state, model.Reason) {
	switch {
	case (l.slow || l.gate.RateLimited()) && slices.ContainsFunc(l.batches, func(b *batch) bool { return b.full }):
		return stateDone, l.gate.WhyFull(now)
	case l.slow:
		return stateLeasedQueued, ""
	}
	return stateQueued, ""
}

// joinBatchLocked adds a delivery to the batch that its row is filling, or begins one.
func (l *lane) joinBatchLocked(d *delivery) {
	bytes, sendAt := int64(caller.BytesInBatch(d.message)), d.since.Add(l.batchWaitLocked(d))
	at := slices.IndexFunc(l.batches, func(b *batch) bool { return b.row == d.consumer.ID && !b.full })
	if at >= 0 && l.batches[at].batchBytes+bytes > caller.MaxBatchBytes {
		l.batches[at].full, at = true, -1
	}
	if at < 0 {
		at, l.batches = len(l.batches), append(l.batches, &batch{row: d.consumer.ID, sendAt: sendAt})
	}
	b := l.batches[at]
	b.deliveries, b.batchBytes = append(b.deliveries, d), b.batchBytes+bytes
	b.full, b.claimed = len(b.deliveries) >= d.consumer.BatchSize, b.claimed || d.origin != fromBroker
	if sendAt.Before(b.sendAt) {
		b.sendAt = sendAt
	}
}

// batchWaitLocked is how long a delivery may yet wait for others. Its time in the backlog counts, and it waits only once.
// So neither a retry nor a key's next message waits anew. One that can expire keeps half of its time for the attempt.
func (l *lane) batchWaitLocked(d *delivery) time.Duration {
	if d.row.Tries > 0 || d.row.Replays > 0 {
		return 0
	}
	wait, now := d.consumer.BatchWait, l.relay.store.Now()
	age := max(0, min(now.Sub(d.message.SentAt), now.Sub(d.message.DeliverAt)))
	if d.origin != fromBroker {
		wait -= age
	}
	if d.consumer.ExpireAfter > 0 {
		wait = min(wait, d.consumer.ExpireAfter/2-age)
	}
	return max(0, wait)
}

// readyInLocked is how long it is until the batch should start.
func (l *lane) readyInLocked(b *batch, now time.Time) time.Duration {
	if b.full || b.batchBytes > l.relay.budget.Free()/freeShare {
		return 0
	}
	wait := b.sendAt.Sub(now)
	if d := b.deliveries[0]; d.journaled {
		wait = min(wait, d.since.Add(leaseTerm/2).Sub(now)) // its lease cannot be renewed
	}
	if wait <= 0 && l.hasBacklogLocked() {
		wait += claimGrace
	}
	return max(0, wait)
}

// takeBatchLocked removes and returns the first batch that is ready, unless a single delivery has waited longer.
func (l *lane) takeBatchLocked(now time.Time) *post {
	at := slices.IndexFunc(l.batches, func(b *batch) bool { return l.readyInLocked(b, now) == 0 })
	if at < 0 || len(l.running) > 0 && l.runningBytes > l.relay.budget.Free() {
		return nil
	}
	b := l.batches[at]
	for _, singles := range [...][]*delivery{l.fresh, l.claimed} {
		if len(singles) > 0 && singles[0].since.Before(b.deliveries[0].since) {
			return nil
		}
	}
	l.batches = slices.Delete(l.batches, at, at+1)
	return &b.post
}

// claimedBatchesLocked counts the full batches that came, at least in part, from the backlog.
func (l *lane) claimedBatchesLocked() (count int) {
	for _, b := range l.batches {
		if b.full && b.claimed {
			count++
		}
	}
	return count
}

// batchPlaces is what a consumer adds to its queue's prefetch: room for a batch that fills, and for one that is on its way.
// An ordered name needs none, since its deliveries come through the backlog.
func batchPlaces(consumer *model.Consumer) int {
	if consumer.Route.Ordered {
		return 0
	}
	return 2 * consumer.BatchSize
}
