package store

import (
	"context"
	"fmt"

	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/model"
)

// Missions returns those that have a task.
func (s *Tasks) Missions(ctx context.Context) ([]string, error) {
	return s.pluck(ctx, "mission", func(tasks *gorm.DB) *gorm.DB { return tasks.Distinct() })
}

// Counts returns how many tasks each mission has in each state. Figures that are slow to make may be some seconds old.
func (s *Tasks) Counts(ctx context.Context) ([]model.TaskCount, error) {
	return s.counts.get(ctx, func(ctx context.Context) (counts []model.TaskCount, err error) {
		err = s.read(ctx, func(db *gorm.DB) error {
			return db.Table("jmsg_tasks" + s.dialect.index("jmsg_tasks_ready")).Select("state, mission, COUNT(*) AS count").Group("state, mission").Scan(&counts).Error
		})
		if err != nil {
			return nil, fmt.Errorf("counting the tasks: %w", err)
		}
		return counts, nil
	})
}
