package store

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/go-sql-driver/mysql"
	"gorm.io/gorm"
)

// bulk is an insert that runs for every message.
type bulk struct {
	table, columns, suffix string
	// rounds are the numbers of rows for which MySQL prepares it, the largest first. Parsing is a third
	// of an insert's cost there. Each statement takes megabytes, so there are only a few.
	rounds []int
}

type preparedInserts struct {
	mu         sync.Mutex
	statements map[preparedKey]*sql.Stmt
}

type preparedKey struct {
	table string
	rows  int
}

// statementRows is how many of some rows the next statement takes.
func (s *core) statementRows(b bulk, rows int) int {
	for _, round := range b.rounds {
		if s.server != nil && rows >= round {
			return round
		}
	}
	return min(rows, s.dialect.maxArgs/b.width())
}

func (b bulk) width() int { return strings.Count(b.columns, ",") + 1 }

// insertBulk adds rows, whose values follow each other in args.
func (s *core) insertBulk(tx *gorm.DB, b bulk, args []any) (err error) {
	for width := b.width(); len(args) > 0 && err == nil; {
		rows := s.statementRows(b, len(args)/width)
		prepared := s.server != nil && slices.Contains(b.rounds, rows)
		if prepared {
			err = s.insertPrepared(tx, b, rows, args[:rows*width])
		}
		if !prepared || isTooManyPrepared(err) {
			err = s.dialect.insert(tx, b.table, b.columns, args[:rows*width], b.suffix)
		}
		args = args[rows*width:]
	}
	return err
}

func (s *core) insertPrepared(tx *gorm.DB, b bulk, rows int, args []any) error {
	ctx := tx.Statement.Context
	statement, err := s.inserts.get(ctx, poolOf(s.db), b, rows)
	if err != nil {
		return err
	}
	if transaction, ok := tx.Statement.ConnPool.(*sql.Tx); ok {
		statement = transaction.StmtContext(ctx, statement)
	}
	_, err = statement.ExecContext(ctx, args...)
	return err
}

func (p *preparedInserts) get(ctx context.Context, pool *sql.DB, b bulk, rows int) (*sql.Stmt, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	key := preparedKey{b.table, rows}
	if statement := p.statements[key]; statement != nil {
		return statement, nil
	}
	statement, err := pool.PrepareContext(ctx, insertStatement(b.table, b.columns, rows)+b.suffix)
	if err != nil {
		return nil, err
	}
	if p.statements == nil {
		p.statements = map[preparedKey]*sql.Stmt{}
	}
	p.statements[key] = statement
	return statement, nil
}

// isTooManyPrepared reports that the server's max_prepared_stmt_count is used up.
func isTooManyPrepared(err error) bool {
	const tooManyPrepared = 1461
	failure, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && failure.Number == tooManyPrepared
}
