package store

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/model"
)

// Tasks holds the task pool.
type Tasks struct {
	*core
	// deliveries takes the callbacks.
	deliveries *Deliveries
	counts     cached[[]model.TaskCount]
}

// TaskChange edits a task under its row's lock, and returns the callbacks to record with it.
// An error leaves the task as it was. It may be called again after a deadlock.
type TaskChange func(*model.TaskRecord) ([]*model.Record, error)

const (
	// taskPageRows bounds one transaction or one step of a sweep.
	taskPageRows = 200
	// maxTaskPageBytes ends a page of a list early.
	maxTaskPageBytes = 8 << 20
)

// Add stores a new task. If one has its ID already, it returns that one, and false.
func (s *Tasks) Add(ctx context.Context, task model.TaskRecord) (model.TaskRecord, bool, error) {
	row, err := newTaskRow(task)
	if err != nil {
		return task, false, err
	}
	err = s.transact(ctx, func(tx *gorm.DB) error { return tx.Omit("place").Create(&row).Error })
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
func (s *Tasks) Get(ctx context.Context, id string) (task model.TaskRecord, err error) {
	err = s.read(ctx, func(db *gorm.DB) error {
		row, err := takeTask(db, id)
		if err == nil {
			task, err = row.task()
		}
		return err
	})
	return task, err
}

func takeTask(db *gorm.DB, id string) (row taskRow, err error) {
	switch err := db.Take(&row, "id = ?", id).Error; {
	case errors.Is(err, gorm.ErrRecordNotFound):
		return row, model.Errorf(model.CodeNotFound, "there is no task %.200q", id)
	case err != nil:
		return row, fmt.Errorf("reading the task: %w", err)
	}
	return row, nil
}

// Change applies a change to a task, and returns the task as it then is.
func (s *Tasks) Change(ctx context.Context, id string, change TaskChange) (task model.TaskRecord, err error) {
	err = s.transact(ctx, func(tx *gorm.DB) error {
		row, err := takeTask(tx.Clauses(forUpdate), id)
		if err != nil {
			return err
		}
		task, err = s.changeLocked(tx, row, change)
		return err
	})
	return task, err
}

func (s *Tasks) changeLocked(tx *gorm.DB, row taskRow, change TaskChange) (model.TaskRecord, error) {
	task, callbacks, err := changeTask(tx, row, change)
	if err != nil || len(callbacks) == 0 {
		return task, err
	}
	return task, s.deliveries.recordIn(tx, callbacks)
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
		after = rows[len(rows)-1].Place
	}
}

func (s *Tasks) changeTaskPage(tx *gorm.DB, after int64, change TaskChange) (rows []taskRow, err error) {
	err = tx.Table("jmsg_tasks"+s.dialect.index("jmsg_tasks_finished")).Clauses(forUpdate).
		Where("finished_at = 0 AND place > ?", after).Order("place").Limit(taskPageRows).Find(&rows).Error
	if err != nil {
		return nil, err
	}
	var callbacks []*model.Record
	for _, row := range rows {
		_, more, err := changeTask(tx, row, change)
		if err != nil {
			return nil, err
		}
		callbacks = append(callbacks, more...)
	}
	return rows, s.deliveries.recordIn(tx, callbacks)
}

func changeTask(tx *gorm.DB, row taskRow, change TaskChange) (task model.TaskRecord, callbacks []*model.Record, err error) {
	if task, err = row.task(); err != nil {
		return task, nil, err
	}
	if callbacks, err = change(&task); err != nil {
		return task, nil, err
	}
	changed, err := newTaskRow(task)
	if err != nil || changed.sameAs(row) {
		return task, callbacks, err
	}
	// Columns that are selected are written even if they are zero.
	return task, callbacks, tx.Model(&row).Select(changingTaskColumns).Updates(changed).Error
}

// List returns the tasks that the filter selects, newest first, from the one before a place on.
func (s *Tasks) List(ctx context.Context, filter model.TaskFilter, below int64, limit int) (model.Page[model.Task], error) {
	page := model.Page[model.Task]{Items: []model.Task{}}
	err := s.read(ctx, func(db *gorm.DB) error {
		if filter.Missions != nil {
			db = db.Where("mission IN ?", []string(*filter.Missions))
		}
		// A field that is empty sets no condition. The rows are read one by one, since together they can be large.
		rows, err := db.Model(&taskRow{}).Select("place", "id", "held_until", "record", "addenda").Where(taskRow{Mission: filter.Mission, State: string(filter.State)}).
			Where("place < ?", below).Order("place DESC").Limit(limit + 1).Rows()
		if err != nil {
			return err
		}
		defer rows.Close()
		for size := 0; rows.Next(); {
			if len(page.Items) == limit || size >= maxTaskPageBytes {
				page.Next = strconv.FormatInt(below, 10)
				break
			}
			var row taskRow
			if err := db.ScanRows(rows, &row); err != nil {
				return err
			}
			task, err := row.task()
			if err != nil {
				return err
			}
			page.Items, below, size = append(page.Items, task.Task), row.Place, size+len(row.Record)
		}
		return rows.Err()
	})
	if err != nil {
		return page, fmt.Errorf("listing the tasks: %w", err)
	}
	return page, nil
}
