package tasks

import (
	"slices"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// These rules are for a worker over HTTP. Its hold stands in for the queue that shows another worker to be alive,
// and the answers to its reports for what that queue would carry. The task's state follows the same rules.

// maxSpare bounds how long a worker has to report once the nodes can hear it again.
const maxSpare = time.Minute

// claim starts a task that is ready.
func (t task) claim(worker string, hold time.Duration, now time.Time) {
	if t.start(worker, now).Run {
		t.HoldFor = hold
		t.renew(now)
	}
}

// renew adds a tenth, so that most reports without news need no write.
func (t task) renew(now time.Time) {
	if until := now.Add(t.HoldFor); t.Held() && t.HeldUntil.Before(until) {
		t.HeldUntil = until.Add(t.HoldFor / 10).Truncate(time.Microsecond)
	}
}

// fellSilent does not hold the time before listeningSince against the worker.
func (t task) fellSilent(listeningSince, now time.Time) bool {
	return t.Held() && now.After(t.HeldUntil) && now.Sub(listeningSince) > min(t.HoldFor, maxSpare)
}

// tell returns the instructions that the worker lacks. Unless it confirms what it has received, they count as sent.
func (t task) tell(received *string) (owed []model.TaskInstruction) {
	if received != nil {
		t.confirm(*received)
	}
	for at, instruction := range t.Instructions {
		if !instruction.Sent {
			owed, t.Instructions[at].Sent = append(owed, instruction), received == nil
		}
	}
	return owed
}

// confirm marks the instructions up to one as sent.
func (t task) confirm(instructionID string) {
	last := slices.IndexFunc(t.Instructions, func(i model.TaskInstruction) bool { return i.InstructionID == instructionID })
	for at := range last + 1 {
		t.Instructions[at].Sent = true
	}
}
