package relay

import (
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// hasExpired reports whether it is too late for an attempt. The relay asks as it makes a delivery, claims one
// and starts one. Those that expire while they wait in the backlog are for the store's owner to end.
func hasExpired(row *model.Delivery, consumer *model.Consumer, now time.Time) bool {
	if consumer.ExpireAfter == 0 || consumer.Invalid {
		return false
	}
	firstDue := row.FirstDue
	if firstDue.IsZero() {
		firstDue = row.SentAt
	}
	return now.Sub(firstDue) >= consumer.ExpireAfter
}
