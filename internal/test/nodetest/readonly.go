package nodetest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/conf"
	"github.com/jmsg-relay/jmsg/server"
)

// ReadOnly migrates the file of embedded back ends that no node runs on, and makes it read-only.
// Permissions would not bind root, so its header asks for a later version of SQLite to write it.
func ReadOnly(t testing.TB, settings conf.Settings) conf.Settings {
	t.Helper()
	_, err := server.Migrate(t.Context(), settings)
	require.NoError(t, err)
	const writeVersionAt = 18
	file, err := os.OpenFile(filepath.Join(settings.DataDir, "jmsg.db"), os.O_WRONLY, 0)
	require.NoError(t, err)
	_, err = file.WriteAt([]byte{3}, writeVersionAt)
	require.NoError(t, err)
	require.NoError(t, file.Close())
	return settings
}
