package store

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// Cancel ends the selected waiting deliveries, and returns their number, also with an error.
// One that is running goes on.
func (s *Revisions) Cancel(ctx context.Context, request model.CancelRequest, config *model.Config) (int, error) {
	sel, err := newBulkSelection(request.Selection, config)
	if err != nil {
		return 0, err
	}
	if sel.state = cmp.Or(sel.state, model.StateWaiting); sel.state != model.StateWaiting {
		return 0, invalid("state", "only waiting deliveries can be cancelled")
	}
	if !sel.id.IsZero() {
		if _, err := s.entryOf(ctx, sel.id); err != nil {
			return 0, err
		}
	}
	// The newest go first, so that the end of an order key's oldest does not release one that is to be cancelled.
	count, err := s.revise(ctx, sel, request.DryRun, func(r *revision, e *entry, now time.Time) {
		for _, d := range e.deliveries {
			if sel.picks(d, now) {
				d.State, d.Reason, d.DueAt, d.Lease = model.StateCancelled, model.ReasonCancelled, now, 0
				r.saved = append(r.saved, d)
			}
		}
	})
	if err != nil {
		return count, fmt.Errorf("cancelling, after %d deliveries: %w", count, err)
	}
	return count, nil
}
