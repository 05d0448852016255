package server

import (
	"context"
	"time"

	"github.com/jmsg-relay/jmsg/internal/metrics"
	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/internal/tracing"
	"github.com/jmsg-relay/jmsg/model"
	"github.com/jmsg-relay/jmsg/relay"
)

const (
	ratesInterval = 2 * time.Second
	// lastWordsWait bounds each of the last writes of rates and spans, so that the other parts still close in time.
	lastWordsWait = 2 * time.Second
)

// observers are what watches the node work.
type observers struct {
	metrics *metrics.Metrics
	rates   *metrics.RateWriter
	tracer  *tracing.Tracer
	// onAttempt may be nil.
	onAttempt func(relay.Attempted)
	counts    *store.Counts
	database  *database
}

func (o *observers) attempted(a relay.Attempted) {
	o.metrics.Attempted(a)
	o.tracer.Attempted(a)
	if o.onAttempt != nil {
		o.onAttempt(a)
	}
}

// saveRates goes on counting while the database is away or read-only, so that each step gets its own counts.
func (o *observers) saveRates(ctx context.Context) error {
	if !o.database.up() {
		o.rates.Collect(model.Counts{})
		return nil
	}
	counts, _ := o.counts.ByRef(ctx) // the last counts will do, and the status reports a failure
	o.rates.Collect(counts)
	if !o.database.writable() {
		return nil
	}
	return o.rates.Save(ctx)
}
