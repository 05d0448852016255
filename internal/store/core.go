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
	gormclause "gorm.io/gorm/clause"

	"github.com/jmsg-relay/jmsg/model"
)

// callTimeout bounds one transaction or query.
const callTimeout = 30 * time.Second

// core is what all parts share: the connections, the dialect and the clock.
type core struct {
	// db writes and reader only reads. They are the same on MySQL. On SQLite db has one
	// connection, so writers queue in the process and never fail as busy.
	db, reader *gorm.DB
	// probe is the connection that tries whether the database takes writes. On SQLite it is db.
	probe   *sql.DB
	dialect dialect
	// opened is where localTime starts, and clockOffset is the database's time less that.
	opened      time.Time
	clockOffset atomic.Int64
	// server is how MySQL is reached, and nil on SQLite.
	server  *mysql.Config
	format  sharedFormat
	inserts preparedInserts
}

// transact runs work in a transaction, and again if it lost a deadlock.
func (s *core) transact(ctx context.Context, work func(tx *gorm.DB) error) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	for try := 1; ; try++ {
		err := s.db.WithContext(ctx).Transaction(work)
		if err == nil || !isLockConflict(err) || try == 10 {
			return explainDisk(s.explainReadOnly(ctx, err))
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(rand.N(time.Duration(try) * 5 * time.Millisecond)):
		}
	}
}

// read runs queries that need no transaction.
func (s *core) read(ctx context.Context, queries func(db *gorm.DB) error) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return queries(s.reader.WithContext(ctx))
}

// snapshot runs queries that see the database as it was at one moment.
func (s *core) snapshot(ctx context.Context, read func(tx *gorm.DB) error) error {
	return s.reader.WithContext(ctx).Transaction(read, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
}

// deleteInSteps repeats a statement that deletes up to step rows, each time in a transaction of its own, until none is left.
func (s *core) deleteInSteps(ctx context.Context, step int64, statement func(tx *gorm.DB) *gorm.DB) (err error) {
	for deleted := step; deleted == step && err == nil; {
		err = s.transact(ctx, func(tx *gorm.DB) error {
			result := statement(tx)
			deleted = result.RowsAffected
			return result.Error
		})
	}
	return err
}

// deleteByID pins MySQL to an index, because a scan of a small table would wait for every locked row.
func (s *core) deleteByID(tx *gorm.DB, table, index string, ids []model.ID) error {
	if s.server == nil {
		return execByID(tx, "DELETE FROM "+table+" WHERE id IN ", ids)
	}
	return execByID(tx, "DELETE "+table+" FROM "+table+index+" WHERE id IN ", ids)
}

// Clauses for gorm's builder: an insert that overwrites a row that exists, one that keeps it, and a read that locks.
var (
	overwriting = gormclause.OnConflict{UpdateAll: true}
	unlessThere = gormclause.OnConflict{DoNothing: true}
	forUpdate   = gormclause.Locking{Strength: gormclause.LockingStrengthUpdate}
)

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
