package store

import (
	"context"
	"database/sql"
	"errors"
	"sync"

	"github.com/go-sql-driver/mysql"
)

// preparedInserts are the statements that add one of model.RoundBatches of messages. Parsing such an
// insert is a third of its cost to MySQL. Each takes megabytes there, so there are only a few.
type preparedInserts struct {
	mu     sync.Mutex
	byRows map[int]*sql.Stmt
}

// insertPrepared adds message rows with one statement, outside any transaction.
func (s *Deliveries) insertPrepared(ctx context.Context, args []any) error {
	statement, err := s.inserts.get(ctx, poolOf(s.db), len(args)/messageColumnCount)
	if err == nil {
		_, err = statement.ExecContext(ctx, args...)
	}
	return err
}

func (p *preparedInserts) get(ctx context.Context, pool *sql.DB, rows int) (*sql.Stmt, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if statement := p.byRows[rows]; statement != nil {
		return statement, nil
	}
	statement, err := pool.PrepareContext(ctx, insertStatement("jmsg_messages", messageColumns, rows))
	if err != nil {
		return nil, err
	}
	if p.byRows == nil {
		p.byRows = map[int]*sql.Stmt{}
	}
	p.byRows[rows] = statement
	return statement, nil
}

// isTooManyPrepared reports that the server's max_prepared_stmt_count is used up.
func isTooManyPrepared(err error) bool {
	const tooManyPrepared = 1461
	failure, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && failure.Number == tooManyPrepared
}
