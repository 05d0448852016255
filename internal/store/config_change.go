package store

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-sql-driver/mysql"
	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/model"
)

// ConfigChange is one all-or-nothing change of the configuration tables. Its functions
// run under a lock, must not use the store, and run again if the transaction does.
type ConfigChange struct {
	// Edit turns a copy of today's rows into those that are wanted: a row with ID 0 is inserted, one that
	// is taken out is deleted, and the cells that differ are updated. It replaces pointers, and does not
	// write through them. An unreadable cell stays unless it gets a value, or its entry leaves Unreadable.
	Edit func(rows *model.Rows) error
	// Check, if set, sees the tables as they were and as they now are. Its error undoes the change.
	Check func(before, after model.Rows) error
	// User goes into LastUpdateUserName of the queue rows that change.
	User string
	// DryRun undoes the change even if it is good.
	DryRun bool
}

// ConfigResult is the outcome of a ConfigChange.
type ConfigResult struct {
	Before, After model.Rows
	// Added has the inserted rows with their IDs, in the order that Edit gave them.
	Added model.Rows
}

var errDryRun = errors.New("dry run")

// Change applies a change, one node at a time. It returns the errors of Edit and Check as they
// are, and a *model.Error for a value that the table cannot hold.
func (s *Config) Change(ctx context.Context, change ConfigChange) (ConfigResult, error) {
	names, err := s.configTables(ctx)
	if err != nil {
		return ConfigResult{}, err
	}
	var result ConfigResult
	err = s.transact(ctx, func(tx *gorm.DB) (err error) {
		if err := s.lockConfig(tx); err != nil {
			return err
		}
		if result, err = s.editConfig(tx, names, change); err == nil && change.Check != nil {
			err = change.Check(result.Before, result.After)
		}
		if err == nil && change.DryRun {
			return errDryRun
		}
		return err
	})
	if err != nil && !errors.Is(err, errDryRun) {
		return ConfigResult{}, err
	}
	return result, nil
}

// lockConfig makes changes of the configuration, and of the tokens, take turns until the transaction ends.
func (s *core) lockConfig(tx *gorm.DB) error {
	return s.dialect.insert(tx, "jmsg_config_lock", "id", []any{1}, s.dialect.upsert("id"))
}

func (s *Config) editConfig(tx *gorm.DB, names tableNames, change ConfigChange) (result ConfigResult, err error) {
	before, err := readConfig(tx, names)
	if err != nil {
		return result, err
	}
	wanted := model.Rows{
		Messages: slices.Clone(before.Messages), Consumers: slices.Clone(before.Consumers),
		Queues: slices.Clone(before.Queues), Schedules: slices.Clone(before.Schedules), Unreadable: slices.Clone(before.Unreadable),
	}
	if err := change.Edit(&wanted); err != nil {
		return result, err
	}
	stampQueues(before.Queues, wanted.Queues, change.User, s.Now())
	w := configWriter{tx: tx, names: names, cleared: slices.DeleteFunc(slices.Clone(before.Unreadable), func(p model.Problem) bool {
		return slices.Contains(wanted.Unreadable, p)
	})}
	if result.Added.Messages, err = messageTable.save(w, before.Messages, wanted.Messages); err != nil {
		return result, err
	}
	if result.Added.Consumers, err = consumerTable.save(w, before.Consumers, wanted.Consumers); err != nil {
		return result, err
	}
	if result.Added.Queues, err = queueTable.save(w, before.Queues, wanted.Queues); err != nil {
		return result, err
	}
	if result.Added.Schedules, err = scheduleTable.save(w, before.Schedules, wanted.Schedules); err != nil {
		return result, err
	}
	result.Before = before
	result.After, err = readConfig(tx, names)
	return result, err
}

// stampQueues notes who changed a queue's row, and when. A row that stays the same keeps its note.
func stampQueues(before, wanted []model.QueueRow, user string, now time.Time) {
	// The base form of the column holds 50 characters of up to three bytes.
	user = strings.Map(func(r rune) rune {
		if utf8.RuneLen(r) > 3 {
			return '?'
		}
		return r
	}, fmt.Sprintf("%.50s", user))
	old := queueTable.byID(before)
	for i := range wanted {
		row := &wanted[i]
		if was := old[row.ID]; was != nil {
			row.LastUpdateTime, row.LastUpdateUserName = was.LastUpdateTime, was.LastUpdateUserName
			if len(queueTable.changedCells(was, row, nil)) == 0 {
				continue
			}
		}
		row.LastUpdateTime, row.LastUpdateUserName = new(now.Truncate(time.Second)), user
	}
}

type configWriter struct {
	tx    *gorm.DB
	names tableNames
	// cleared are unreadable cells to overwrite, though they look NULL already.
	cleared []model.Problem
}

