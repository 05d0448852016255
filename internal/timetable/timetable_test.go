package timetable

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/model"
)

func parsed(t *testing.T, text, zoneName string) model.Timetable {
	t.Helper()
	zone, err := Zone(zoneName)
	require.NoError(t, err)
	next, err := Parse(text, zone)
	require.NoError(t, err)
	return next
}

func utc(t *testing.T, text string) time.Time {
	t.Helper()
	at, err := time.Parse(time.DateTime, text)
	require.NoError(t, err)
	return at
}

func texts(ticks []time.Time) (all []string) {
	for _, tick := range ticks {
		all = append(all, tick.Format(time.DateTime))
	}
	return all
}

// sent runs a fake clock, and asks for the due ticks at each of its steps as a node does.
func sent(next model.Timetable, from time.Time, span, step time.Duration) (all []time.Time) {
	done := from
	for now := from; now.Sub(from) < span; now = now.Add(step) {
		for _, tick := range Due(next, done, now) {
			all, done = append(all, tick), tick
		}
	}
	return all
}

func TestSummerTimeNeitherDropsNorDoublesATick(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		cron, zone, from string
		hours            int
		want             []string
	}{
		// Berlin has no 02:30 on 28 March 2027, and two on 31 October.
		{"30 2 * * *", "Europe/Berlin", "2027-03-27 00:00:00", 72, []string{"2027-03-27 01:30:00", "2027-03-28 01:00:00", "2027-03-29 00:30:00"}},
		{"30 2 * * *", "Europe/Berlin", "2027-10-30 00:00:00", 72, []string{"2027-10-30 00:30:00", "2027-10-31 00:30:00", "2027-11-01 01:30:00"}},
		{"30 2 * * *", "Europe/Berlin", "2027-03-28 00:59:59", 12, []string{"2027-03-28 01:00:00"}},
		{"30 2 * * *", "Europe/Berlin", "2027-10-31 01:10:00", 12, nil},
		{"0 2,3 * * *", "Europe/Berlin", "2027-10-30 23:00:00", 12, []string{"2027-10-31 00:00:00", "2027-10-31 02:00:00"}},
		{"30 * * * *", "Europe/Berlin", "2027-10-31 00:00:00", 3, []string{"2027-10-31 00:30:00", "2027-10-31 01:30:00", "2027-10-31 02:30:00"}},
		{"30 * * * *", "Europe/Berlin", "2027-03-28 00:00:00", 2, []string{"2027-03-28 00:30:00", "2027-03-28 01:30:00"}},
	} {
		ticks := sent(parsed(t, c.cron, c.zone), utc(t, c.from), time.Duration(c.hours)*time.Hour, 47*time.Second)
		assert.Equal(t, c.want, texts(ticks), "%s from %s", c.cron, c.from)
	}
}

func TestADailyTickComesOnceOnEachDayOfAnyZone(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"Europe/Berlin", "America/Santiago", "America/Havana", "Australia/Lord_Howe", "Asia/Kathmandu", ""} {
		zone, err := Zone(name)
		require.NoError(t, err)
		for _, text := range []string{"@daily", "15 2 * * *", "45 1 * * *", "30 23 * * *"} {
			next := parsed(t, text, name)
			tick := next(time.Date(2039, 12, 31, 23, 59, 59, 0, zone))
			// The days cover the end of a leap year.
			for day := utc(t, "2040-01-01 00:00:00"); day.Year() < 2042; day, tick = day.AddDate(0, 0, 1), next(tick) {
				require.Equal(t, day.Format(time.DateOnly), tick.In(zone).Format(time.DateOnly), "%s in %s", text, name)
			}
		}
	}
}

func TestAfterDowntimeOnlyTheLatestTickIsDue(t *testing.T) {
	t.Parallel()
	done := utc(t, "2027-01-01 00:00:00")
	for _, c := range []struct {
		cron, now string
		want      []string
	}{
		{"@every 2s", "2027-01-01 00:00:01", nil},
		{"@every 2s", "2027-01-01 00:00:05", []string{"2027-01-01 00:00:02", "2027-01-01 00:00:04"}},
		{"@every 2s", "2027-01-01 00:00:09", []string{"2027-01-01 00:00:08"}},
		{"@every 1s", "2031-05-05 12:00:00", []string{"2031-05-05 12:00:00"}},
		{"30 2 * * mon", "2027-02-03 12:00:00", []string{"2027-02-01 02:30:00"}},
		{"@daily", "2027-01-02 23:59:59", []string{"2027-01-02 00:00:00"}},
		{"@daily", "2026-06-01 00:00:00", nil},
	} {
		assert.Equal(t, c.want, texts(Due(parsed(t, c.cron, ""), done, utc(t, c.now).Add(time.Second/3))), "%s at %s", c.cron, c.now)
	}
}

func TestWhatPeopleTypeIsReadOrExplained(t *testing.T) {
	t.Parallel()
	from := utc(t, "2027-01-01 00:00:01")
	assert.Equal(t, utc(t, "2027-01-04 07:30:00"), parsed(t, "30\t2  * * MON", "america/new_york")(from))
	assert.Equal(t, utc(t, "2027-01-01 01:30:00"), parsed(t, "@Every 1h 30m", "utc")(from))
	for text, want := range map[string]string{
		"* * * *": "expected exactly 5 fields", "0 0 30 2 *": "never comes", "TZ=UTC": "put that in TimeZone", "61 * * * *": "above maximum",
		"@every 500ms": "whole seconds", "@every 1d": "whole seconds", "@every": "not a schedule", "": "not a schedule", ", * * * *": "never comes",
	} {
		_, err := Parse(text, time.UTC)
		assert.ErrorContains(t, err, want, text)
	}
	for _, name := range []string{"Local", "local", "Berlin", "+02:00", "../UTC"} {
		_, err := Zone(name)
		assert.ErrorContains(t, err, "such as Europe/Berlin", name)
	}
}
