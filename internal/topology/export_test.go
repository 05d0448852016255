package topology

import (
	"context"
	"errors"
)

// Sync brings the broker in line with the configuration tables as they are now.
// When it returns nil, every name that is not among the Problems can be sent.
func (k *Keeper) Sync(ctx context.Context) error {
	return k.inTurn(ctx, func() error {
		brokerErr := k.connect(ctx)
		return errors.Join(brokerErr, k.sync(ctx, brokerErr == nil))
	})
}
