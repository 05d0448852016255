package api

import (
	"net/http"
	"slices"
	"time"

	"github.com/jmsg-relay/jmsg/internal/draft"
	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/model"
)

// ticksShown is how many of a schedule's coming ticks are listed.
const ticksShown = 3

var (
	scheduleTable = configTable[model.ScheduleRow, model.ScheduleEntry]{
		Table: draft.Schedules, noun: "schedule", nameField: "scheduleName",
		name: func(e *model.ScheduleEntry) *string { return &e.ScheduleName }, veil: veilSchedule,
	}
	scheduleRows = scheduleTable.rowByID("row of " + model.TableSchedules)
)

func veilSchedule(entry *model.ScheduleEntry) {
	if entry.Body != nil {
		entry.Body = new(model.Masked)
	}
}

func (a *API) listSchedules(r *request) error {
	query, err := parseList(r.Request.URL.RawQuery, model.MaxPageSize)
	if err != nil {
		return err
	}
	config, err := a.Node.Config(r.ctx())
	if err != nil {
		return err
	}
	progress, err := a.Store.Ticks.Progress(r.ctx())
	if err != nil {
		return err
	}
	scope := r.scope()
	schedules := slices.DeleteFunc(slices.Clone(config.Schedules), func(s *model.Schedule) bool { return !scope.Has(s.Team) })
	slices.Reverse(schedules)
	page, err := pageByID(query, schedules, func(s *model.Schedule) int64 { return s.ID })
	if err != nil {
		return err
	}
	items := make([]model.ScheduleStatus, len(page.Items))
	for i, s := range page.Items {
		items[i] = scheduleStatus(r.viewOf(config), s, progress[s.NameKey], a.Store.Now())
	}
	return reply(r, http.StatusOK, model.Page[model.ScheduleStatus]{Items: items, Next: page.Next})
}

func scheduleStatus(v view, s *model.Schedule, progress store.Progress, now time.Time) model.ScheduleStatus {
	status := model.ScheduleStatus{
		ID: s.ID, ScheduleName: s.Name, MessageName: s.MessageName, Cron: s.Cron, TimeZone: s.Zone, Team: s.Team, Paused: s.Paused,
		Problem: v.problemOf(s), Next: []time.Time{}, LastAt: progress.LastAt, LastID: progress.LastID,
	}
	for !s.Paused && !s.Invalid && len(status.Next) < ticksShown {
		now = s.Next(now)
		status.Next = append(status.Next, now)
	}
	return status
}

func (v view) problemOf(s *model.Schedule) string {
	for _, p := range v.config.Problems {
		if p.Table == model.TableSchedules && p.ID == s.ID {
			p.Team = s.Team
			v.problem(&p)
			return p.Detail
		}
	}
	return ""
}

// runSchedule sends a schedule's message beside its ticks, also while it is paused.
func (a *API) runSchedule(r *request) error {
	config, err := a.Node.Config(r.ctx())
	if err != nil {
		return err
	}
	s, now := config.Schedule(r.param("name")), a.Store.Now()
	if s == nil || !r.scope().Has(s.Team) {
		return model.Errorf(model.CodeNotFound, "there is no schedule %.200q", r.param("name"))
	}
	if s.Invalid {
		return model.Errorf(model.CodeConflict, "the schedule %q has a problem: %s", s.Name, r.viewOf(config).problemOf(s))
	}
	m := s.Message(now)
	if err := m.Prepare(now, model.MaxMessageBytes); err != nil {
		return err
	}
	result := a.Node.Send(r.ctx(), []*model.Message{m})[0]
	if result.Code != "" {
		return &model.Error{Code: result.Code, Detail: result.Detail}
	}
	r.auditAll([]model.AuditEntry{{Action: "run", Target: "schedule " + s.Name, Detail: "message " + m.ID.String(), Team: s.Team}})
	return r.replyAccepted(result)
}
