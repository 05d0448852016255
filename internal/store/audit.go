package store

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/model"
)

const (
	auditColumns      = "at,actor,address,node,action,target,detail"
	maxAuditTextBytes = 8 << 10
)

// Audit is the log of who changed what.
type Audit struct{ *core }

// Append appends to the audit log. It sets the entries' times itself.
func (s *Audit) Append(ctx context.Context, entries []model.AuditEntry) error {
	var args []any
	for _, e := range entries {
		args = append(args, s.Now().UnixMicro(), e.Actor, model.Clip(e.From, 255), model.Clip(e.Node, 255), e.Action,
			model.Clip(e.Target, maxAuditTextBytes), model.Clip(e.Detail, maxAuditTextBytes))
	}
	return s.transact(ctx, func(tx *gorm.DB) error { return s.dialect.insert(tx, "jmsg_audit", auditColumns, args, "") })
}

// Entries returns the newest entries whose ID is below the given one.
func (s *Audit) Entries(ctx context.Context, below int64, limit int) ([]model.AuditEntry, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	const query = "SELECT id," + auditColumns + " FROM jmsg_audit WHERE id < ? ORDER BY id DESC LIMIT ?"
	var entries []model.AuditEntry
	err := each(s.reader.WithContext(ctx), query, []any{below, limit}, func(rows *sql.Rows) error {
		var (
			e  model.AuditEntry
			at int64
		)
		err := rows.Scan(&e.ID, &at, &e.Actor, &e.From, &e.Node, &e.Action, &e.Target, &e.Detail)
		e.At = fromMicros(at)
		entries = append(entries, e)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("reading the audit log: %w", err)
	}
	return entries, nil
}

// Prune deletes the entries that are older than keep, a thousand at a time.
func (s *Audit) Prune(ctx context.Context, keep time.Duration) error {
	const oldest = "DELETE FROM jmsg_audit WHERE id IN (SELECT id FROM (SELECT id FROM jmsg_audit WHERE at < ? ORDER BY at LIMIT 1000) oldest)"
	for deleted := int64(1000); deleted == 1000; {
		err := s.transact(ctx, func(tx *gorm.DB) error {
			result, err := exec(tx, oldest, s.Now().Add(-keep).UnixMicro())
			if err == nil {
				deleted, err = result.RowsAffected()
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("pruning the audit log: %w", err)
		}
	}
	return nil
}
