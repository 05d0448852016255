package draft

import "github.com/jmsg-relay/jmsg/model"

// Schedules is MessageSchedule.
var Schedules = Table[model.ScheduleRow, model.ScheduleEntry]{
	name: model.TableSchedules, kind: "schedule",
	Rows:   func(rows *model.Rows) *[]model.ScheduleRow { return &rows.Schedules },
	ID:     func(r *model.ScheduleRow) *int64 { return &r.ID },
	team:   func(r *model.ScheduleRow) *string { return &r.Team },
	paused: func(r *model.ScheduleRow) **bool { return &r.Paused },
	label:  func(r model.ScheduleRow) (string, string) { return model.Trim(r.ScheduleName), "" },
	Entry: func(r model.ScheduleRow) model.ScheduleEntry {
		return model.ScheduleEntry{
			ID: r.ID, ScheduleName: model.Trim(r.ScheduleName), MessageName: model.Trim(r.MessageName), Cron: model.Trim(r.Cron),
			TimeZone: orNil(r.TimeZone), Body: orNil(r.Body), ContentType: orNil(r.ContentType), Paused: clone(r.Paused), Team: orNil(model.NameKey(r.Team)),
		}
	},
	row: func(e model.ScheduleEntry, _ model.ScheduleRow) (model.ScheduleRow, *model.Error) {
		return model.ScheduleRow{
			ScheduleName: model.Trim(e.ScheduleName), MessageName: model.Trim(e.MessageName), Cron: model.Trim(e.Cron),
			TimeZone: text(e.TimeZone), Body: text(e.Body), ContentType: text(e.ContentType), Paused: e.Paused, Team: model.NameKey(text(e.Team)),
		}, nil
	},
}

// DeleteDependents removes the rows that mean nothing without a message name: its consumers and its schedules.
func DeleteDependents(d *Draft, name string) {
	Consumers.DeleteNamed(d, name)
	Schedules.deleteIf(d, func(row model.ScheduleRow) bool { return model.NameKey(row.MessageName) == model.NameKey(name) })
}
