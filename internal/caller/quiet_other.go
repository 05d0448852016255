//go:build !unix

package caller

import (
	"errors"
	"os"
	"time"
)

// isQuiet reports whether an idle connection is still open, with nothing to read. Asking
// takes a millisecond here, so one that was in use a moment ago is taken on trust.
func isQuiet(conn *connection, deadline time.Time) bool {
	if time.Since(conn.idleSince) < 100*time.Millisecond {
		return true
	}
	if conn.socket.SetReadDeadline(time.Now().Add(time.Millisecond)) != nil {
		return false
	}
	_, err := conn.socket.Read(make([]byte, 1))
	return errors.Is(err, os.ErrDeadlineExceeded) && conn.socket.SetReadDeadline(deadline) == nil
}
