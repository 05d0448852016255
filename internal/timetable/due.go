package timetable

import (
	"sort"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// missedAfter is how late a tick can be without counting as missed.
const missedAfter = 5 * time.Second

// Due returns the ticks to send now, if those up to done are dealt with. After a miss, that is only the latest.
func Due(next model.Timetable, done, now time.Time) (ticks []time.Time) {
	if late := now.Sub(next(done)); late > missedAfter {
		ago := func(seconds int) time.Time { return now.Add(-time.Duration(seconds) * time.Second) }
		done = ago(sort.Search(int(late/time.Second)+1, func(seconds int) bool { return !next(ago(seconds)).After(now) }))
	}
	for tick := next(done); !tick.After(now); tick = next(tick) {
		ticks = append(ticks, tick)
	}
	return ticks
}
