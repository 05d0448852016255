package store

import (
	"context"
	"fmt"
	"time"

	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/model"
)

// Ticks remembers how far each schedule has got. Schedules are known by their NameKey.
type Ticks struct{ *core }

// Progress is how far one schedule has got.
type Progress struct {
	// Timing stands for the cells that say when it ticks. Done counts only as long as those stay the same.
	Timing string
	// Done is the time up to which its ticks are dealt with.
	Done time.Time
	// LastAt is the latest tick that was sent, and LastID its message.
	LastAt time.Time
	LastID model.ID
}

type progressRow struct {
	Schedule, Timing string
	DoneAt, LastAt   int64
	LastID           []byte
}

func (progressRow) TableName() string { return "jmsg_ticks" }

// Progress returns that of every schedule that has been started.
func (s *Ticks) Progress(ctx context.Context) (map[string]Progress, error) {
	var rows []progressRow
	if err := s.read(ctx, func(db *gorm.DB) error { return db.Find(&rows).Error }); err != nil {
		return nil, fmt.Errorf("reading the schedules' ticks: %w", err)
	}
	all := make(map[string]Progress, len(rows))
	for _, row := range rows {
		progress := Progress{Timing: row.Timing, Done: fromMicros(row.DoneAt), LastID: toID(row.LastID)}
		if row.LastAt != 0 {
			progress.LastAt = fromMicros(row.LastAt)
		}
		all[row.Schedule] = progress
	}
	return all, nil
}

// Start has a schedule tick from now on, unless it has that timing already.
func (s *Ticks) Start(ctx context.Context, schedule, timing string) error {
	return s.transact(ctx, func(tx *gorm.DB) error {
		now := s.Now().UnixMicro()
		if err := tx.Clauses(unlessThere).Create(&progressRow{Schedule: schedule, Timing: timing, DoneAt: now, LastID: []byte{}}).Error; err != nil {
			return err
		}
		_, err := exec(tx, "UPDATE jmsg_ticks SET timing = ?, done_at = ? WHERE schedule = ? AND timing <> ?", timing, now, schedule, timing)
		return err
	})
}

// SentTick is a tick whose message the broker has.
type SentTick struct {
	Schedule string
	At       time.Time
	Message  model.ID
}

// Sent notes ticks in one commit, and reports for each whether it was the first to do so.
func (s *Ticks) Sent(ctx context.Context, ticks []SentTick) (first []bool, err error) {
	first = make([]bool, len(ticks))
	err = s.transact(ctx, func(tx *gorm.DB) error {
		for i, tick := range ticks {
			at := tick.At.UnixMicro()
			result := tx.Model(&progressRow{}).Where("schedule = ? AND done_at < ?", tick.Schedule, at).
				Updates(progressRow{DoneAt: at, LastAt: at, LastID: tick.Message[:]})
			if first[i] = result.RowsAffected > 0; result.Error != nil {
				return result.Error
			}
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("noting the schedules' ticks: %w", err)
	}
	return first, nil
}

// Forget is for a schedule that is gone, so that a later one of its name has missed nothing.
func (s *Ticks) Forget(ctx context.Context, schedule string) error {
	return s.transact(ctx, func(tx *gorm.DB) error { return tx.Delete(&progressRow{}, "schedule = ?", schedule).Error })
}
