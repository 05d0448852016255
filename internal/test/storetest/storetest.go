// Package storetest opens stores for the tests of other packages. Each is empty, migrated, and closed after its test.
package storetest

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

// Each runs the test on both back ends, as parallel subtests.
func Each(t *testing.T, test func(t *testing.T, s *store.Store)) {
	t.Helper()
	for name, open := range map[string]func(testing.TB) *store.Store{"sqlite": SQLite, "mysql": MySQL} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, open(t))
		})
	}
}

// SQLite returns a store in a temporary file.
func SQLite(t testing.TB) *store.Store {
	t.Helper()
	s, err := store.OpenSQLite(filepath.Join(t.TempDir(), "jmsg.db"))
	require.NoError(t, err)
	return migrated(t, s)
}

// MySQL returns a store in a new database on the shared server. Without one, the test is left out.
func MySQL(t testing.TB) *store.Store {
	t.Helper()
	s, err := store.OpenMySQL(testrig.MySQL(t))
	require.NoError(t, err)
	return migrated(t, s)
}

func migrated(t testing.TB, s *store.Store) *store.Store {
	t.Helper()
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	require.NoError(t, s.Schema.Migrate(t.Context()))
	_, err := s.Nodes.CheckFormats(t.Context())
	require.NoError(t, err)
	return s
}
