package relay

import (
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// phase is how far a job has come in this node's memory.
type phase int

const (
	// phaseDone is a job that no lane has: it has its outcome, or it is left to the backlog.
	phaseDone phase = iota
	// phasePromised is a job that its lane takes once the message is recorded, and so known to be new.
	phasePromised
	phaseWaiting
	phaseRunning
)

// job is a delivery that this node has in memory. It is kept safe in one of two ways: on the
// fast path its message is still unacknowledged, and after that it has a backlog row under a lease.
type job struct {
	message  *model.Message
	delivery model.Delivery
	consumer *model.Consumer
	lane     *lane
	phase    phase
	// since is when it joined its lane.
	since time.Time
	// hand is set for as long as the job keeps its message from being recorded.
	hand *hand
	// slowPlace says that it has one of the places in the prefetch that slow lanes share.
	slowPlace bool
	// committed says that its message is written. Until then a change to its row must queue behind the message.
	committed bool
	// fromBacklog marks a claimed job, and probe one that was claimed to test an open breaker.
	fromBacklog, probe bool
}

// settle lets the job's message be recorded. If the job is not done by then, it goes on under a lease.
func (j *job) settle() {
	h := j.hand
	if h == nil {
		return
	}
	j.hand = nil
	if j.slowPlace {
		h.queue.slowPlaces--
	}
	h.settleOne()
}

// conclude passes on the delivery as it now stands: with its message, or as a change to its row.
func (r *Relay) conclude(j *job) {
	j.phase = phaseDone
	if lease := j.delivery.Lease; lease != 0 {
		r.letGo(j)
		recorder := r.recorders.messages
		if j.committed {
			recorder = r.recorders.changes
		}
		recorder.add(entry{change: &model.Change{Delivery: j.delivery, Lease: lease}})
	}
	j.settle()
}

// park leaves a job that has not started to the backlog, due at once.
func (r *Relay) park(j *job, reason model.Reason) {
	j.delivery.Reason, j.delivery.DueAt = reason, r.store.Now()
	r.conclude(j)
}
