package store

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/model"
)

// Rates holds what each process counted in each step of the last hour.
type Rates struct{ *core }

// Save replaces what a process has counted in these steps.
func (s *Rates) Save(ctx context.Context, process model.ID, points []model.RatePoint) error {
	var args []any
	for _, p := range points {
		args = append(args, p.At.UnixMicro(), process[:], s.Now().UnixMicro(), p.Sent, p.Delivered, p.Failed, p.Dead, p.Waiting)
	}
	err := s.transact(ctx, func(tx *gorm.DB) error {
		return s.dialect.insert(tx, "jmsg_rates", "step_at,process,written_at,sent,delivered,failed,dead,waiting", args,
			s.dialect.upsert("written_at", "sent", "delivered", "failed", "dead", "waiting"))
	})
	if err != nil {
		return fmt.Errorf("writing the rates: %w", err)
	}
	return nil
}

// Prune deletes the steps before the last hour, but for the latest, whose level the hour starts with.
func (s *Rates) Prune(ctx context.Context) error {
	err := s.transact(ctx, func(tx *gorm.DB) error {
		kept, err := selectColumn[int64](tx, "SELECT COALESCE(MAX(step_at), 0) FROM jmsg_rates WHERE step_at < ?", model.FirstRateStep(s.Now()).UnixMicro())
		if err == nil {
			_, err = exec(tx, "DELETE FROM jmsg_rates WHERE step_at < ?", kept[0])
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("pruning the rates: %w", err)
	}
	return nil
}

// LastHour returns the last hour of all processes together.
func (s *Rates) LastHour(ctx context.Context) (model.Rates, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	const query = "SELECT step_at, sent, delivered, failed, dead, waiting FROM jmsg_rates ORDER BY step_at, written_at"
	var saved []model.RatePoint
	err := each(s.reader.WithContext(ctx), query, nil, func(rows *sql.Rows) error {
		var (
			p  model.RatePoint
			at int64
		)
		err := rows.Scan(&at, &p.Sent, &p.Delivered, &p.Failed, &p.Dead, &p.Waiting)
		p.At = fromMicros(at)
		saved = append(saved, p)
		return err
	})
	if err != nil {
		return model.Rates{}, fmt.Errorf("reading the rates: %w", err)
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
