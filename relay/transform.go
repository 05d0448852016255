package relay

import (
	"time"

	"github.com/jmsg-relay/jmsg/internal/budget"
	"github.com/jmsg-relay/jmsg/model"
)

// A Transform runs outside the lock, before a delivery joins its lane. So a batch
// knows the size of what it will send, and a failure takes no slot and spends no rate.

// transform gives a delivery the message that its consumer is to be sent, or ends its row. It reports whether the body is a new one.
func (d *delivery) transform(consumer *model.Consumer, node string, now time.Time) bool {
	if heldByConfig(consumer) != "" || consumer.Transform == nil || d.row.State.Finished() {
		return false
	}
	transformed, err := consumer.Transform.Apply(d.message)
	if err != nil {
		endWithError(&d.row, model.ReasonTransformError, err, node, now)
		return false
	}
	d.message, d.transformedFor = transformed, consumer
	return true
}

// transformAll serves a new message's deliveries that can be attempted now. One whose body does not fit the budget goes by the backlog.
func (m *unacked) transformAll(config *model.Config, bodies *budget.Budget, node string, now time.Time) {
	for _, d := range m.deliveries {
		if d.row.Reason != "" || !d.transform(config.Consumer(d.row.Ref), node, now) {
			continue
		}
		if cost := bodies.Cost(d.message.Body); m.charge.account.Try(cost) {
			m.charge.bytes += cost
		} else {
			d.row.Reason, d.message = model.ReasonBusy, &m.Message
		}
	}
}

// hasWrongBody reports whether the delivery's body was made for another row than today's, or is yet to be made.
func (d *delivery) hasWrongBody() bool {
	return d.transformedFor != d.consumer && (d.transformedFor != nil || d.consumer.Transform != nil)
}
