package store

import (
	"context"
	"fmt"
	"slices"

	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/model"
)

type teamRateRow struct {
	Team string  `gorm:"primaryKey"`
	Rate rateRow `gorm:"embedded"`
}

func (teamRateRow) TableName() string { return "jmsg_team_rates" }

// SaveTeams is Save for each team's part.
func (s *Rates) SaveTeams(ctx context.Context, process model.ID, byTeam map[string][]model.RatePoint) error {
	const rowsInStatement = 1000
	var rows []teamRateRow
	for team, points := range byTeam {
		for _, point := range points {
			rows = append(rows, teamRateRow{team, s.rowOf(process, point)})
		}
	}
	err := s.transact(ctx, func(tx *gorm.DB) error {
		for some := range slices.Chunk(rows, rowsInStatement) {
			if err := tx.Clauses(overwriting).Create(some).Error; err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("writing the teams' rates: %w", err)
	}
	return nil
}

func (s *Rates) pruneTeams(tx *gorm.DB) error {
	var kept []teamRateRow
	err := tx.Select("team, MAX(step_at) AS step_at").Where("step_at < ?", model.FirstRateStep(s.Now()).UnixMicro()).
		Group("team").Having("MIN(step_at) < MAX(step_at)").Find(&kept).Error
	for i := 0; i < len(kept) && err == nil; i++ {
		err = tx.Delete(&teamRateRow{}, "team = ? AND step_at < ?", kept[i].Team, kept[i].Rate.StepAt).Error
	}
	return err
}

// LastHourOf is LastHour for some teams together.
func (s *Rates) LastHourOf(ctx context.Context, teams []string) (model.Rates, error) {
	var rows []teamRateRow
	err := s.read(ctx, func(db *gorm.DB) error { return db.Order("step_at, written_at").Find(&rows, "team IN ?", teams).Error })
	if err != nil {
		return model.Rates{}, fmt.Errorf("reading the rates: %w", err)
	}
	byTeam, now := map[string][]model.RatePoint{}, s.Now()
	for _, row := range rows {
		byTeam[row.Team] = append(byTeam[row.Team], row.Rate.point())
	}
	points := sumRates(nil, now)
	for _, saved := range byTeam {
		for i, point := range sumRates(saved, now) {
			point.Waiting += points[i].Waiting
			points[i].Add(point)
		}
	}
	return model.Rates{StepSeconds: int(model.RateStep.Seconds()), Points: points}, nil
}
