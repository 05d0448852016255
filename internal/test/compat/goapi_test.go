package compat

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

// goAPIDir has apidiff's export data for each package that another module can import.
const goAPIDir = releaseDir + "/go"

func TestTheReleasedGoAPIIsKept(t *testing.T) {
	t.Parallel()
	for _, change := range incompatibleChanges(t, goAPIDir, today(t).source) {
		t.Errorf("this breaks programs that import jmsg: %s", change)
	}
}

func apidiff(t *testing.T, source string, args ...string) string {
	t.Helper()
	program, err := exec.LookPath(filepath.Join(testrig.CacheDir(), "bin", "apidiff"))
	if err != nil {
		testrig.Missing(t, "apidiff")
	}
	return run(t, source, program, args...)
}

func importablePackages(t *testing.T, source string) []string {
	t.Helper()
	paths := strings.Fields(run(t, source, "go", "list", "-f", `{{if ne .Name "main"}}{{.ImportPath}}{{end}}`, "./..."))
	return slices.DeleteFunc(paths, func(path string) bool { return strings.Contains(path+"/", "/internal/") })
}

func writeGoAPI(t *testing.T, source, dir string) {
	t.Helper()
	module := strings.TrimSpace(run(t, source, "go", "list", "-m"))
	data := filepath.Join(t.TempDir(), "data")
	for _, path := range importablePackages(t, source) {
		apidiff(t, source, "-w", data, path)
		name := strings.ReplaceAll(strings.TrimPrefix(path, module+"/"), "/", ".")
		writeFile(t, filepath.Join(dir, name+".gz"), readFile(t, data))
	}
}

// wasInternalType matches a field whose type no other module could name, and which may therefore have any type now.
var wasInternalType = regexp.MustCompile(`^[\w.]+: changed from \*?[\w./-]+/internal/[\w/]+\.\w+ to `)

// incompatibleChanges compares a module with what writeGoAPI wrote to dir.
func incompatibleChanges(t *testing.T, dir, source string) (changes []string) {
	t.Helper()
	importable, data := importablePackages(t, source), filepath.Join(t.TempDir(), "data")
	for _, file := range glob(t, dir, "*.gz") {
		content := readFile(t, file)
		path, _, _ := strings.Cut(string(content), "\n")
		if !slices.Contains(importable, path) {
			changes = append(changes, path+": removed")
			continue
		}
		writeFile(t, data, content)
		for line := range strings.Lines(apidiff(t, source, "-incompatible", data, path)) {
			if change := strings.Trim(line, "- \n"); !wasInternalType.MatchString(change) {
				changes = append(changes, path+": "+change)
			}
		}
	}
	return changes
}

func TestTheGateTellsABrokenGoAPIFromAReshapedInside(t *testing.T) {
	t.Parallel()
	module := func(files map[string]string) string {
		source := t.TempDir()
		writeFile(t, filepath.Join(source, "go.mod"), []byte("module shop.test/m\n\ngo 1.26\n"))
		for folder, code := range files {
			writeFile(t, filepath.Join(source, folder, "code.go"), []byte("package "+filepath.Base(folder)+"\n"+code))
		}
		return source
	}
	dir := t.TempDir()
	writeGoAPI(t, module(map[string]string{
		"internal/store": "type Store struct{}; func Open() {}",
		"old":            "",
		"api": `import "shop.test/m/internal/store"
			type Options struct{ Store *store.Store; Size int }
			type Broker interface{ Read() }
			type Key struct{ Name string }
			func Send() {}`,
	}), dir)
	changes := incompatibleChanges(t, dir, module(map[string]string{
		"internal/store": "type History struct{}",
		"api": `import "shop.test/m/internal/store"
			type Options struct{ Store *store.History; Size int64; Added bool }
			type Broker interface{ Read(); Write() }
			type Key struct{ Name string; parts []string }
			func Added() {}`,
	}))
	require.Len(t, changes, 5, "%q", changes)
	for _, want := range []string{"old: removed", "api: Send: removed", "Options.Size: changed", "Broker.Write: added", "Key: old is comparable"} {
		assert.Contains(t, strings.Join(changes, "\n"), want)
	}
}
