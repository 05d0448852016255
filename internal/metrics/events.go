package metrics

import (
	"sync/atomic"

	"github.com/jmsg-relay/jmsg/model"
)

var eventsDesc = describe("events_total", "Events of jmsg's own that this node raised for their subscribers.", "name")

func newEventCounts() map[string]*atomic.Int64 {
	counts := map[string]*atomic.Int64{}
	for _, name := range model.EventNames() {
		counts[name] = new(atomic.Int64)
	}
	return counts
}

// Raised counts an event.
func (m *Metrics) Raised(name string) { m.events[name].Add(1) }

func (m *Metrics) collectEvents(to scrape) {
	for name, count := range m.events {
		if len(to.rows.consumersOf[name]) > 0 {
			to.keepingZeros(true).counter(eventsDesc, count, name)
		}
	}
}
