package store

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/model"
)

// NodeLapse is how long after its last heartbeat a node still counts as live.
const NodeLapse = 5 * time.Second

// NodeReport is what only a node itself knows.
type NodeReport struct {
	Status model.NodeStatus `json:"status"`
	Health []model.Health   `json:"health"`
	// Folder identifies its data folder, and Stopped is set by Retire.
	Folder  string `json:"folder,omitempty"`
	Stopped bool   `json:"stopped,omitempty"`
	// Problems says what the node cannot record.
	Problems []string `json:"problems,omitempty"`
	// SecretProblems are those of rows that refer to secrets, since each node has its own files.
	SecretProblems []model.Problem `json:"secretProblems,omitempty"`
	// FirstRelease is set by Reports for a node of the first release.
	FirstRelease bool `json:"-"`
}

// Nodes is where the processes that share a database tell each other of themselves.
type Nodes struct {
	*core
	lost cached[[]lostReport]
}

type nodeRow struct {
	ID     []byte
	Name   string
	SeenAt int64
}

func (nodeRow) TableName() string { return "jmsg_nodes" }

type reportRow struct{ ID, Report []byte }

func (reportRow) TableName() string { return "jmsg_node_reports" }

func (s *Nodes) live(db *gorm.DB) *gorm.DB {
	return db.Model(&nodeRow{}).Where("seen_at > ?", s.Now().Add(-NodeLapse).UnixMicro())
}

// Heartbeat marks a process as live, and returns the name of each live one.
func (s *Nodes) Heartbeat(ctx context.Context, id model.ID, name string) (names []string, err error) {
	err = s.transact(ctx, func(tx *gorm.DB) error {
		if err := tx.Clauses(overwriting).Create(&nodeRow{id[:], name, s.Now().UnixMicro()}).Error; err != nil {
			return err
		}
		return s.live(tx).Order("name").Pluck("name", &names).Error
	})
	if err != nil {
		return nil, fmt.Errorf("writing the heartbeat: %w", err)
	}
	return names, nil
}

// SaveReport replaces a process's report.
func (s *Nodes) SaveReport(ctx context.Context, id model.ID, report NodeReport) error {
	encoded, err := json.Marshal(storedReport{ownFormat, report})
	if err != nil {
		return err
	}
	return s.transact(ctx, func(tx *gorm.DB) error { return tx.Clauses(overwriting).Create(&reportRow{id[:], encoded}).Error })
}

// Reports returns the reports of the live processes, but for one.
func (s *Nodes) Reports(ctx context.Context, except model.ID) ([]NodeReport, error) {
	var rows []struct {
		SeenAt int64
		Report []byte
	}
	err := s.read(ctx, func(db *gorm.DB) error {
		return s.live(db).Select("seen_at, report").Joins("JOIN jmsg_node_reports USING (id)").Where("id <> ?", except[:]).Scan(&rows).Error
	})
	if err != nil {
		return nil, fmt.Errorf("reading the nodes: %w", err)
	}
	reports := make([]NodeReport, len(rows))
	for i, row := range rows {
		var stored storedReport
		if err := json.Unmarshal(row.Report, &stored); err != nil {
			return nil, fmt.Errorf("reading a node's report: %w", err)
		}
		reports[i] = stored.NodeReport
		reports[i].Status.SeenAt, reports[i].FirstRelease = fromMicros(row.SeenAt), stored.Format <= formatFirst
	}
	return reports, nil
}

// Remove forgets a process, and with it those that died long ago before their first report.
func (s *Nodes) Remove(ctx context.Context, id model.ID) error {
	defer s.lost.forget()
	return s.transact(ctx, func(tx *gorm.DB) error {
		const gone = "id = ? OR seen_at < ? AND id NOT IN (SELECT id FROM jmsg_node_reports)"
		if err := tx.Delete(&nodeRow{}, gone, id[:], s.Now().Add(-time.Hour).UnixMicro()).Error; err != nil {
			return err
		}
		return tx.Delete(&reportRow{}, "id NOT IN (SELECT id FROM jmsg_nodes)").Error
	})
}
