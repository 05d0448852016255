package flow

import (
	"slices"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

const (
	// TrendMessages is how many of a consumer's latest messages a Trend goes by.
	TrendMessages = 20
	// mendedAfter successes in a row show that a consumer is mended, where one may be luck.
	mendedAfter = 3
)

// Outcome is how an attempt ended.
type Outcome struct {
	Message model.ID
	At      time.Time
	// Error is empty after a success. Failure is its kind, if that is known.
	Error   string
	Failure model.Reason
}

// Trend says whether a consumer is failing: its latest attempt failed, or half of its latest messages did.
// It goes by messages, so that many retries of one bad message do not weigh against the consumer.
type Trend struct {
	// latest has the latest messages since a failure, oldest first. It is empty while all is well.
	latest       []tried
	successes    int
	attemptedAt  time.Time
	failingSince time.Time
	lastFailure  Outcome
}

type tried struct {
	message model.ID
	failed  bool
}

// Add takes the attempts in the order of their ends.
func (t *Trend) Add(o Outcome) {
	failed := o.Error != "" || o.Failure != ""
	if o.At.After(t.attemptedAt) {
		t.attemptedAt = o.At
	}
	if !failed && len(t.latest) == 0 {
		return
	}
	t.latest = slices.DeleteFunc(t.latest, func(m tried) bool { return m.message == o.Message })
	if len(t.latest) == TrendMessages {
		t.latest = slices.Delete(t.latest, 0, 1)
	}
	t.latest = append(t.latest, tried{o.Message, failed})
	if failed {
		t.successes, t.lastFailure = 0, o
		if t.failingSince.IsZero() {
			t.failingSince = o.At
		}
		return
	}
	if t.successes++; t.successes >= mendedAfter || t.failures() < TrendMessages/2 {
		t.failingSince = time.Time{}
	}
	if t.failures() == 0 {
		t.latest = t.latest[:0]
	}
}

func (t *Trend) failures() (count int) {
	for _, m := range t.latest {
		if m.failed {
			count++
		}
	}
	return count
}

// Describe sets the fields of health that tell of attempts.
func (t *Trend) Describe(health *model.Health) {
	health.AttemptedAt, health.FailingSince = t.attemptedAt, t.failingSince
	if t.failingSince.IsZero() {
		return
	}
	health.Failure, health.Error = t.lastFailure.Failure, t.lastFailure.Error
	if failures := t.failures(); failures >= TrendMessages/2 && failures < len(t.latest) {
		health.Failed, health.Tried = failures, len(t.latest)
	}
}
