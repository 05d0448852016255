package topology

import (
	"context"
	"errors"
)

// Sync brings the broker in line with the configuration tables as they are now.
// When it returns nil, every name that is not among the Problems can be sent.
func (r *Reconciler) Sync(ctx context.Context) error {
	return r.inTurn(ctx, func() error {
		brokerErr := r.connect(ctx)
		return errors.Join(brokerErr, r.sync(ctx, brokerErr == nil))
	})
}
