package console_test

import (
	"testing"

	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

func TestAReadOnlyDatabaseIsShown(t *testing.T) {
	testrig.Slow(t)
	t.Parallel()
	n := nodetest.Launch(t, nodetest.ReadOnly(t, nodetest.Embedded(t)))
	w := newWindow(t, n.URL)
	w.sees("The database is read-only since", "Sends are refused")
	w.inspect("read-only")
}
