package spool

import (
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"

	"github.com/jmsg-relay/jmsg/internal/publish"
)

// outage remembers that the broker is away, and logs each change once.
type outage struct {
	logger *slog.Logger
	last   atomic.Pointer[error]
}

// cause returns nil unless the broker is known to be away.
func (o *outage) cause() error {
	if last := o.last.Load(); last != nil {
		return *last
	}
	return nil
}

// observe takes the results of one call to the transport.
func (o *outage) observe(results []error) {
	if i := slices.IndexFunc(results, publish.IsOutage); i >= 0 {
		o.begin(results[i])
	} else if o.last.Load() != nil && o.last.Swap(nil) != nil {
		o.logger.Info("jmsg: the broker takes messages again")
	}
}

func (o *outage) begin(err error) {
	before := o.last.Swap(&err)
	switch {
	case errors.Is(err, publish.ErrAccess) && (before == nil || !errors.Is(*before, publish.ErrAccess)):
		o.logger.Error("jmsg: nothing can be sent until the credentials are mended", "error", err)
	case errors.Is(err, publish.ErrConnectionLimit) && (before == nil || !errors.Is(*before, publish.ErrConnectionLimit)):
		o.logger.Error("jmsg: nothing can be sent until the broker has room for a connection", "error", err)
	case before == nil:
		o.logger.Warn("jmsg: the broker is away", "error", err)
	}
}
