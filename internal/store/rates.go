package store

import (
	"context"
	"fmt"
	"time"

	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/model"
)

// Rates holds what each process counted in each step of the last hour.
type Rates struct{ *core }

type rateRow struct {
	StepAt    int64  `gorm:"primaryKey"`
	Process   []byte `gorm:"primaryKey"`
	WrittenAt int64

	Sent, Delivered, Failed, Dead, Waiting int64
}

func (rateRow) TableName() string { return "jmsg_rates" }

func (s *Rates) rowOf(process model.ID, p model.RatePoint) rateRow {
	return rateRow{p.At.UnixMicro(), process[:], s.Now().UnixMicro(), p.Sent, p.Delivered, p.Failed, p.Dead, p.Waiting}
}

func (r rateRow) point() model.RatePoint {
	return model.RatePoint{At: fromMicros(r.StepAt), Sent: r.Sent, Delivered: r.Delivered, Failed: r.Failed, Dead: r.Dead, Waiting: r.Waiting}
}

// Save replaces what a process has counted in these steps.
func (s *Rates) Save(ctx context.Context, process model.ID, points []model.RatePoint) error {
	rows := make([]rateRow, len(points))
	for i, p := range points {
		rows[i] = s.rowOf(process, p)
	}
	err := s.transact(ctx, func(tx *gorm.DB) error { return tx.Clauses(overwriting).Create(rows).Error })
	if err != nil {
		return fmt.Errorf("writing the rates: %w", err)
	}
	return nil
}

// Prune deletes the steps before the last hour, but for the latest, whose level the hour starts with.
func (s *Rates) Prune(ctx context.Context) error {
	err := s.transact(ctx, func(tx *gorm.DB) error {
		var kept rateRow // stays zero if there is none
		if err := tx.Where("step_at < ?", model.FirstRateStep(s.Now()).UnixMicro()).Order("step_at DESC").Limit(1).Find(&kept).Error; err != nil {
			return err
		}
		if err := tx.Delete(&rateRow{}, "step_at < ?", kept.StepAt).Error; err != nil {
			return err
		}
		return s.pruneTeams(tx)
	})
	if err != nil {
		return fmt.Errorf("pruning the rates: %w", err)
	}
	return nil
}

// LastHour returns the last hour of all processes together.
func (s *Rates) LastHour(ctx context.Context) (model.Rates, error) {
	var rows []rateRow
	if err := s.read(ctx, func(db *gorm.DB) error { return db.Order("step_at, written_at").Find(&rows).Error }); err != nil {
		return model.Rates{}, fmt.Errorf("reading the rates: %w", err)
	}
	saved := make([]model.RatePoint, len(rows))
	for i, r := range rows {
		saved[i] = r.point()
	}
	return model.Rates{StepSeconds: int(model.RateStep.Seconds()), Points: sumRates(saved, s.Now())}, nil
}

// sumRates takes saved points in the order of their writing. A step without any keeps the level before it.
func sumRates(saved []model.RatePoint, now time.Time) []model.RatePoint {
	points := make([]model.RatePoint, model.RateSteps)
	var level int64
	for i := range points {
		p := model.RatePoint{At: model.FirstRateStep(now).Add(time.Duration(i) * model.RateStep)}
		for ; len(saved) > 0 && !saved[0].At.After(p.At); saved = saved[1:] {
			if saved[0].At.Equal(p.At) {
				p.Add(saved[0])
			}
			level = saved[0].Waiting
		}
		p.Waiting = level
		points[i] = p
	}
	return points
}
