// Package store holds every query: configuration, history, backlog and the rest,
// on MySQL, MariaDB or SQLite.
package store

import (
	"context"
	"database/sql"
	"errors"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/go-sql-driver/mysql"
	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/model"
)

// callTimeout bounds one transaction or query.
const callTimeout = 30 * time.Second

// Store is a database that jmsg's migrations have been applied to.
type Store struct {
	// db writes and reader only reads. They are the same on MySQL. On SQLite db has one
	// connection, so writers queue in the process and never fail as busy.
	db, reader *gorm.DB
	dialect    dialect
	// clockOffset is the database's time less this machine's.
	clockOffset atomic.Int64
	// server is how MySQL is reached, and nil on SQLite.
	server *mysql.Config
	// configNames is how the database spells the configuration tables, once that is known.
	configNames atomic.Pointer[tableNames]
	counts      cached[model.Counts]
	deadGroups  cached[deadCounts]
	inserts     preparedInserts
	bounds      bounds
	pruning     pruning
}

// transact runs work in a transaction, and again if it lost a deadlock.
func (s *Store) transact(ctx context.Context, work func(tx *gorm.DB) error) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	for try := 1; ; try++ {
		err := s.db.WithContext(ctx).Transaction(work)
		if err == nil || !isLockConflict(err) || try == 10 {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(rand.N(time.Duration(try) * 5 * time.Millisecond)):
		}
	}
}

// The statements that run for every message go straight to gorm's connection:
// its builder reflects on each argument, and expands a []byte that follows a bracket.

func exec(tx *gorm.DB, query string, args ...any) (sql.Result, error) {
	return tx.Statement.ConnPool.ExecContext(tx.Statement.Context, query, args...)
}

// each calls scan for every row of a query.
func each(tx *gorm.DB, query string, args []any, scan func(*sql.Rows) error) (err error) {
	rows, err := tx.Statement.ConnPool.QueryContext(tx.Statement.Context, query, args...)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, rows.Close()) }()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}
