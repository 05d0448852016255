package outbox

import (
	"fmt"
	"time"
)

// cutoff is the time, in SQL, up to which a round takes a retry_at to have come.
type cutoff string

const (
	allRetries cutoff = "UTC_TIMESTAMP(6)"
	noRetries  cutoff = "TIMESTAMP '1970-01-01 00:00:00'"
)

// turns shares out a forwarder's rounds. Rows that keep failing have the lowest IDs, and enough of them would fill every round.
// So while rows fail, every other round is for new ones, and none is tried again before all that were due have had their turn.
type turns struct {
	// passBegan is when a round last took all retries.
	passBegan time.Time
	last      cutoff
}

// next takes how many rows the last round has put off.
func (t *turns) next(putOff int) cutoff {
	switch {
	case t.last == noRetries:
		t.last = cutoff(fmt.Sprintf("%s - INTERVAL %d MICROSECOND", allRetries, time.Since(t.passBegan).Microseconds()))
	case putOff > 0:
		t.last = noRetries
	default:
		t.last, t.passBegan = allRetries, time.Now()
	}
	return t.last
}
