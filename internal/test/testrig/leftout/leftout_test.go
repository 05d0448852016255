// Package leftout has no tests. It tells whoever runs plain go test ./... which
// tests were skipped, since go test shows nothing of a package that passes.
package leftout

import (
	"fmt"
	"os"
	"testing"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

const notice = "NOTE: the tests that need RabbitMQ or MySQL are skipped, and the embedded back ends tested alone. `make test` runs them all."

// TestMain does not call Run, which also keeps go test from caching the package.
func TestMain(*testing.M) {
	if testrig.HasShared() {
		return
	}
	// The go command's own standard error, or where that cannot be named, the terminal.
	for _, path := range []string{fmt.Sprintf("/proc/%d/fd/2", os.Getppid()), "/dev/tty"} {
		if out, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0); err == nil {
			fmt.Fprintln(out, notice)
			_ = out.Close()
			return
		}
	}
	fmt.Println(notice)
}
