package nodetest

import (
	"database/sql"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/conf"
)

// OpenDatabase reaches the database of a node with these settings behind its back, until the test ends.
func OpenDatabase(t testing.TB, settings conf.Settings) *sql.DB {
	t.Helper()
	driver, dsn := "mysql", settings.MySQLDSN
	if settings.Embedded() {
		driver, dsn = "sqlite", filepath.Join(settings.DataDir, "jmsg.db")+"?_pragma=busy_timeout(60000)"
	}
	db, err := sql.Open(driver, dsn)
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}
