package store

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

// eachStore runs the test on an empty, migrated store of each back end, as parallel subtests.
func eachStore(t *testing.T, test func(t *testing.T, s *Store)) {
	t.Helper()
	eachBareStore(t, func(t *testing.T, s *Store) {
		require.NoError(t, s.Schema.Migrate(t.Context()))
		test(t, s)
	})
}

// eachBareStore is eachStore before the migrations.
func eachBareStore(t *testing.T, test func(t *testing.T, s *Store)) {
	t.Helper()
	t.Run("sqlite", func(t *testing.T) {
		t.Parallel()
		s, err := OpenSQLite(filepath.Join(t.TempDir(), "jmsg.db"))
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, s.Close()) })
		test(t, s)
	})
	t.Run("mysql", func(t *testing.T) {
		t.Parallel()
		test(t, openMySQL(t, testrig.MySQL(t)))
	})
}

func openMySQL(t *testing.T, dsn string) *Store {
	t.Helper()
	s, err := OpenMySQL(dsn)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

// runSQL runs statements as an administrator would type them.
func runSQL(t *testing.T, s *Store, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		_, err := exec(s.db.WithContext(t.Context()), statement)
		require.NoError(t, err, statement)
	}
}
