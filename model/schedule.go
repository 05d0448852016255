package model

import (
	"encoding/json"
	"errors"
	"time"
)

// The meta of a schedule's message: the schedule's name, and the tick's time as RFC 3339 in UTC.
const (
	MetaSchedule     = "schedule"
	MetaScheduledFor = "scheduled-for"
)

// ScheduleRow is a row of MessageSchedule.
type ScheduleRow struct {
	ID           int64
	ScheduleName string
	MessageName  string
	Cron         string
	TimeZone     string
	Body         string
	ContentType  string
	Paused       *bool
	Team         string
}

// ScheduleEntry is a row of MessageSchedule in the API. A nil field is NULL.
type ScheduleEntry struct {
	ID           int64   `json:"id,omitempty"`
	ScheduleName string  `json:"scheduleName"`
	MessageName  string  `json:"messageName"`
	Cron         string  `json:"cron"`
	TimeZone     *string `json:"timeZone"`
	Body         *string `json:"body"`
	ContentType  *string `json:"contentType"`
	Paused       *bool   `json:"paused"`
	Team         *string `json:"team"`
}

// ScheduleStatus is an item of GET /v1/schedules.
type ScheduleStatus struct {
	ID           int64  `json:"id"`
	ScheduleName string `json:"scheduleName"`
	MessageName  string `json:"messageName"`
	Cron         string `json:"cron"`
	TimeZone     string `json:"timeZone"`
	Team         string `json:"team,omitempty"`
	Paused       bool   `json:"paused"`
	// Problem says why the row sends nothing, if it is invalid.
	Problem string `json:"problem,omitempty"`
	// Next has the coming ticks. It is empty for a row that is paused or invalid.
	Next []time.Time `json:"next"`
	// LastAt is the latest tick that was sent, and LastID its message.
	LastAt time.Time `json:"lastAt,omitzero"`
	LastID ID        `json:"lastId,omitzero"`
}

// Timetable returns the first tick after a time.
type Timetable func(after time.Time) time.Time

// Timetables is an Expressions that also reads the columns TimeZone and Cron. With any other, every schedule is invalid.
type Timetables interface {
	Zone(name string) (*time.Location, error)
	Timetable(cron string, zone *time.Location) (Timetable, error)
}

// Schedule is what a row of MessageSchedule means.
type Schedule struct {
	ID            int64
	Name, NameKey string
	MessageName   string
	Cron, Zone    string
	Team          string
	Paused        bool
	// Invalid keeps it from sending until the row is mended. Next may then be nil.
	Invalid bool
	Next    Timetable

	body, contentType string
}

// Message returns what the schedule sends for a time. It has yet to be prepared.
func (s *Schedule) Message(at time.Time) *Message {
	return &Message{
		Name: s.MessageName, Body: []byte(s.body), ContentType: s.contentType,
		Meta: map[string]string{MetaSchedule: s.Name, MetaScheduledFor: at.UTC().Format(time.RFC3339)},
	}
}

// Schedule returns the schedule of that name, or nil.
func (c *Config) Schedule(name string) *Schedule { return c.schedules[NameKey(name)] }

func (c *Config) addSchedule(row ScheduleRow, expressions Expressions) {
	check := c.check(TableSchedules, row.ID)
	if !check.ok("ScheduleName", checkName(row.ScheduleName)) {
		return
	}
	if first := c.Schedule(row.ScheduleName); first != nil {
		check.failf("ScheduleName", "%q repeats row %d, which counts", Trim(row.ScheduleName), first.ID)
		return
	}
	s := &Schedule{
		ID: row.ID, Name: Trim(row.ScheduleName), NameKey: NameKey(row.ScheduleName), MessageName: Trim(row.MessageName),
		Cron: Trim(row.Cron), Zone: Trim(row.TimeZone), Paused: isSet(row.Paused),
	}
	var err error
	s.Team, err = ParseTeam(row.Team)
	check.ok("Team", err)
	s.readTimes(check, expressions)
	s.readMessage(row, check, c.Route(row.MessageName))
	s.Invalid = check.failed
	c.Schedules, c.schedules[s.NameKey] = append(c.Schedules, s), s
}

func (s *Schedule) readTimes(check *rowCheck, expressions Expressions) {
	timetables, ok := expressions.(Timetables)
	if !ok {
		check.ok("Cron", errNoCompiler)
		return
	}
	zone, err := timetables.Zone(s.Zone)
	if check.ok("TimeZone", err) {
		s.Zone = zone.String()
	} else {
		zone = time.UTC
	}
	if check.ok("Cron", checkText(s.Cron, maxShortString)) {
		s.Next, err = timetables.Timetable(s.Cron, zone)
		check.ok("Cron", err)
	}
}

func (s *Schedule) readMessage(row ScheduleRow, check *rowCheck, route *Route) {
	s.body, s.contentType = Trim(row.Body), Trim(row.ContentType)
	switch {
	case s.contentType != "":
		check.ok("ContentType", checkText(s.contentType, maxShortString))
	case json.Valid([]byte(s.body)):
		s.contentType = "application/json"
	case s.body == "":
	case s.body[0] == '{' || s.body[0] == '[':
		check.failf("Body", "starts like JSON, and is not; mend it, or give a ContentType")
	default:
		s.contentType = "text/plain; charset=utf-8"
	}
	switch {
	case !check.ok("MessageName", checkName(s.MessageName)):
	case route == nil:
		check.failf("MessageName", "%q is not in %s", s.MessageName, TableMessages)
	case route.Event:
		check.failf("MessageName", "%q is one of jmsg's own events, which only jmsg sends", s.MessageName)
	case s.Team != "" && s.Team != route.Team:
		check.failf("MessageName", "%q does not belong to the team %s", s.MessageName, s.Team)
	case len(s.body) > DefaultMaxMessageBytes:
		check.failf("Body", "has %d bytes, and the limit is %d", len(s.body), DefaultMaxMessageBytes)
	default:
		if err := route.BodySchema.Check(s.Message(time.Time{})); err != nil {
			check.failf("Body", "would be refused: %v", err)
		}
	}
}

var errNoCompiler = errors.New("cannot be compiled by this program")
