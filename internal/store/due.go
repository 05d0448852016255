package store

import (
	"context"
	"database/sql"
	"fmt"
	"math"

	"github.com/jmsg-relay/jmsg/model"
)

// These bound the index entries that one step of Backlog reads. A query costs as much as some dozens of them.
const (
	minDueStep, firstDueStep, maxDueStep = 64, 256, 8192
	// dueStepPerRef is what each ref that a step finds adds to the next.
	dueStepPerRef = 32
)

// Backlog returns, for each ref with waiting deliveries, the first due time.
//
// Each step jumps past the last ref that it saw, so a long backlog costs no more than a short one, and steps grow
// where the refs lie close, so that many short ones take few queries. GROUP BY would not do: SQLite
// reads every row for it, and so does MySQL when its statistics are stale.
func (s *Deliveries) Backlog(ctx context.Context) ([]model.Due, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	query := "SELECT ref, due_at FROM jmsg_deliveries" + s.dialect.index("jmsg_deliveries_due") +
		" WHERE state = 'waiting' AND ref > ? ORDER BY ref, due_at LIMIT ?"
	var (
		backlog    []model.Due
		ref, dueAt int64
	)
	for last, step := int64(math.MinInt64), firstDueStep; ; {
		read, known := 0, len(backlog)
		err := each(s.reader.WithContext(ctx), query, []any{last, step}, func(rows *sql.Rows) error {
			err := rows.Scan(&ref, &dueAt)
			if read++; ref != last {
				backlog, last = append(backlog, model.Due{Ref: model.Ref(ref), At: fromMicros(dueAt)}), ref
			}
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("reading the backlog: %w", err)
		}
		if read < step {
			return backlog, nil
		}
		step = min(max(minDueStep, (len(backlog)-known)*dueStepPerRef), maxDueStep)
	}
}
