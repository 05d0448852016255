package store

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"sync"

	"github.com/go-sql-driver/mysql"
	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/model"
)

// preparedInserts are the statements that add one of model.RoundBatches of messages. Parsing such an
// insert is a third of its cost to MySQL. Each takes megabytes there, so there are only a few.
type preparedInserts struct {
	mu     sync.Mutex
	byRows map[int]*sql.Stmt
}

// statementRows is how many of some message rows the next statement takes.
func (s *Deliveries) statementRows(rows int) int {
	for _, round := range model.RoundBatches {
		if s.server != nil && rows >= round {
			return round
		}
	}
	return min(rows, s.dialect.maxArgs/messageColumnCount)
}

// insertValues adds message rows with one statement.
func (s *Deliveries) insertValues(tx *gorm.DB, args []any) error {
	if rows := len(args) / messageColumnCount; s.server != nil && slices.Contains(model.RoundBatches[:], rows) {
		if err := s.insertPrepared(tx, rows, args); !isTooManyPrepared(err) {
			return err
		}
	}
	return s.dialect.insert(tx, "jmsg_messages", messageColumns, args, "")
}

func (s *Deliveries) insertPrepared(tx *gorm.DB, rows int, args []any) error {
	ctx := tx.Statement.Context
	statement, err := s.inserts.get(ctx, poolOf(s.db), rows)
	if err != nil {
		return err
	}
	if transaction, ok := tx.Statement.ConnPool.(*sql.Tx); ok {
		statement = transaction.StmtContext(ctx, statement) //nolint:sqlclosecheck // it ends with the transaction
	}
	_, err = statement.ExecContext(ctx, args...)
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
