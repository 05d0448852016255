package store

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"gorm.io/gorm"
)

// ToPublish returns the IDs of some tasks whose message is due to be published, the longest due first.
func (s *Tasks) ToPublish(ctx context.Context) ([]string, error) {
	return s.taskTexts(ctx, "SELECT id FROM jmsg_tasks WHERE publish_at BETWEEN 1 AND ? ORDER BY publish_at, place LIMIT ?", s.Now().UnixMicro(), taskPageRows)
}

// Active returns the IDs of the tasks that a worker has.
func (s *Tasks) Active(ctx context.Context) ([]string, error) {
	return s.taskTexts(ctx, "SELECT id FROM jmsg_tasks WHERE state IN ('running', 'paused')")
}

// QueuedMissions returns the missions that have a queued task.
func (s *Tasks) QueuedMissions(ctx context.Context) ([]string, error) {
	return s.taskTexts(ctx, "SELECT mission FROM jmsg_tasks WHERE state = 'queued' GROUP BY state, mission")
}

// PublishedBefore returns the IDs of some of a mission's queued tasks, the longest published first.
func (s *Tasks) PublishedBefore(ctx context.Context, mission string, before time.Time) ([]string, error) {
	return s.taskTexts(ctx, "SELECT id FROM jmsg_tasks WHERE state = 'queued' AND mission = ? AND published_at BETWEEN 1 AND ? ORDER BY published_at LIMIT ?",
		mission, before.UnixMicro(), taskPageRows)
}

func (s *Tasks) taskTexts(ctx context.Context, query string, args ...any) (texts []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	err = each(s.reader.WithContext(ctx), query, args, func(rows *sql.Rows) error {
		texts = append(texts, "")
		return rows.Scan(&texts[len(texts)-1])
	})
	if err != nil {
		return nil, fmt.Errorf("looking through the tasks: %w", err)
	}
	return texts, nil
}

// Prune deletes, in small steps, the tasks that finished before a time, the failed ones only if
// before failedBefore, and the answer URLs from before that first time whose task is gone.
func (s *Tasks) Prune(ctx context.Context, before, failedBefore time.Time) error {
	for _, step := range []struct {
		statement string
		before    time.Time
	}{
		{"DELETE FROM jmsg_tasks WHERE finished_at BETWEEN 1 AND ? AND state <> 'failed' LIMIT ?", before},
		{"DELETE FROM jmsg_tasks WHERE finished_at BETWEEN 1 AND ? AND state = 'failed' LIMIT ?", failedBefore},
		{"DELETE FROM jmsg_task_answers WHERE created_at <= ? AND NOT EXISTS (SELECT 1 FROM jmsg_tasks t WHERE t.id = task_id) LIMIT ?", before},
	} {
		for deleted := int64(taskPageRows); deleted == taskPageRows; {
			err := s.transact(ctx, func(tx *gorm.DB) error {
				result, err := exec(tx, step.statement, step.before.UnixMicro(), taskPageRows)
				if err == nil {
					deleted, err = result.RowsAffected()
				}
				return err
			})
			if err != nil {
				return fmt.Errorf("pruning the tasks: %w", err)
			}
		}
	}
	return nil
}
