package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"gorm.io/gorm"
	gormclause "gorm.io/gorm/clause"

	"github.com/jmsg-relay/jmsg/model"
)

// ready selects the queued tasks that may start now. It reads no others, however many wait for a retry.
func (s *Tasks) ready(db *gorm.DB) *gorm.DB {
	due := "ready_at <= ?"
	if s.server != nil {
		due = "(ready_at IS NULL OR ready_at <= ?)" // the first release leaves it out
	}
	return db.Table("jmsg_tasks"+s.dialect.index("jmsg_tasks_ready")).Where("state = 'queued' AND "+due, s.Now().UnixMicro())
}

// Ready returns the mission of some of the tasks that may start now, once for each task.
func (s *Tasks) Ready(ctx context.Context, missions []string) (ready []string, err error) {
	for some := range slices.Chunk(missions, s.dialect.maxArgs/2) {
		more, err := s.pluck(ctx, "mission", func(tasks *gorm.DB) *gorm.DB { return s.ready(tasks).Where("mission IN ?", some).Limit(taskPageRows) })
		if err != nil {
			return nil, err
		}
		ready = append(ready, more...)
	}
	return ready, nil
}

// ChangeNext applies a change to the mission's task that has been ready for longest, and reports whether there was one.
func (s *Tasks) ChangeNext(ctx context.Context, mission string, change TaskChange) (task model.TaskRecord, found bool, err error) {
	next := func(db *gorm.DB) *gorm.DB {
		return s.ready(db).Where("mission = ?", mission).Order("ready_at, place").Limit(1)
	}
	// Most claims find nothing, and need no transaction.
	seen, err := s.pluck(ctx, "place", next)
	if err != nil || len(seen) == 0 {
		return task, false, err
	}
	err = s.transact(ctx, func(tx *gorm.DB) (err error) {
		var rows []taskRow
		err = next(tx).Clauses(gormclause.Locking{Strength: gormclause.LockingStrengthUpdate, Options: gormclause.LockingOptionsSkipLocked}).Find(&rows).Error
		if err == nil && len(rows) == 0 {
			// What locks the last one need not be a claim.
			err = tx.Clauses(forUpdate).Where("place = ?", seen[0]).Find(&rows).Error
		}
		found = err == nil && len(rows) == 1 && rows[0].State == string(model.TaskQueued) && rows[0].ReadyAt.Int64 <= s.Now().UnixMicro()
		if found {
			task, err = s.changeLocked(tx, rows[0], change)
		}
		return err
	})
	if err != nil {
		return task, false, fmt.Errorf("claiming a task: %w", err)
	}
	return task, found, nil
}

// Held returns the IDs of the tasks that workers hold over HTTP.
func (s *Tasks) Held(ctx context.Context) ([]string, error) {
	return s.pluck(ctx, "id", func(tasks *gorm.DB) *gorm.DB { return tasks.Where(activeTask + " AND held_until IS NOT NULL") })
}

// HeldUntilBefore returns the IDs of those whose hold ended before a time.
func (s *Tasks) HeldUntilBefore(ctx context.Context, before time.Time) ([]string, error) {
	return s.pluck(ctx, "id", func(tasks *gorm.DB) *gorm.DB {
		return tasks.Where(activeTask+" AND held_until < ?", before.UnixMicro())
	})
}
