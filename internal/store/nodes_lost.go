package store

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/model"
)

// maxLostNodes bounds a list of them. Dismissing one brings up an older one.
const maxLostNodes = 100

// lostReport is the last report of a process that is not live.
type lostReport struct {
	model.LostNode
	folder string
}

// isSucceededBy reports whether a process has taken the lost one's place. Older versions of jmsg name no folder.
func (l lostReport) isSucceededBy(next NodeReport) bool {
	if l.Name != next.Status.Name {
		return false
	}
	if l.folder == "" || next.Folder == "" {
		return next.Status.StartedAt.After(l.SeenAt)
	}
	return l.folder == next.Folder
}

// Lost returns the processes whose heartbeats have ended, the latest first, but for those that one of
// the live has succeeded. It answers as Counts.ByRef does, and with nil until it has read them once.
func (s *Nodes) Lost(ctx context.Context, live []NodeReport) ([]model.LostNode, error) {
	reports, err := s.lost.get(ctx, func(ctx context.Context) ([]lostReport, error) {
		return s.lastReports(ctx, "seen_at <= ?", s.Now().Add(-NodeLapse).UnixMicro())
	})
	if reports == nil || err != nil {
		return nil, err
	}
	lost := []model.LostNode{}
	for _, report := range reports {
		isBack := func(next NodeReport) bool {
			return report.isSucceededBy(next) || report.Name == next.Status.Name && report.StartedAt.Equal(next.Status.StartedAt)
		}
		if !slices.ContainsFunc(live, isBack) {
			lost = append(lost, report.LostNode)
		}
	}
	return lost, nil
}

func (s *Nodes) lastReports(ctx context.Context, condition string, args ...any) ([]lostReport, error) {
	var rows []struct {
		ID, Report []byte
		SeenAt     int64
	}
	err := s.read(ctx, func(db *gorm.DB) error {
		return db.Model(&nodeRow{}).Select("id, seen_at, report").Joins("JOIN jmsg_node_reports USING (id)").
			Where(condition, args...).Order("seen_at DESC").Limit(maxLostNodes).Scan(&rows).Error
	})
	if err != nil {
		return nil, fmt.Errorf("reading the lost nodes: %w", err)
	}
	reports := make([]lostReport, len(rows))
	for i, row := range rows {
		var report NodeReport
		if err := json.Unmarshal(row.Report, &report); err != nil {
			return nil, fmt.Errorf("reading a lost node's report: %w", err)
		}
		lost := model.LostNode{ID: toID(row.ID), NodeStatus: report.Status, Stopped: report.Stopped}
		if !lost.Stopped {
			lost.SeenAt = fromMicros(row.SeenAt)
		}
		reports[i] = lostReport{lost, report.Folder}
	}
	return reports, nil
}

// ForgetSucceeded removes the lost processes whose place a live one has taken. Those with the
// caller's own name and folder need not have lapsed, since the caller has the folder's lock.
func (s *Nodes) ForgetSucceeded(ctx context.Context, id model.ID, own NodeReport) error {
	lapsedAt := s.Now().Add(-NodeLapse)
	reports, err := s.lastReports(ctx, "id <> ? AND (seen_at <= ? OR name = ?)", id[:], lapsedAt.UnixMicro(), own.Status.Name)
	if err != nil || len(reports) == 0 {
		return err
	}
	live, err := s.Reports(ctx, id)
	for _, report := range reports {
		hasLapsed := report.Stopped || !report.SeenAt.After(lapsedAt)
		// One that still beats has only a copy of the folder.
		hadFolder := report.folder != "" && report.SeenAt.Before(own.Status.StartedAt)
		gone := report.isSucceededBy(own) && (hasLapsed || hadFolder) || hasLapsed && slices.ContainsFunc(live, report.isSucceededBy)
		if gone && err == nil {
			err = s.Remove(ctx, report.ID)
		}
	}
	return err
}

// Retire keeps the report of a process that stops, and has it count as lost at once.
func (s *Nodes) Retire(ctx context.Context, id model.ID, report NodeReport) error {
	report.Stopped, report.Status.SeenAt = true, s.Now()
	if err := s.SaveReport(ctx, id, report); err != nil {
		return err
	}
	lapsed := &nodeRow{id[:], report.Status.Name, s.Now().Add(-NodeLapse - time.Second).UnixMicro()}
	return s.transact(ctx, func(tx *gorm.DB) error { return tx.Clauses(overwriting).Create(lapsed).Error })
}

// Dismiss forgets a lost process, and returns what it was.
func (s *Nodes) Dismiss(ctx context.Context, id model.ID) (model.LostNode, error) {
	reports, err := s.lastReports(ctx, "id = ? AND seen_at <= ?", id[:], s.Now().Add(-NodeLapse).UnixMicro())
	if err != nil {
		return model.LostNode{}, err
	}
	if len(reports) == 0 {
		return model.LostNode{}, model.Errorf(model.CodeNotFound, "no lost node has the ID %s: it is back, or has been dismissed", id)
	}
	return reports[0].LostNode, s.Remove(ctx, id)
}
