package store

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMigrateFillsAnEmptyDatabase(t *testing.T) {
	t.Parallel()
	eachBareStore(t, func(t *testing.T, s *Store) {
		require.ErrorIs(t, s.CheckSchema(t.Context()), ErrSchema)
		require.NoError(t, s.Migrate(t.Context()))
		require.NoError(t, s.CheckSchema(t.Context()))
		rows, err := s.LoadConfig(t.Context())
		require.NoError(t, err)
		require.Empty(t, rows)
	})
}
