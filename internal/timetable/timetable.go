// Package timetable reads the columns Cron and TimeZone, and says when a schedule ticks.
package timetable

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // for machines without the zones' files

	"github.com/robfig/cron/v3"

	"github.com/jmsg-relay/jmsg/model"
)

const (
	examples = `such as "30 2 * * *", "@daily" or "@every 10s"`
	allHours = 1<<24 - 1
)

var zoneWord = regexp.MustCompile(`[a-z]+`)

// Zone returns the zone of that name, and UTC for none. Its error follows the word "TimeZone".
func Zone(name string) (*time.Location, error) {
	capitalized := zoneWord.ReplaceAllStringFunc(strings.ToLower(name), func(word string) string { return strings.ToUpper(word[:1]) + word[1:] })
	for _, spelling := range []string{name, capitalized, strings.ToUpper(name)} {
		// A machine's own zone may differ from node to node.
		if zone, err := time.LoadLocation(spelling); err == nil && zone != time.Local && spelling != "localtime" {
			return zone, nil
		}
	}
	return nil, fmt.Errorf("is %.60q; it must be the name of a zone, such as Europe/Berlin or UTC", name)
}

// Parse returns the ticks of five fields or a descriptor. Its error follows the word "Cron".
func Parse(text string, zone *time.Location) (model.Timetable, error) {
	text = strings.ToLower(strings.Join(strings.Fields(text), " "))
	if interval, ok := strings.CutPrefix(text, "@every "); ok {
		return every(interval)
	}
	if strings.Contains(text, "tz=") {
		return nil, errors.New("names a zone; put that in TimeZone")
	}
	parsed, err := cron.ParseStandard(text)
	if err != nil {
		return nil, fmt.Errorf("is not a schedule %s: %s", examples, model.Clip(err.Error(), 200))
	}
	fields := parsed.(*cron.SpecSchedule) // all but @every are
	fields.Location = time.UTC
	if fields.Next(time.Unix(0, 0)).IsZero() {
		return nil, errors.New("names a day that never comes")
	}
	return calendar{fields, zone}.next, nil
}

// every counts from 1970, so that all nodes agree on the ticks.
func every(text string) (model.Timetable, error) {
	interval, err := time.ParseDuration(strings.ReplaceAll(text, " ", ""))
	if err != nil || interval < time.Second || interval > model.MaxDelay || interval%time.Second != 0 {
		return nil, errors.New(`must have whole seconds after @every, from 1s to a year, such as "@every 90s" or "@every 48h"`)
	}
	seconds := int64(interval / time.Second)
	return func(after time.Time) time.Time { return time.Unix((after.Unix()/seconds+1)*seconds, 0).UTC() }, nil
}

// calendar ticks by a zone's clocks. The library would drop a time that those skip, and double one that they repeat.
// So it only sees what the clocks show, as if that were UTC, for one stretch with the same offset at a time.
type calendar struct {
	fields *cron.SpecSchedule
	zone   *time.Location
}

func (c calendar) next(after time.Time) time.Time {
	// What ticks in every hour just goes on through a change of the clocks.
	setHours := c.fields.Hour&allHours != allHours
	from := after.UTC().Truncate(time.Second).Add(time.Second)
	for within := after; ; {
		start, end := c.stretch(within)
		offset := c.offset(within)
		shown := from.Add(offset)
		if setHours && !start.IsZero() {
			// Clocks that were set back have shown the times up to this one before.
			if reached := start.Add(c.offset(start.Add(-time.Second))); reached.After(shown) {
				shown = reached
			}
		}
		shown = c.fields.Next(shown.Add(-time.Second))
		switch tick := shown.Add(-offset); {
		case shown.IsZero():
			return model.Never
		case end.IsZero() || tick.Before(end):
			return tick
		case setHours && shown.Before(end.Add(c.offset(end))):
			return end // the clocks skip it
		}
		within, from = end, end
	}
}

func (c calendar) offset(at time.Time) time.Duration {
	_, seconds := at.In(c.zone).Zone()
	return time.Duration(seconds) * time.Second
}

func (c calendar) stretch(at time.Time) (start, end time.Time) {
	start, end = at.In(c.zone).ZoneBounds()
	// Where a zone is given by a rule, ZoneBounds ends a leap year a day early.
	if !end.IsZero() && !end.After(at) {
		end = end.Add(24 * time.Hour)
	}
	return start.UTC(), end.UTC()
}
