package server

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/jmsg-relay/jmsg/internal/metrics"
	"github.com/jmsg-relay/jmsg/internal/tracing"
	"github.com/jmsg-relay/jmsg/model"
	"github.com/jmsg-relay/jmsg/relay"
)

const (
	// levelsWait is how long a scrape waits for the back ends before it takes their last figures.
	levelsWait    = 150 * time.Millisecond
	ratesInterval = 2 * time.Second
	// lastWordsWait bounds each of the last writes of rates and spans, so that the other parts still close in time.
	lastWordsWait = 2 * time.Second
)

// observers are what watches the node work.
type observers struct {
	metrics *metrics.Metrics
	rates   *metrics.RateWriter
	tracer  *tracing.Tracer
	// levelRequests asks for new levels, and has a channel that is closed once they are in lastLevels.
	levelRequests chan chan struct{}
	lastLevels    atomic.Pointer[metrics.Levels]
}

func (n *Node) openObservers() (err error) {
	n.metrics = metrics.New(n.options.Version, n.levels)
	n.rates = n.metrics.NewRateWriter(n.store)
	n.levelRequests = make(chan chan struct{})
	n.lastLevels.Store(&metrics.Levels{})
	if n.tracer, err = tracing.New(n.life, n.settings.Node, n.options.Version, n.log); err != nil {
		return err
	}
	for _, last := range []job{n.tracer.Close, n.saveRates} {
		n.onClose(func(ctx context.Context) error {
			ctx, cancel := context.WithTimeout(ctx, lastWordsWait)
			defer cancel()
			return last(ctx)
		})
	}
	return nil
}

// Send implements api.Node.
func (n *Node) Send(ctx context.Context, messages []*model.Message) []model.SendResult {
	spans := n.tracer.StartSends(messages)
	results := n.send(ctx, messages)
	spans.End(results)
	for i, m := range messages {
		n.metrics.Sent(m.Name, results[i])
	}
	return results
}

func (n *Node) attempted(a relay.Attempted) {
	n.metrics.Attempted(a)
	n.tracer.Attempted(a)
	if n.options.OnAttempt != nil {
		n.options.OnAttempt(a)
	}
}

// saveRates goes on counting while the database is away, so that each step gets its own counts.
func (n *Node) saveRates(ctx context.Context) error {
	if !n.databaseUp() {
		n.rates.Collect(model.Counts{})
		return nil
	}
	counts, _ := n.store.Counts(ctx) // the last counts will do, and the status reports a failure
	n.rates.Collect(counts)
	return n.rates.Save(ctx)
}

// levels answers a scrape in time, also when a back end hangs.
func (n *Node) levels() metrics.Levels {
	done, late := make(chan struct{}), time.After(levelsWait)
	select {
	case n.levelRequests <- done:
		select {
		case <-done:
		case <-late:
		}
	case <-late:
	}
	levels, own := *n.lastLevels.Load(), n.ownReport().Status
	levels.BrokerUp, levels.DatabaseUp, levels.Sender = own.Broker.Up, n.databaseUp(), own.Sender
	if !levels.DatabaseUp {
		levels.Counts = model.Counts{}
	}
	return levels
}

// gatherLevels does the waiting for the scrapes.
func (n *Node) gatherLevels() {
	for {
		select {
		case <-n.life.Done():
			return
		case done := <-n.levelRequests:
			levels := metrics.Levels{Status: new(n.Status(n.life))}
			if figures := n.figures.latest.Load(); figures != nil {
				levels.Counts = figures.counts
			}
			n.lastLevels.Store(&levels)
			close(done)
		}
	}
}
