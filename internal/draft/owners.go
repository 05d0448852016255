package draft

import (
	"cmp"
	"slices"
	"strings"

	"github.com/jmsg-relay/jmsg/model"
)

// Confine holds the draft to the rows of some teams: putting another is refused, and deleting passes
// over it. An entry without a team keeps its row's, and a new one gets the team if there is only one.
func (d *Draft) Confine(teams []string) { d.confined, d.teams = true, teams }

// TeamOf returns a row's team as it is compared, or "" for the admins.
func (t Table[R, E]) TeamOf(row R) string {
	if t.team == nil {
		return ""
	}
	return model.NameKey(*t.team(&row))
}

func (t Table[R, E]) mayChange(d *Draft, row R) bool {
	return !d.confined || slices.Contains(d.teams, t.TeamOf(row))
}

func forbiddenf(field, format string, args ...any) *model.Error {
	refusal := model.Invalidf(field, format, args...)
	refusal.Code, refusal.Detail = model.CodeForbidden, strings.TrimSpace(refusal.Detail)
	return refusal
}

// ownerInWords names a team, or the admins.
func ownerInWords(team string) string {
	if team == "" {
		return "the admins"
	}
	return "the team " + model.Clip(team, model.MaxTeamBytes)
}

// checkOwner refuses to replace a row that is out of the draft's reach, or to add one that no team can have.
func (t Table[R, E]) checkOwner(d *Draft, old R, exists bool, path string) error {
	if d.confined && t.team == nil || exists && !t.mayChange(d, old) {
		return forbiddenf(strings.TrimSuffix(path, "."), "this %s belongs to %s", t.kind, ownerInWords(t.TeamOf(old)))
	}
	return nil
}

// settleTeam gives a confined draft's row its team.
func (t Table[R, E]) settleTeam(d *Draft, row *R, old R, path string) error {
	if !d.confined {
		return nil
	}
	team := t.team(row)
	if *team = cmp.Or(*team, *t.team(&old)); *team == "" && len(d.teams) == 1 {
		*team = d.teams[0]
	}
	if !t.mayChange(d, *row) {
		return forbiddenf(path+"team", "must be %s", strings.Join(d.teams, " or "))
	}
	return nil
}

// ChangedTeams returns the team of the row of each of Changes: the one that it has afterwards, or had when it was deleted.
func (d *Draft) ChangedTeams() []string {
	teams := make([]string, len(d.edits))
	for i, e := range d.edits {
		teams[i] = e.team
	}
	return teams
}

// isTurnedAway reports whether a problem is that of a consumer whose team is not among its name's Subscribers.
func isTurnedAway(config *model.Config, problem model.Problem) bool {
	if problem.Table != model.TableConsumers || problem.Column != "MessageName" {
		return false
	}
	row, _ := Consumers.Get(&config.Rows, problem.ID)
	route := config.Route(row.MessageName)
	return route != nil && !route.Admits(Consumers.TeamOf(row))
}

// TeamOfRow returns the team of a table's row, or "" if it has none or does not exist.
func TeamOfRow(rows *model.Rows, table string, id int64) string {
	switch table {
	case model.TableMessages:
		return Messages.teamOfID(rows, id)
	case model.TableConsumers:
		return Consumers.teamOfID(rows, id)
	case model.TableSchedules:
		return Schedules.teamOfID(rows, id)
	}
	return ""
}

func (t Table[R, E]) teamOfID(rows *model.Rows, id int64) string {
	row, _ := t.Get(rows, id)
	return t.TeamOf(row)
}

// RowsOf keeps the rows of the teams that has is true for. The admins are "".
func RowsOf(rows model.Rows, has func(team string) bool) model.Rows {
	Messages.keep(&rows, has)
	Consumers.keep(&rows, has)
	Queues.keep(&rows, has)
	Schedules.keep(&rows, has)
	return rows
}

func (t Table[R, E]) keep(rows *model.Rows, has func(string) bool) {
	*t.Rows(rows) = slices.DeleteFunc(slices.Clone(*t.Rows(rows)), func(row R) bool { return !has(t.TeamOf(row)) })
}

// CheckOwner refuses a row that is out of the draft's reach.
func (t Table[R, E]) CheckOwner(d *Draft, row R) error { return t.checkOwner(d, row, true, "") }
