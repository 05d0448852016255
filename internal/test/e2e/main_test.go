package e2e

import (
	"flag"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	_ "github.com/jmsg-relay/jmsg/server" // so that go test's cache notices a change to the binary
)

func TestMain(m *testing.M) {
	flag.Parse()
	// Scaled down, the tests mostly wait, so many run at once. At full size they need the cores.
	_ = flag.Set("test.parallel", scaled("12", "2"))
	m.Run()
}

func scaled[T any](usual, full T) T {
	if testrig.Full() {
		return full
	}
	return usual
}

// requirePrompt holds a duration to its promised limit at full size, and else to a generous one.
func requirePrompt(t *testing.T, took, limit time.Duration, what string) {
	t.Helper()
	require.LessOrEqual(t, took, limit+scaled(30*time.Second, 0), what)
}

// quietTime is how long a test watches for something that must not happen. It is
// longer than a delivery stays on the fast path.
const quietTime = 2 * time.Second
