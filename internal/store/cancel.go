package store

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// outcomeUnknown stands for the answer to a request that was cancelled. The node that made it can no longer record one.
const outcomeUnknown = "cancelled while it was being sent, so the consumer may have taken it"

// cancellation is a checked model.CancelRequest.
type cancellation struct {
	selection
	alsoRunning bool
}

// Cancel ends the selected waiting deliveries, or dismisses dead ones. It counts what it did, also with an error.
func (s *Revisions) Cancel(ctx context.Context, request model.CancelRequest, config *model.Config) (model.CancelResult, error) {
	sel, err := newBulkSelection(request.Selection, config)
	if err != nil {
		return model.CancelResult{}, err
	}
	if sel.state = cmp.Or(sel.state, model.StateWaiting); sel.state != model.StateWaiting && sel.state != model.StateDead {
		return model.CancelResult{}, invalid("state", "only waiting and dead deliveries can be cancelled; alsoRunning adds the running ones")
	}
	if !sel.id.IsZero() {
		if e, err := s.entryOf(ctx, sel.id); err != nil {
			return model.CancelResult{}, err
		} else if !sel.owners.knows(e) {
			return model.CancelResult{}, notInHistory(sel.id)
		}
	}
	// The newest go first, so that the end of an order key's oldest does not release one that is to be cancelled.
	done, err := s.revise(ctx, sel, request.DryRun, cancellation{sel, request.AlsoRunning})
	if request.Key == nil { // applications cancel by key all day, and a count can take seconds
		s.recount(done, request.DryRun)
	}
	result := model.CancelResult{Cancelled: done.changed, Running: done.running}
	if err != nil {
		return result, fmt.Errorf("cancelling, after %d deliveries: %w", done.changed, err)
	}
	return result, nil
}

func (c cancellation) apply(r *revision, e *entry, now time.Time) {
	running := c.selection
	running.state = model.StateRunning
	for _, d := range e.deliveries {
		switch {
		case c.picks(d, now):
		case c.state == model.StateWaiting && running.picks(d, now):
			if r.running++; !c.alsoRunning {
				continue
			}
			d.AddAttempt(model.Attempt{At: now, Error: outcomeUnknown})
			if !d.Order.IsZero() {
				r.stalled = append(r.stalled, stall{d.Order, d.DueAt})
			}
		default:
			continue
		}
		markCancelled(d, now)
		r.save(d)
	}
}

// markCancelled lets a dismissed delivery keep its cause, by which its group can still be replayed.
func markCancelled(d *model.Delivery, now time.Time) {
	if d.State != model.StateDead {
		d.Reason = model.ReasonCancelled
	}
	d.State, d.DueAt, d.Lease = model.StateCancelled, now, 0
}
