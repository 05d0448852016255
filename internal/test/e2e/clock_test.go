package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

// stepAfter is how long a binary with clockSetBack runs before its wall clock goes back by an hour.
const stepAfter = 3 * time.Second

// The faults of a wall clock. With clockAhead it is 2 s fast.
const clockSetBack, clockAhead = "back", "ahead"

// buildWithWrongClock changes the time package, since a test must not set the machine's clock.
// That compiles everything anew, so the linker picks the fault, and all faults share that work.
func buildWithWrongClock(t *testing.T, fault string) (binary string) {
	goRoot, err := exec.Command("go", "env", "GOROOT").Output()
	require.NoError(t, err)
	original := filepath.Join(strings.TrimSpace(string(goRoot)), "src", "time", "time.go")
	source, err := os.ReadFile(original)
	require.NoError(t, err)
	const anchor = "\tmono -= startNano\n"
	require.Equal(t, 1, strings.Count(string(source), anchor), "time.Now has changed")
	faults := fmt.Sprintf("\tif fault == %q {\n\t\tsec += 2\n\t} else if mono > %d {\n\t\tsec -= 3600\n\t}\n", clockAhead, stepAfter)
	stepping := strings.Replace(string(source), anchor, anchor+faults, 1) + "\nvar fault string\n"

	dir := t.TempDir()
	changed, overlay, binary := filepath.Join(dir, "time.go"), filepath.Join(dir, "overlay.json"), filepath.Join(dir, "jmsg.exe")
	replacements, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{original: changed}})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(changed, []byte(stepping), 0o600))
	require.NoError(t, os.WriteFile(overlay, replacements, 0o600))
	build := exec.Command("go", "build", "-buildvcs=false", "-overlay", overlay, "-ldflags", "-X time.fault="+fault, "-o", binary, "./cmd/jmsg")
	build.Dir, err = testrig.Root()
	require.NoError(t, err)
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return binary
}

func TestANodeGoesOnWhenItsWallClockIsSetBack(t *testing.T) {
	if !testrig.Full() {
		t.Skip("it builds the binary from scratch, so it runs only with JMSG_TEST_FULL=1")
	}
	servers := newServers(t)
	options := testrig.NodeOptions{AMQPURL: servers.amqpURL, MySQLDSN: servers.dsn, Binary: buildWithWrongClock(t, clockSetBack)}
	n := &node{testrig.NewNode(t, options), servers, t}
	status := func() (s model.Status) {
		n.call("GET", "/v1/status", nil, &s)
		require.WithinDuration(t, time.Now(), s.At, time.Minute, "the node's time is the database's at every moment")
		return s
	}
	for end := time.Now().Add(stepAfter + 2*time.Second); time.Now().Before(end); time.Sleep(20 * time.Millisecond) {
		status()
	}
	date, err := time.Parse(time.RFC1123, n.request("GET", "/healthz", nil).header.Get("Date"))
	require.NoError(t, err)
	assert.WithinDuration(t, time.Now().Add(-time.Hour), date, time.Minute, "the wall clock was set back")

	// Only a periodic job brings a row into the status.
	n.sql("INSERT INTO MessageConfig (MessageName, ExchangeName) VALUES ('order', 'shop')")
	testrig.WaitFor(t, "the new row's queue", func() bool { return len(status().Queues) > 0 })
}
