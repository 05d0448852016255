package relay

import (
	"slices"
	"time"

	"github.com/jmsg-relay/jmsg/internal/caller"
	"github.com/jmsg-relay/jmsg/model"
)

// answer is what came of one request.
type answer struct {
	caller.Answer
	at       time.Time
	duration time.Duration
	// probe says that the request tested an open breaker.
	probe bool
}

// of is the answer as it concerns one of the request's deliveries.
func (a answer) of(d *delivery) answer {
	a.Answer = a.For(d.row.MessageID)
	return a
}

// spared reports whether the failure costs the delivery none of its retries.
func (a answer) spared() bool { return a.CutOff || a.probe && a.Down() }

// judge adds an attempt to a delivery, and decides what becomes of it. Jitter is from 0 to 1.
func judge(d *model.Delivery, a answer, consumer *model.Consumer, node string, now time.Time, jitter float64) {
	attempt := model.Attempt{At: a.at, Status: a.Status, Error: a.Detail, DurationMs: a.duration.Milliseconds(), Node: node}
	if a.Failure != "" {
		attempt.Response = model.Clip(string(a.Body[:min(len(a.Body), model.MaxKeptResponseBytes)]), model.MaxKeptResponseBytes)
	}
	d.AddAttempt(attempt)
	d.Tries++
	retry := consumer.Retry
	switch {
	case a.Failure == "":
		end(d, model.StateDelivered, "", now)
	case slices.Contains(consumer.NoRetryStatus, a.Status):
		end(d, model.StateDead, model.ReasonNoRetryStatus, now)
	case a.spared():
		d.Reason, d.DueAt = model.ReasonRetry, now.Add(a.RetryAfter)
	case d.Spent >= retry.Count:
		end(d, model.StateDead, a.Failure, now)
	default:
		d.Spent++
		d.Reason, d.DueAt = model.ReasonRetry, now.Add(max(retry.Wait(d.Spent, jitter), a.RetryAfter))
	}
}

func end(d *model.Delivery, state model.State, reason model.Reason, now time.Time) {
	d.State, d.Reason, d.DueAt = state, reason, now
}

// endWithError makes a delivery dead without a request. The error is kept where an attempt's would be.
func endWithError(d *model.Delivery, reason model.Reason, err error, node string, now time.Time) {
	d.AddAttempt(model.Attempt{At: now, Error: model.Clip(err.Error(), model.MaxKeptResponseBytes), Node: node})
	end(d, model.StateDead, reason, now)
}
