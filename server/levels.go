package server

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"github.com/jmsg-relay/jmsg/internal/metrics"
	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/model"
)

// levelsWait is how long a scrape waits for the back ends before it takes their last figures.
const levelsWait = 150 * time.Millisecond

// levels gives the metrics' gauges their values.
type levels struct {
	overview *overview
	presence *presence
	database *database
	tasks    *store.Tasks

	// requests asks for new levels, and has a channel that is closed once they are in last.
	requests chan chan struct{}
	last     atomic.Pointer[metrics.Levels]
}

// get answers a scrape in time, also when a back end hangs.
func (l *levels) get() metrics.Levels {
	done, late := make(chan struct{}), time.After(levelsWait)
	select {
	case l.requests <- done:
		select {
		case <-done:
		case <-late:
		}
	case <-late:
	}
	levels, own := *cmp.Or(l.last.Load(), &metrics.Levels{}), l.presence.ownReport().Status
	levels.BrokerUp, levels.DatabaseUp, levels.Sender = own.Broker.Up, l.database.up(), own.Sender
	levels.DatabaseReadOnly = l.database.readOnly()
	if !levels.DatabaseUp {
		levels.Counts, levels.Tasks = model.Counts{}, nil
	}
	return levels
}

// gather does the waiting for the scrapes.
func (l *levels) gather(life context.Context) {
	for {
		select {
		case <-life.Done():
			return
		case done := <-l.requests:
			levels := metrics.Levels{Status: new(l.overview.Status(life))}
			if figures := l.overview.latest.Load(); figures != nil {
				levels.Counts = figures.counts
			}
			if l.database.up() {
				if counts, err := l.tasks.Counts(life); err == nil {
					levels.Tasks = counts
				}
			}
			l.last.Store(&levels)
			close(done)
		}
	}
}
