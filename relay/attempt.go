package relay

import (
	"cmp"
	"math/rand/v2"
	"time"

	"github.com/jmsg-relay/jmsg/internal/caller"
	"github.com/jmsg-relay/jmsg/model"
)

// start gives a job a slot, and makes its request.
func (l *lane) start(j *job, now time.Time) {
	r := l.relay
	at := r.store.Now()
	if aging(j, at) {
		// The store was slow or this node was frozen, and the row may soon be another's.
		r.park(j, model.ReasonBusy)
		return
	}
	j.phase = phaseRunning
	l.running[j] = struct{}{}
	if !j.fromBacklog {
		l.runningFresh++
	}
	l.target.started(j.probe, now)
	if !j.delivery.Ref.IsCallback() {
		j.delivery.URL = j.consumer.ShownURL
	}
	// The deadline counts from the check of the lease, so a node that freezes now sends nothing when it thaws.
	call := caller.Call{
		Message: j.message, Consumer: j.consumer, URL: j.delivery.URL,
		Attempt: j.delivery.Tries + 1, Replay: j.delivery.Replays, Deadline: now.Add(j.consumer.TimeOut),
	}
	r.working.Go(func() {
		answer := answer{Answer: r.caller.Post(r.open, call), at: at, duration: time.Since(now)}
		attempted := l.finish(j, answer)
		if r.options.OnAttempt != nil {
			r.options.OnAttempt(attempted)
		}
	})
}

// finish frees the slot, and passes on the outcome.
func (l *lane) finish(j *job, a answer) Attempted {
	r := l.relay
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(l.running, j)
	if !j.fromBacklog {
		l.runningFresh--
	}
	if !l.attempted {
		l.pace, l.attempted = a.duration, true
	}
	l.pace = max(time.Microsecond, l.pace+(a.duration-l.pace)/8)
	l.slow = l.slow && a.duration >= l.queue.patience()

	consumer := j.consumer
	if today := r.consumer(j.delivery.Ref); today != nil && !today.Invalid {
		consumer = today
	}
	a.spared = a.CutOff || j.probe && a.Down()
	judge(&j.delivery, a, consumer, r.options.Node, r.store.Now(), rand.Float64())
	r.conclude(j)
	l.learn(j, a)
	return Attempted{Message: j.message, Delivery: j.delivery, Failure: a.Failure, Duration: a.duration}
}

// learn tells the target of an answer, and moves on every lane that this concerns.
func (l *lane) learn(j *job, a answer) {
	t, now := l.target, time.Now()
	before, shared := t.barred(now), t.cap(now) < unlimited
	if j.delivery.Ref.IsCallback() {
		a.RetryAfter = 0 // it speaks for one URL, and this lane has a whole host
	}
	t.finished(j.message.ID, a, now)
	after := t.barred(now)
	if before != after {
		l.relay.log.Info("a consumer's state changed", "url", t.url, "state", cmp.Or(after, "available"), "error", t.lastError)
	}
	if shared || before != "" || after != "" {
		// The other lanes go first, or this one would keep every shared slot.
		for _, other := range t.lanes {
			if after != "" {
				other.evictAll(after)
			}
			if other != l {
				other.pump()
			}
		}
	}
	l.pump()
}
