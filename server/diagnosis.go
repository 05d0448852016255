package server

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/jmsg-relay/jmsg/internal/caller"
	"github.com/jmsg-relay/jmsg/model"
)

// behindAfter is how long a delivery may be overdue before its consumer counts as behind.
const behindAfter = 5 * time.Second

// symptoms are what a diagnosis is made from.
type symptoms struct {
	model.ConsumerStatus
	now                            time.Time
	queue                          model.QueueStatus
	badRow                         string
	rateLimit                      float64
	databaseAway, brokerAway       bool
	databaseReadOnly, journalReady bool
}

// diagnose answers "why is this consumer behind?": the cause, how much waits, and what happens next.
// The cause goes by inQueue, the counts of the row's names in s.Queue. The figures are the whole row's.
func diagnose(s symptoms, inQueue model.Count) (model.Condition, string) {
	condition, cause := s.cause(inQueue)
	parts := []string{cause}
	if s.Health.Tried > 0 && condition == model.ConditionFailing {
		parts = append(parts, fmt.Sprintf("%d of its latest %d messages failed", s.Health.Failed, s.Health.Tried))
	}
	if s.Waiting > 0 {
		parts = append(parts, humanize.Comma(s.Waiting)+" waiting")
	}
	if depth := s.queue.Depth; depth != nil && *depth > 0 && condition != model.ConditionOK {
		parts = append(parts, humanize.Comma(*depth)+" more in its queue")
	}
	if s.Dead > 0 {
		parts = append(parts, humanize.Comma(s.Dead)+" dead")
	}
	if s.HeldKeys > 0 {
		parts = append(parts, english.Plural(int(s.HeldKeys), "order key", "")+" held")
	}
	if next := s.next(); next != "" && condition != model.ConditionPaused && condition != model.ConditionBlocked {
		parts = append(parts, next)
	}
	return condition, strings.Join(parts, "; ")
}

// cause goes from what stops every delivery to what only slows them.
func (s symptoms) cause(inQueue model.Count) (model.Condition, string) {
	overdue := s.now.Sub(cmp.Or(inQueue.NextAt, s.now))
	noWrites := s.databaseAway || s.databaseReadOnly
	switch health := s.Health; {
	case s.badRow != "":
		return model.ConditionBlocked, s.badRow
	case s.Paused:
		return model.ConditionPaused, "paused"
	case s.Names != nil && len(*s.Names) == 0:
		return model.ConditionOK, "its pattern gets no name yet: none matches, or other rows take them to its URL"
	case s.queue.Held:
		return model.ConditionPaused, fmt.Sprintf("the queue %s is held, as its ParallelCount is 0", s.Queue)
	case noWrites && !s.journalReady:
		return model.ConditionBlocked, s.databaseInWords() + ", so messages wait in the broker"
	case noWrites && health.FailingSince.IsZero():
		return model.ConditionBehind, s.databaseInWords() + ", so retries and scheduled, ordered and keyed messages wait, while others arrive"
	case len(s.queue.Nodes) == 0 && !noWrites:
		return model.ConditionBlocked, "no live node serves the queue " + s.Queue
	case !health.FailingSince.IsZero():
		return model.ConditionFailing, failureInWords(health) + " since " + timeInWords(health.FailingSince, s.now)
	case s.brokerAway:
		return model.ConditionBlocked, "the broker is away, so no new messages arrive"
	case health.Waits == model.ReasonRateLimit && s.rateLimit > 0:
		return model.ConditionBehind, "at its rate limit of " + strconv.FormatFloat(s.rateLimit, 'f', -1, 64) + " a second"
	case health.Waits == model.ReasonRateLimit:
		return model.ConditionBehind, "at the rate limit of another row with its URL"
	case overdue > behindAfter:
		return model.ConditionBehind, fmt.Sprintf("%s behind, with %d of %d requests open that take %s ms each",
			spanInWords(overdue), health.Running, health.Slots, humanize.Comma(health.AttemptMs))
	case inQueue.HeldKeys > 0:
		return model.ConditionBehind, "waiting for a dead delivery to be replayed or cancelled"
	case s.CountsUnknown:
		return model.ConditionOK, "no failure is known, and its backlog is not counted yet"
	case s.Waiting > 0:
		return model.ConditionOK, "keeping up"
	}
	return model.ConditionOK, "nothing is waiting"
}

func (s symptoms) databaseInWords() string {
	if s.databaseReadOnly {
		return "the database is read-only"
	}
	return "the database is away"
}

func (s symptoms) next() string {
	switch resumes := s.Health.ResumesAt.Sub(s.now); {
	case s.Health.Waits == model.ReasonBreakerOpen && resumes > 0:
		return "next probe in " + spanInWords(resumes)
	case s.Health.Waits == model.ReasonRetryAfter && resumes > 0:
		return "it asked to be left alone for another " + spanInWords(resumes)
	case s.Health.Running == 0 && s.NextAt.After(s.now):
		return "next attempt in " + spanInWords(s.NextAt.Sub(s.now))
	}
	return ""
}

func failureInWords(health model.Health) string {
	switch {
	case caller.FailedOnTheWay(health.Error):
		return "unreachable (" + health.Error + ")"
	case health.Failure == model.ReasonNoConnection && strings.Contains(health.Error, "refused"):
		return "refusing connections"
	case health.Failure == model.ReasonNoConnection:
		return "unreachable (" + health.Error + ")"
	case health.Failure == model.ReasonTimeout:
		return "not answering in time"
	case health.Failure == model.ReasonBadStatus:
		return strings.Replace(health.Error, "answered", "answering", 1)
	case health.Failure == model.ReasonRejected && strings.HasPrefix(health.Error, "SuccessWhen"):
		return "giving answers that SuccessWhen rejects"
	case health.Failure == model.ReasonRejected:
		return "not taking messages of its batches (" + health.Error + ")"
	case health.Failure == model.ReasonDenied:
		return "at an address that jmsg may not call"
	}
	return "failing (" + cmp.Or(health.Error, string(health.Failure)) + ")"
}

func timeInWords(at, now time.Time) string {
	if now.Sub(at) > 20*time.Hour {
		return at.UTC().Format("2 Jan 15:04 UTC")
	}
	return at.UTC().Format("15:04 UTC")
}

func spanInWords(d time.Duration) string {
	switch {
	case d < 2*time.Minute:
		return fmt.Sprintf("%.0f s", max(1, d.Seconds()))
	case d < 2*time.Hour:
		return fmt.Sprintf("%.0f min", d.Minutes())
	case d < 48*time.Hour:
		return fmt.Sprintf("%.0f h", d.Hours())
	}
	return fmt.Sprintf("%.0f days", d.Hours()/24)
}
