package store

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/model"
)

// Tasks holds the task pool. Its tables exist only on MySQL.
type Tasks struct {
	*core
	// deliveries takes the callbacks.
	deliveries *Deliveries
}

// TaskChange edits a task under its row's lock, and returns the callbacks to record with it.
// An error leaves the task as it was. It may be called again after a deadlock.
type TaskChange func(*model.TaskRecord) ([]*model.Record, error)

// taskRow is a task with its place, which rises in the order of submission.
type taskRow struct {
	place int64
	model.TaskRecord
	encoded []byte
}

const (
	// taskPageRows bounds one transaction or one step of a sweep.
	taskPageRows = 200
	// maxTaskPageBytes ends a page of a list early.
	maxTaskPageBytes = 8 << 20
)

// Add stores a new task. If one has its ID already, it returns that one, and false.
func (s *Tasks) Add(ctx context.Context, task model.TaskRecord) (model.TaskRecord, bool, error) {
	encoded, err := model.EncodeJSON(task)
	if err != nil {
		return task, false, err
	}
	err = s.transact(ctx, func(tx *gorm.DB) error {
		_, err := exec(tx, "INSERT INTO jmsg_tasks (id, mission, state, publish_at, published_at, finished_at, record) VALUES (?, ?, ?, ?, 0, 0, ?)",
			task.MissionID, task.Mission, string(task.State), microsOrZero(task.PublishAt), encoded)
		return err
	})
	if isDuplicateKey(err) {
		task, err = s.Get(ctx, task.MissionID)
		return task, false, err
	}
	if err != nil {
		return task, false, fmt.Errorf("storing the task: %w", err)
	}
	return task, true, nil
}

// Get returns a task, or an error that matches model.ErrNotFound.
func (s *Tasks) Get(ctx context.Context, id string) (model.TaskRecord, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	row, err := selectTask(s.reader.WithContext(ctx), id, "")
	return row.TaskRecord, err
}

// Change applies a change to a task, and returns the task as it then is.
func (s *Tasks) Change(ctx context.Context, id string, change TaskChange) (model.TaskRecord, error) {
	var row taskRow
	err := s.transact(ctx, func(tx *gorm.DB) (err error) {
		if row, err = selectTask(tx, id, s.dialect.forUpdate); err != nil {
			return err
		}
		callbacks, err := changeTask(tx, &row, change)
		if err != nil || len(callbacks) == 0 {
			return err
		}
		return s.deliveries.recordIn(tx, callbacks)
	})
	return row.TaskRecord, err
}

// ChangeUnfinished applies a change to each task that has not finished, oldest
// first and in several transactions, and returns how many there were.
func (s *Tasks) ChangeUnfinished(ctx context.Context, change TaskChange) (count int, err error) {
	for after := int64(0); ; {
		var rows []taskRow
		err := s.transact(ctx, func(tx *gorm.DB) (err error) {
			rows, err = s.changeTaskPage(tx, after, change)
			return err
		})
		if err != nil {
			return count, fmt.Errorf("changing the unfinished tasks: %w", err)
		}
		if count += len(rows); len(rows) == 0 {
			return count, nil
		}
		after = rows[len(rows)-1].place
	}
}

func (s *Tasks) changeTaskPage(tx *gorm.DB, after int64, change TaskChange) ([]taskRow, error) {
	rows, err := selectTasks(tx, s.dialect.index("jmsg_tasks_finished")+" WHERE finished_at = 0 AND place > ? ORDER BY place LIMIT ?"+s.dialect.forUpdate,
		after, taskPageRows)
	if err != nil {
		return nil, err
	}
	var callbacks []*model.Record
	for i := range rows {
		more, err := changeTask(tx, &rows[i], change)
		if err != nil {
			return nil, err
		}
		callbacks = append(callbacks, more...)
	}
	return rows, s.deliveries.recordIn(tx, callbacks)
}

func changeTask(tx *gorm.DB, row *taskRow, change TaskChange) ([]*model.Record, error) {
	callbacks, err := change(&row.TaskRecord)
	if err != nil {
		return nil, err
	}
	encoded, err := model.EncodeJSON(row.TaskRecord)
	if err != nil || bytes.Equal(encoded, row.encoded) {
		return callbacks, err
	}
	_, err = exec(tx, "UPDATE jmsg_tasks SET state = ?, publish_at = ?, published_at = ?, finished_at = ?, record = ? WHERE place = ?",
		string(row.State), microsOrZero(row.PublishAt), microsOrZero(row.PublishedAt), microsOrZero(row.FinishedAt), encoded, row.place)
	return callbacks, err
}

// List lists the tasks that the filter selects, newest first, from the one before a place on.
func (s *Tasks) List(ctx context.Context, filter model.TaskFilter, below int64, limit int) (model.Page[model.Task], error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	where, args := " WHERE place < ?", []any{below}
	if filter.Mission != "" {
		where, args = where+" AND mission = ?", append(args, filter.Mission)
	}
	if filter.State != "" {
		where, args = where+" AND state = ?", append(args, string(filter.State))
	}
	page, size := model.Page[model.Task]{Items: []model.Task{}}, 0
	err := eachTask(s.reader.WithContext(ctx), where+" ORDER BY place DESC LIMIT ?", append(args, limit+1), func(row taskRow) {
		if len(page.Items) < limit && size < maxTaskPageBytes {
			page.Items, below, size = append(page.Items, row.Task), row.place, size+len(row.encoded)
		} else {
			page.Next = strconv.FormatInt(below, 10)
		}
	})
	return page, err
}

func selectTask(tx *gorm.DB, id, suffix string) (taskRow, error) {
	rows, err := selectTasks(tx, " WHERE id = ?"+suffix, id)
	if err != nil {
		return taskRow{}, err
	}
	if len(rows) == 0 {
		return taskRow{}, model.Errorf(model.CodeNotFound, "there is no task %.200q", id)
	}
	return rows[0], nil
}

// selectTasks returns the rows that the rest of a query, from after the table's name, selects.
func selectTasks(tx *gorm.DB, rest string, args ...any) (rows []taskRow, err error) {
	err = eachTask(tx, rest, args, func(row taskRow) { rows = append(rows, row) })
	return rows, err
}

func eachTask(tx *gorm.DB, rest string, args []any, visit func(taskRow)) error {
	err := each(tx, "SELECT place, record FROM jmsg_tasks"+rest, args, func(rows *sql.Rows) error {
		var row taskRow
		if err := rows.Scan(&row.place, &row.encoded); err != nil {
			return err
		}
		if err := json.Unmarshal(row.encoded, &row.TaskRecord); err != nil {
			return err
		}
		visit(row)
		return nil
	})
	if err != nil {
		return fmt.Errorf("reading tasks: %w", err)
	}
	return nil
}

func microsOrZero(at time.Time) int64 {
	if at.IsZero() {
		return 0
	}
	return at.UnixMicro()
}
