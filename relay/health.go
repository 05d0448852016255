package relay

import (
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// Health describes the consumers that this node serves.
func (r *Relay) Health() []model.Health {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.config == nil {
		return nil
	}
	var health []model.Health
	now := time.Now()
	for _, consumer := range r.config.Consumers {
		if l := r.backlogLane(consumer.Ref); l != nil {
			health = append(health, l.health(consumer.ID, now))
		}
	}
	return health
}

func (l *lane) health(consumerID int64, now time.Time) model.Health {
	t := l.target
	health := model.Health{
		ConsumerID: consumerID, Running: len(l.running), Slots: l.slots(), Slow: l.slow, AttemptMs: l.pace.Milliseconds(),
		Waits: t.barred(now), FailingSince: t.failingSince, Failure: t.lastFailure, Error: t.lastError,
	}
	if !l.attempted {
		health.AttemptMs = 0
	}
	switch {
	case health.Waits != "":
		health.ResumesAt = now.Add(t.readyIn(now)).Round(time.Second).UTC()
	case l.hasBacklog() && t.whyFull(now) == model.ReasonRateLimit:
		health.Waits = model.ReasonRateLimit
	}
	return health
}
