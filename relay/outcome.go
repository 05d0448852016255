package relay

import (
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

const maxRetryAfter = time.Hour

// answer is what came of one request.
type answer struct {
	at       time.Time
	duration time.Duration
	// status is 0 if none came.
	status int
	body   []byte
	// failure is empty after a success, and detail words it.
	failure    model.Reason
	detail     string
	retryAfter time.Duration
	// spared says that the failure costs the delivery none of its retries: it was a probe, or this node cut it off.
	spared bool
}

// down reports whether the answer says that the URL, and not this message, is in trouble.
func (a answer) down() bool {
	switch a.status {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	}
	return a.failure == model.ReasonNoConnection || a.failure == model.ReasonTimeout
}

// judge adds an attempt to a delivery, and decides what becomes of it. Jitter is from 0 to 1.
func judge(d *model.Delivery, a answer, consumer *model.Consumer, node string, now time.Time, jitter float64) {
	attempt := model.Attempt{At: a.at, Status: a.status, Error: a.detail, DurationMs: a.duration.Milliseconds(), Node: node}
	if a.failure != "" {
		attempt.Response = model.Clip(string(a.body[:min(len(a.body), model.MaxKeptResponseBytes)]), model.MaxKeptResponseBytes)
	}
	d.AddAttempt(attempt)
	d.Tries++
	retry := consumer.Route.Retry
	switch {
	case a.failure == "":
		end(d, model.StateDelivered, "", now)
	case slices.Contains(consumer.NoRetryStatus, a.status):
		end(d, model.StateDead, model.ReasonNoRetryStatus, now)
	case a.spared:
		d.Reason, d.DueAt = model.ReasonRetry, now.Add(a.retryAfter)
	case d.Spent >= retry.Count:
		end(d, model.StateDead, a.failure, now)
	default:
		d.Spent++
		d.Reason, d.DueAt = model.ReasonRetry, now.Add(max(retry.Wait(d.Spent, jitter), a.retryAfter))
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

// parseRetryAfter reads seconds or a date. What it cannot read asks for no wait.
func parseRetryAfter(value string, now time.Time) time.Duration {
	var seconds float64
	if number, err := strconv.ParseFloat(value, 64); err == nil && number > 0 {
		seconds = number
	} else if date, err := http.ParseTime(value); err == nil {
		seconds = max(0, date.Sub(now).Seconds())
	}
	return time.Duration(min(seconds, maxRetryAfter.Seconds()) * float64(time.Second))
}
