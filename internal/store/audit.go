package store

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"

	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/model"
)

const maxAuditTextBytes = 8 << 10

// Audit is the log of who changed what.
type Audit struct{ *core }

type auditRow struct {
	ID, At                                       int64
	Actor, Address, Node, Action, Target, Detail string
	Team                                         sql.NullString
}

func (auditRow) TableName() string { return "jmsg_audit" }

// Append appends to the audit log. It sets the entries' times itself.
func (s *Audit) Append(ctx context.Context, entries []model.AuditEntry) error {
	return s.transact(ctx, func(tx *gorm.DB) error {
		rows := make([]auditRow, len(entries)) // anew for each try, since Create fills in the IDs
		for i, e := range entries {
			rows[i] = auditRow{
				At: s.Now().UnixMicro(), Actor: e.Actor, Address: model.Clip(e.From, 255), Node: model.Clip(e.Node, 255), Action: e.Action,
				Target: model.Clip(e.Target, maxAuditTextBytes), Detail: model.Clip(e.Detail, maxAuditTextBytes),
				Team: nullIfEmpty(model.Clip(e.Team, 255)),
			}
		}
		return tx.Create(rows).Error
	})
}

// Entries returns the newest entries whose ID is below the given one: those of some teams, or with nil all.
func (s *Audit) Entries(ctx context.Context, teams *model.NameList, below int64, limit int) (entries []model.AuditEntry, err error) {
	var rows []auditRow
	err = s.read(ctx, func(db *gorm.DB) error {
		if teams != nil {
			db = db.Where("team IN ?", teams.All())
		}
		return db.Where("id < ?", below).Order("id DESC").Limit(limit).Find(&rows).Error
	})
	if err != nil {
		return nil, fmt.Errorf("reading the audit log: %w", err)
	}
	for _, r := range rows {
		entries = append(entries, model.AuditEntry{
			ID: r.ID, At: fromMicros(r.At), Actor: r.Actor, From: r.Address, Node: r.Node, Action: r.Action, Target: r.Target, Detail: r.Detail,
			Team: r.Team.String,
		})
	}
	return entries, nil
}

// TeamThatDeleted returns the team of the latest entry about a target, in any letter case, if that is its deletion.
func (s *Audit) TeamThatDeleted(ctx context.Context, target string) (team string, err error) {
	const lookedAt = 10_000
	kind, _, _ := strings.Cut(target, " ")
	var rows []auditRow
	err = s.read(ctx, func(db *gorm.DB) error {
		actions := []string{model.ActionCreate, model.ActionUpdate, model.ActionDelete}
		return db.Select("action", "target", "team").Where("action IN ? AND target LIKE ?", actions, kind+" %").Order("id DESC").Limit(lookedAt).Find(&rows).Error
	})
	if err != nil {
		return "", fmt.Errorf("reading the audit log: %w", err)
	}
	i := slices.IndexFunc(rows, func(row auditRow) bool { return model.NameKey(row.Target) == model.NameKey(target) })
	if i < 0 || rows[i].Action != model.ActionDelete {
		return "", nil
	}
	return rows[i].Team.String, nil
}

// Prune deletes the entries that are older than keep, a thousand at a time.
func (s *Audit) Prune(ctx context.Context, keep time.Duration) error {
	const step = 1000
	// SQLite takes no LIMIT in a DELETE, and MySQL none directly within an IN.
	const oldest = "id IN (SELECT id FROM (SELECT id FROM jmsg_audit WHERE at < ? ORDER BY at LIMIT ?) oldest)"
	err := s.deleteInSteps(ctx, step, func(tx *gorm.DB) *gorm.DB {
		return tx.Delete(&auditRow{}, oldest, s.Now().Add(-keep).UnixMicro(), step)
	})
	if err != nil {
		return fmt.Errorf("pruning the audit log: %w", err)
	}
	return nil
}
