package nodetest

import (
	"database/sql"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/conf"
)

// SQL changes the database of a node with these settings behind its back.
func SQL(t testing.TB, settings conf.Settings, statements ...string) {
	t.Helper()
	driver, dsn := "mysql", settings.MySQLDSN
	if settings.Embedded() {
		driver, dsn = "sqlite", filepath.Join(settings.DataDir, "jmsg.db")+"?_pragma=busy_timeout(60000)"
	}
	db, err := sql.Open(driver, dsn)
	require.NoError(t, err)
	defer db.Close()
	for _, statement := range statements {
		_, err := db.ExecContext(t.Context(), statement)
		require.NoError(t, err, statement)
	}
}
