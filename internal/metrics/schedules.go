package metrics

import (
	"sync/atomic"

	"github.com/jmsg-relay/jmsg/model"
)

var ticksDesc = describe("schedule_ticks_total", "Ticks of schedules that this node sent, and its tries that the broker did not take.", "schedule", "outcome")

// scheduleSeries counts for one schedule.
type scheduleSeries struct{ sent, failed atomic.Int64 }

func seriesOfSchedules(config *model.Config, old map[string]*scheduleSeries) map[string]*scheduleSeries {
	all := make(map[string]*scheduleSeries, len(config.Schedules))
	for _, s := range config.Schedules {
		if all[s.NameKey] = old[s.NameKey]; old[s.NameKey] == nil {
			all[s.NameKey] = &scheduleSeries{}
		}
	}
	return all
}

// TickSent counts a tick that this node was the first to send.
func (m *Metrics) TickSent(s *model.Schedule) {
	if series := m.rows.Load().schedules[s.NameKey]; series != nil {
		series.sent.Add(1)
	}
}

// TickFailed counts a try to send a tick.
func (m *Metrics) TickFailed(s *model.Schedule) {
	if series := m.rows.Load().schedules[s.NameKey]; series != nil {
		series.failed.Add(1)
	}
}

func collectSchedules(to scrape) {
	for name, series := range to.rows.schedules {
		to.keepingZeros(true).counter(ticksDesc, &series.sent, name, "sent")
		to.counter(ticksDesc, &series.failed, name, "failed")
	}
}
