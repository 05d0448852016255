package compat

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	_ "github.com/jmsg-relay/jmsg/server" // so that go test's cache notices a change to the binary
)

var (
	releaseFlag = flag.String("release", "", "the `commit` whose surface TestWriteRelease writes to "+releaseDir)
	formatFlag  = flag.String("format", "", "the `number` under which TestWriteRelease also keeps what that commit stores")
)

const releaseDir = "testdata/release"

// version is jmsg at one commit.
type version struct{ source, binary string }

func today(t *testing.T) version {
	t.Helper()
	source, err := testrig.Root()
	require.NoError(t, err)
	binary, err := testrig.BuildBinary()
	require.NoError(t, err)
	return version{source, binary}
}

func TestWriteRelease(t *testing.T) {
	if *releaseFlag == "" {
		t.Skip("make compat-release runs this")
	}
	// What is committed must hold no path of this machine.
	t.Setenv("GOFLAGS", "-trimpath")
	released := checkOut(t, *releaseFlag)

	require.NoError(t, os.RemoveAll(releaseDir))
	writeGoAPI(t, released.source, goAPIDir)
	for name, list := range surfaces {
		writeFile(t, surfaceFile(name), []byte(strings.Join(sortedSet(list(t, released)), "\n")+"\n"))
	}
	if *formatFlag != "" {
		writeFormat(t, released, filepath.Join("testdata", "format"+*formatFlag))
	}
}

func checkOut(t *testing.T, commit string) version {
	t.Helper()
	root, err := testrig.Root()
	require.NoError(t, err)
	source, work := t.TempDir(), t.TempDir()
	archive, binary := filepath.Join(work, "source.tar"), filepath.Join(work, "jmsg")
	run(t, root, "git", "archive", "--output", archive, commit)
	run(t, source, "tar", "-xf", archive)
	run(t, source, "go", "build", "-buildvcs=false", "-o", binary, "./cmd/jmsg")
	return version{source, binary}
}

// run returns the standard output of a program that must succeed.
func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	return outputOf(t, cmd)
}

func outputOf(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	require.NoError(t, err, "%s: %s", cmd, &stderr)
	return string(output)
}

// command prepares a run of the binary in an empty folder, and without a developer's own settings.
func (v version) command(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), v.binary, args...)
	cmd.Dir, cmd.Env = t.TempDir(), []string{}
	return cmd
}
