package store

import (
	"context"
	"database/sql"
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
}

// Nodes is where the processes that share a database tell each other of themselves.
type Nodes struct{ *core }

// Heartbeat marks a process as live, and returns the name of each live one.
func (s *Nodes) Heartbeat(ctx context.Context, id model.ID, name string) (names []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	db, now := s.db.WithContext(ctx), s.Now()
	err = s.dialect.insert(db, "jmsg_nodes", "id,name,seen_at", []any{id[:], name, now.UnixMicro()}, s.dialect.upsert("seen_at"))
	if err == nil {
		names, err = selectColumn[string](db, "SELECT name FROM jmsg_nodes WHERE seen_at > ? ORDER BY name", now.Add(-NodeLapse).UnixMicro())
	}
	if err != nil {
		return nil, fmt.Errorf("writing the heartbeat: %w", err)
	}
	return names, nil
}

// SaveReport replaces a process's report.
func (s *Nodes) SaveReport(ctx context.Context, id model.ID, report NodeReport) error {
	encoded, err := json.Marshal(report)
	if err != nil {
		return err
	}
	return s.transact(ctx, func(tx *gorm.DB) error {
		return s.dialect.insert(tx, "jmsg_node_reports", "id,report", []any{id[:], encoded}, s.dialect.upsert("report"))
	})
}

// Reports returns the reports of the live processes, but for one.
func (s *Nodes) Reports(ctx context.Context, except model.ID) ([]NodeReport, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	const query = "SELECT n.seen_at, r.report FROM jmsg_nodes n JOIN jmsg_node_reports r ON r.id = n.id WHERE n.seen_at > ? AND n.id <> ?"
	var reports []NodeReport
	err := each(s.reader.WithContext(ctx), query, []any{s.Now().Add(-NodeLapse).UnixMicro(), except[:]}, func(rows *sql.Rows) error {
		var (
			report  NodeReport
			seenAt  int64
			encoded sql.RawBytes
		)
		if err := rows.Scan(&seenAt, &encoded); err != nil {
			return err
		}
		if err := json.Unmarshal(encoded, &report); err != nil {
			return err
		}
		report.Status.SeenAt = fromMicros(seenAt)
		reports = append(reports, report)
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("reading the nodes: %w", err)
	}
	return reports, nil
}

// Remove forgets a process that leaves, and with it those that died long ago.
func (s *Nodes) Remove(ctx context.Context, id model.ID) error {
	return s.transact(ctx, func(tx *gorm.DB) error {
		if _, err := exec(tx, "DELETE FROM jmsg_nodes WHERE id = ? OR seen_at < ?", id[:], s.Now().Add(-time.Hour).UnixMicro()); err != nil {
			return err
		}
		_, err := exec(tx, "DELETE FROM jmsg_node_reports WHERE id NOT IN (SELECT id FROM jmsg_nodes)")
		return err
	})
}
