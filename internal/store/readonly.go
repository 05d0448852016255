package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"

	"github.com/glebarez/go-sqlite"
	"github.com/go-sql-driver/mysql"
)

// ErrReadOnly marks a write that failed because the database takes none, as after a failover.
var ErrReadOnly = errors.New("the database is read-only")

// CheckWritable returns nil if the database takes writes. If it is read-only, the error is ErrReadOnly,
// and the idle connections are dropped, so that new ones find a server that has taken over the address.
func (s *Store) CheckWritable(ctx context.Context) error { return s.leaveIfReadOnly(s.tryWrite(ctx)) }

// tryWrite changes no row, and so costs no commit. Asking for the server's variables would not do:
// they do not bind every account, and a proxy may send the question to a replica.
func (s *core) tryWrite(ctx context.Context) error {
	_, err := s.probe.ExecContext(ctx, "UPDATE jmsg_config_lock SET id = id WHERE 1 = 0")
	return err
}

func (s *core) leaveIfReadOnly(err error) error {
	if !isReadOnly(err) {
		return err
	}
	for _, pool := range []*sql.DB{poolOf(s.reader), poolOf(s.db), s.probe} {
		pool.SetMaxIdleConns(0)
		pool.SetMaxIdleConns(pool.Stats().MaxOpenConnections)
	}
	return fmt.Errorf("%w: %w", ErrReadOnly, err)
}

// explainReadOnly turns the error of a write into ErrReadOnly if that is its cause. The MySQL
// driver closes a connection that a server refuses as read-only, and then only calls it bad.
func (s *core) explainReadOnly(ctx context.Context, err error) error {
	cause := err
	if errors.Is(err, driver.ErrBadConn) {
		cause = s.tryWrite(ctx)
	}
	if isReadOnly(cause) {
		return fmt.Errorf("%w: %w", ErrReadOnly, cause)
	}
	return err
}

// showingReadOnly is for connections on which the driver passes on what a read-only server says.
func showingReadOnly(server *mysql.Config) *mysql.Config {
	server = server.Clone()
	server.RejectReadOnly = false
	return server
}

func isReadOnly(err error) bool {
	const ofTable, byOption, ofTransaction, ofEngine, ofSchema = 1036, 1290, 1792, 1836, 3989
	if failure, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return slices.Contains([]uint16{ofTable, byOption, ofTransaction, ofEngine, ofSchema}, failure.Number)
	}
	const sqliteReadOnly, primaryCode = 8, 0xff
	failure, ok := errors.AsType[*sqlite.Error](err)
	return ok && failure.Code()&primaryCode == sqliteReadOnly
}
