// Package draft turns the API's entries into changes of the configuration rows, checks those,
// and describes them. It does no I/O: the store writes the result in one transaction.
package draft

import (
	"slices"
	"strings"

	"github.com/jmsg-relay/jmsg/model"
)

// Draft is the configuration tables with changes that are not written yet.
type Draft struct {
	// Rows gives a new row an ID above all others, which stands in for the database's.
	Rows   model.Rows
	before model.Rows
	edits  []edit
	// confined says that only the rows of teams may change.
	confined bool
	teams    []string

	keepsPauses bool
	warnings    []model.Warning
	// referring has the path of each applied consumer that refers to a secret, by its ID.
	referring map[int64]string
}

// edit is the change of one row.
type edit struct {
	model.RowChange
	table string
	id    int64
	team  string
	// path leads to the entry in the request, such as "consumers[3].", and is empty if there is only one.
	path string
}

// New starts a draft from the rows as they are.
func New(rows model.Rows) *Draft {
	d := &Draft{before: rows, referring: map[int64]string{}}
	d.Rows = model.Rows{
		Messages: slices.Clone(rows.Messages), Consumers: slices.Clone(rows.Consumers),
		Queues: slices.Clone(rows.Queues), Schedules: slices.Clone(rows.Schedules), Unreadable: slices.Clone(rows.Unreadable),
	}
	return d
}

// Wanted returns the rows for the store, in which a new one has the ID 0.
func (d *Draft) Wanted() model.Rows {
	return model.Rows{
		Messages: Messages.wanted(d), Consumers: Consumers.wanted(d), Queues: Queues.wanted(d), Schedules: Schedules.wanted(d),
		Unreadable: d.Rows.Unreadable,
	}
}

// Changes describes what the draft changes, in the order that it was done.
func (d *Draft) Changes() []model.RowChange {
	changes := make([]model.RowChange, len(d.edits))
	for i, e := range d.edits {
		changes[i] = e.RowChange
	}
	return changes
}

// ChangedIDs returns the ID of the row of each of Changes. The store has told the IDs of the added rows.
func (d *Draft) ChangedIDs(added model.Rows) []int64 {
	fresh := map[string][]int64{
		Messages.name: Messages.ids(&added), Consumers.name: Consumers.ids(&added), Queues.name: Queues.ids(&added),
		Schedules.name: Schedules.ids(&added),
	}
	ids := make([]int64, len(d.edits))
	for i, e := range d.edits {
		if ids[i] = e.id; e.Action == model.ActionCreate {
			ids[i], fresh[e.table] = fresh[e.table][0], fresh[e.table][1:]
		}
	}
	return ids
}

// Check returns the first problem that the changes bring. One that a row had already, in a
// column that stays, is let through, so that a broken row can be paused or mended in steps.
func (d *Draft) Check(interpret func(model.Rows) *model.Config) error {
	if len(d.edits) == 0 {
		return nil
	}
	config := interpret(d.Rows)
	if len(config.Problems) == 0 {
		return nil
	}
	known := interpret(d.before).Problems
	for _, problem := range config.Problems {
		field := fieldOf(problem.Column)
		at := slices.IndexFunc(d.edits, func(e edit) bool { return e.table == problem.Table && e.id == problem.ID })
		changed := at >= 0 && slices.ContainsFunc(d.edits[at].Fields, func(f model.FieldChange) bool { return f.Field == field })
		switch {
		case !changed && slices.ContainsFunc(known, func(p model.Problem) bool { return sameCell(p, problem) }):
		case at < 0 && isTurnedAway(config, problem): // a name's owner needs nobody's consent to end a subscription
		case at >= 0:
			return model.Invalidf(d.edits[at].path+field, "%s", strings.TrimPrefix(problem.Detail, problem.Column+" "))
		case d.confined && !slices.Contains(d.teams, TeamOfRow(&d.Rows, problem.Table, problem.ID)):
			return model.Errorf(model.CodeConflict, "this would break row %d of %s, which belongs to %s; they must give it up first, or an admin can do this",
				problem.ID, problem.Table, ownerInWords(TeamOfRow(&d.Rows, problem.Table, problem.ID)))
		default:
			return model.Errorf(model.CodeConflict, "this would break row %d of %s: %s", problem.ID, problem.Table, problem.Detail)
		}
	}
	return nil
}

func sameCell(a, b model.Problem) bool {
	return a.Table == b.Table && a.ID == b.ID && a.Column == b.Column
}

// fieldOf returns the JSON field of a column.
func fieldOf(column string) string {
	if column == strings.ToUpper(column) || column == "OAuth" {
		return strings.ToLower(column)
	}
	return strings.ToLower(column[:1]) + column[1:]
}
