package compat

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// surfaces each list what users rely on, one fact a line. A line may be added, and none may go.
var surfaces = map[string]func(*testing.T, version) []string{
	"commands":   listCommands,
	"settings":   listSettings,
	"routes":     listRoutes,
	"json":       listJSONNames,
	"headers":    listDeliveryHeaders,
	"metrics":    listMetrics,
	"migrations": listMigrations,
	"sqlite":     listSQLiteColumns,
	"mysql":      listMySQLColumns,
}

func surfaceFile(name string) string { return filepath.Join(releaseDir, name+".txt") }

func TestNothingThatWasReleasedIsGone(t *testing.T) {
	t.Parallel()
	for name, list := range surfaces {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if gone := goneFrom(t, name, list(t, today(t))); len(gone) > 0 {
				t.Errorf("%s has these, and today's jmsg does not:\n%s", surfaceFile(name), strings.Join(gone, "\n"))
			}
		})
	}
}

// goneFrom returns the released lines of a surface that are not among these.
func goneFrom(t *testing.T, name string, lines []string) (gone []string) {
	t.Helper()
	released := readFile(t, surfaceFile(name))
	require.NotEmpty(t, released)
	for line := range strings.Lines(string(released)) {
		if line = strings.TrimSpace(line); !slices.Contains(lines, line) {
			gone = append(gone, line)
		}
	}
	return gone
}

func sortedSet(lines []string) []string { return slices.Compact(slices.Sorted(slices.Values(lines))) }
