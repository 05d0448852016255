package store

import (
	"context"
	"fmt"
	"time"

	"gorm.io/gorm"
)

// ToPublish returns the IDs of some tasks whose message is due to be published, the longest due first.
func (s *Tasks) ToPublish(ctx context.Context) ([]string, error) {
	return s.pluck(ctx, "id", func(tasks *gorm.DB) *gorm.DB {
		return tasks.Where("publish_at BETWEEN 1 AND ?", s.Now().UnixMicro()).Order("publish_at, place").Limit(taskPageRows)
	})
}

const activeTask = "state IN ('running', 'paused')"

// Active returns the IDs of the tasks that a worker over AMQP has.
func (s *Tasks) Active(ctx context.Context) ([]string, error) {
	return s.pluck(ctx, "id", func(tasks *gorm.DB) *gorm.DB { return tasks.Where(activeTask + " AND held_until IS NULL") })
}

// QueuedMissions returns the missions that have a queued task.
func (s *Tasks) QueuedMissions(ctx context.Context) ([]string, error) {
	return s.pluck(ctx, "mission", func(tasks *gorm.DB) *gorm.DB { return tasks.Where("state = 'queued'").Group("state, mission") })
}

// PublishedBefore returns the IDs of some of a mission's queued tasks, the longest published first.
func (s *Tasks) PublishedBefore(ctx context.Context, mission string, before time.Time) ([]string, error) {
	return s.pluck(ctx, "id", func(tasks *gorm.DB) *gorm.DB {
		return tasks.Where("state = 'queued' AND mission = ? AND published_at BETWEEN 1 AND ?", mission, before.UnixMicro()).
			Order("published_at").Limit(taskPageRows)
	})
}

// pluck returns one column of the tasks that pick selects.
func (s *Tasks) pluck(ctx context.Context, column string, pick func(tasks *gorm.DB) *gorm.DB) (values []string, err error) {
	if err := s.read(ctx, func(db *gorm.DB) error { return pick(db.Model(&taskRow{})).Pluck(column, &values).Error }); err != nil {
		return nil, fmt.Errorf("looking through the tasks: %w", err)
	}
	return values, nil
}

// Prune deletes, in small steps, the tasks that finished before a time, the failed ones only if
// before failedBefore, and the answer URLs from before that first time whose task is gone.
func (s *Tasks) Prune(ctx context.Context, before, failedBefore time.Time) error {
	for _, step := range []struct {
		table, where string
		before       time.Time
	}{
		{"jmsg_tasks", "finished_at BETWEEN 1 AND ? AND state <> 'failed'", before},
		{"jmsg_tasks", "finished_at BETWEEN 1 AND ? AND state = 'failed'", failedBefore},
		{"jmsg_task_answers", "created_at <= ? AND NOT EXISTS (SELECT 1 FROM jmsg_tasks t WHERE t.id = task_id)", before},
	} {
		some := step.table + " WHERE " + step.where + " LIMIT ?"
		if s.server == nil { // SQLite's DELETE has no LIMIT
			some = step.table + " WHERE rowid IN (SELECT rowid FROM " + some + ")"
		}
		err := s.deleteInSteps(ctx, taskPageRows, func(tx *gorm.DB) *gorm.DB { return tx.Exec("DELETE FROM "+some, step.before.UnixMicro(), taskPageRows) })
		if err != nil {
			return fmt.Errorf("pruning the tasks: %w", err)
		}
	}
	return nil
}