func (t configTable[R]) byID(rows []R) map[int64]*R {
	index := make(map[int64]*R, len(rows))
	for i := range rows {
		index[*t.id(&rows[i])] = &rows[i]
	}
	return index
}

// save turns the rows before into those wanted, and returns the new ones. It deletes first, to free unique names.
func (t configTable[R]) save(w configWriter, before, wanted []R) (added []R, err error) {
	table, old, kept := w.names.find(t.name), t.byID(before), t.byID(wanted)
	if table == "" && len(wanted) > 0 {
		return nil, model.Errorf(model.CodeConflict, `the table %s is gone; restore it, or run "jmsg migrate" for an empty one`, t.name)
	}
	for id := range old {
		if kept[id] == nil {
			if _, err := exec(w.tx, "DELETE FROM `"+table+"` WHERE ID = ?", id); err != nil {
				return nil, fmt.Errorf("deleting row %d of %s: %w", id, table, err)
			}
		}
	}
	for i := range wanted {
		row := &wanted[i]
		switch id := *t.id(row); {
		case old[id] != nil:
			err = updateCells(w.tx, table, id, t.changedCells(old[id], row, w.cleared))
		case id == 0:
			*t.id(row), err = insertCells(w.tx, table, t.cells(row))
			added = append(added, *row)
		default:
			return nil, model.Errorf(model.CodeNotFound, "%s has no row %d", table, id)
		}
		if err != nil {
			return nil, explainRefusal(err, table, t.cells(row))
		}
	}
	return added, nil
}

// changedCells leaves the others out, so that a change made with plain SQL at the same moment is kept.
func (t configTable[R]) changedCells(was, row *R, cleared []model.Problem) []cell {
	var changed []cell
	old := t.cells(was)
	for i, c := range t.cells(row) {
		if c.value() != old[i].value() || slices.ContainsFunc(cleared, func(p model.Problem) bool {
			return p.Table == t.name && p.ID == *t.id(row) && p.Column == c.column
		}) {
			changed = append(changed, c)
		}
	}
	return changed
}

func splitCells(cells []cell) (columns []string, values []any) {
	for _, c := range cells {
		columns, values = append(columns, "`"+c.column+"`"), append(values, c.value())
	}
	return columns, values
}

func updateCells(tx *gorm.DB, table string, id int64, cells []cell) error {
	if len(cells) == 0 {
		return nil
	}
	columns, values := splitCells(cells)
	_, err := exec(tx, "UPDATE `"+table+"` SET "+strings.Join(columns, " = ?, ")+" = ? WHERE ID = ?", append(values, id)...)
	return err
}

func insertCells(tx *gorm.DB, table string, cells []cell) (int64, error) {
	columns, values := splitCells(cells)
	result, err := exec(tx, "INSERT INTO `"+table+"` ("+strings.Join(columns, ", ")+") VALUES "+marks(len(values)), values...)
	if err != nil {
		return 0, err
	}
	return result.LastInsertId()
}

// refusals words MySQL's errors for a value that a column, often an adopted one, cannot hold.
var refusals = map[uint16]string{
	1048: "cannot be NULL in this database; give a value",
	1264: "is out of range for its column in this database",
	1265: "does not fit the type of its column in this database",
	1364: "has no default in this database, and jmsg does not fill it; give the column a default",
	1366: "holds a character that its column cannot store; convert the table to utf8mb4",
	1406: "is longer than its column in this database; shorten it, or widen the column",
}

var refusedColumn = regexp.MustCompile("['`]([^'`]+)['`] (at row|cannot be|doesn't have)")

// explainRefusal does not repeat the server's text, which may quote a secret. The first cell names the row.
func explainRefusal(err error, table string, cells []cell) error {
	if isDuplicateKey(err) {
		return model.Errorf(model.CodeConflict, "a unique key of %s takes the row for %.200q to be the same as another", table, cells[0].value())
	}
	failure, ok := errors.AsType[*mysql.MySQLError](err)
	if !ok || refusals[failure.Number] == "" || !refusedColumn.MatchString(failure.Message) {
		return fmt.Errorf("writing to %s: %w", table, err)
	}
	column := refusedColumn.FindStringSubmatch(failure.Message)[1]
	refusal := model.Errorf(model.CodeInvalid, "%s.%s %s", table, column, refusals[failure.Number])
	if i := slices.IndexFunc(cells, func(c cell) bool { return strings.EqualFold(c.column, column) }); i >= 0 {
		refusal.Field = jsonField(cells[i].column)
	}
	return refusal
}

// jsonField gives a column's name in lower camel case.
func jsonField(column string) string {
	if column == strings.ToUpper(column) || column == "OAuth" {
		return strings.ToLower(column)
	}
	return strings.ToLower(column[:1]) + column[1:]
}
