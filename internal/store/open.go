package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/glebarez/sqlite"
	"github.com/go-sql-driver/mysql"
	gormmysql "gorm.io/driver/mysql"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"
)

const (
	dialTimeout = 3 * time.Second
	// ioTimeout frees a call from a server that has stalled, which no context does for a commit.
	ioTimeout = 8 * time.Second
	// maxIdleTime is well under the session's wait_timeout, so the server never closes a pooled connection.
	maxIdleTime      = 5 * time.Second
	mysqlConnections = 16
	sqliteReaders    = 4
	// rowsPerInsert bounds the statements that gorm builds, in arguments and in bytes.
	rowsPerInsert = 50
)

// sessionSettings override the server's and the DSN's. The short wait_timeout releases the locks of a
// frozen node, and the waits for locks end before ioTimeout does. The SQL mode refuses a value that
// does not fit, where a lax one would cut it. A binary client spares the server from looking for
// multi-byte characters in every body; text is still UTF-8, which is the connection's character set.
var sessionSettings = []string{
	"SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED",
	"SET SESSION autocommit = 1, time_zone = '+00:00', sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION', " +
		"character_set_client = 'binary', sql_safe_updates = 0, wait_timeout = 10, innodb_lock_wait_timeout = 3, lock_wait_timeout = 5",
}

// OpenMySQL returns the store in a MySQL or MariaDB database. It does not connect, so its only error is a bad DSN.
func OpenMySQL(dsn string) (*Store, error) {
	server, err := parseDSN(dsn)
	if err != nil {
		return nil, err
	}
	pool, err := openPool(server, sessionSettings...)
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(mysqlConnections)
	pool.SetMaxIdleConns(mysqlConnections)
	pool.SetConnMaxIdleTime(maxIdleTime)
	db, err := openGorm(gormmysql.New(gormmysql.Config{Conn: pool, SkipInitializeWithVersion: true}))
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	probe, err := openPool(showingReadOnly(server), sessionSettings...)
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	probe.SetMaxOpenConns(1)
	probe.SetConnMaxIdleTime(maxIdleTime)
	return newStore(&core{db: db, reader: db, probe: probe, dialect: mysqlDialect, server: server}), nil
}

// parseDSN adds the parameters that the store's queries rely on.
func parseDSN(dsn string) (*mysql.Config, error) {
	const example = "user:password@tcp(host:3306)/database"
	server, err := mysql.ParseDSN(strings.TrimSpace(dsn))
	switch {
	// The driver's error may quote the password.
	case err != nil || !strings.HasPrefix(server.Net, "tcp") && server.Net != "unix" || strings.HasPrefix(server.Passwd, "//") && server.User == "mysql":
		return nil, errors.New("the MySQL DSN must look like " + example + ", with only valid parameters after a ?")
	case server.DBName == "":
		return nil, errors.New("the MySQL DSN names no database; it must look like " + example)
	}
	server.Timeout, server.ReadTimeout, server.WriteTimeout = dialTimeout, ioTimeout, ioTimeout
	server.InterpolateParams = true // one round trip for a statement, and no limit on placeholders
	server.MaxAllowedPacket = 0     // ask the server
	server.ParseTime, server.Loc = true, time.UTC
	server.ClientFoundRows, server.ColumnsWithAlias, server.MultiStatements = false, false, false
	server.RejectReadOnly = true // after a failover, dial again
	server.Logger = &mysql.NopLogger{}
	return server, server.Apply(mysql.Charset("utf8mb4", "utf8mb4_general_ci"))
}

func openPool(server *mysql.Config, settings ...string) (*sql.DB, error) {
	connector, err := mysql.NewConnector(server)
	if err != nil {
		return nil, fmt.Errorf("using the MySQL DSN: %w", err)
	}
	return sql.OpenDB(sessionConnector{connector, settings}), nil
}

// sessionConnector runs statements on each new connection. The DSN cannot set the isolation
// level, because MySQL and MariaDB have different names for its variable.
type sessionConnector struct {
	driver.Connector
	settings []string
}

func (c sessionConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	for _, statement := range c.settings {
		if _, err := conn.(driver.ExecerContext).ExecContext(ctx, statement, nil); err != nil {
			return nil, errors.Join(err, conn.Close())
		}
	}
	return conn, nil
}

// OpenSQLite returns the store in a file, which it creates if its folder exists.
func OpenSQLite(path string) (*Store, error) {
	// The busy timeout is for other processes, such as an administrator's sqlite3.
	file := "file:" + (&url.URL{Path: filepath.ToSlash(filepath.Clean(path))}).EscapedPath() + "?_pragma=busy_timeout(8000)"
	// A transaction takes the write lock at its start, since one that asks later can fail without waiting.
	db, err := openSQLitePool(file+"&_txlock=immediate&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)"+
		"&_pragma=cache_size(-16000)&_pragma=journal_size_limit(67108864)", 1)
	if err != nil {
		return nil, fmt.Errorf("opening %s: %w", path, err)
	}
	reader, err := openSQLitePool(file+"&_pragma=query_only(1)", sqliteReaders)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("opening %s: %w", path, err), poolOf(db).Close())
	}
	return newStore(&core{db: db, reader: reader, probe: poolOf(db), dialect: sqliteDialect}), nil
}

func openSQLitePool(dsn string, connections int) (*gorm.DB, error) {
	pool, err := sql.Open(sqlite.DriverName, dsn)
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(connections)
	pool.SetMaxIdleConns(connections)
	db, err := openGorm(&sqlite.Dialector{Conn: pool})
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	return db, nil
}

// openGorm silences gorm's log, which would hold the values of a statement. Errors are logged where they are handled.
func openGorm(dialector gorm.Dialector) (*gorm.DB, error) {
	return gorm.Open(dialector, &gorm.Config{
		Logger: logger.Discard, DisableAutomaticPing: true, SkipDefaultTransaction: true, CreateBatchSize: rowsPerInsert,
		NowFunc: func() time.Time { return time.Now().UTC() },
	})
}

func poolOf(db *gorm.DB) *sql.DB { return db.ConnPool.(*sql.DB) }
