package store

import (
	"database/sql"
	"time"
)

// OpenApplication returns a pool for an application's own database, which holds its outbox. It does not connect.
func OpenApplication(dsn string) (*sql.DB, error) {
	server, err := parseDSN(dsn)
	if err != nil {
		return nil, err
	}
	server.ReadTimeout = time.Minute // extending the table may copy it
	// A round keeps its rows for up to a minute, and wait_timeout frees those of a frozen forwarder. The
	// application's inserts queue behind an ALTER TABLE that waits for its lock, so that wait is short.
	pool, err := openPool(server, "SET SESSION autocommit = 1, sql_safe_updates = 0, wait_timeout = 70, lock_wait_timeout = 3")
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(3)
	pool.SetConnMaxIdleTime(30 * time.Second)
	return pool, nil
}
