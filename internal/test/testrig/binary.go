package testrig

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

// Root is the top folder of the checkout that holds the working directory.
var Root = sync.OnceValues(func() (string, error) {
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	return filepath.Dir(strings.TrimSpace(string(goMod))), err
})

// BuildBinary builds cmd/jmsg into the checkout's bin folder and returns its path.
// Go leaves a binary that is up to date alone, so a run of many packages links it once.
var BuildBinary = sync.OnceValues(func() (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(root, "bin", "test")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()

	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", "-o", dir, "./cmd/jmsg")
	build.Dir = root
	if _, err := output(build); err != nil {
		return "", err
	}
	return exec.LookPath(filepath.Join(dir, "jmsg"))
})

// Jmsg prepares a run of the real binary in an empty folder.
func Jmsg(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	binary, err := BuildBinary()
	must(t, err)
	cmd := exec.CommandContext(t.Context(), binary, args...)
	cmd.Dir, cmd.Env = t.TempDir(), envWithoutSettings()
	return cmd
}

// envWithoutSettings keeps a developer's own JMSG_* variables from the binary.
func envWithoutSettings() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "JMSG_") })
}
