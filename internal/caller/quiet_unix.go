//go:build unix

package caller

import (
	"errors"
	"syscall"
	"time"
)

// isQuiet reports whether an idle connection is still open, with nothing to read. It does not wait.
func isQuiet(conn *connection, _ time.Time) bool {
	raw, err := conn.socket.SyscallConn()
	if err != nil {
		return false
	}
	var readErr error
	err = raw.Read(func(fd uintptr) bool {
		var one [1]byte
		_, readErr = syscall.Read(int(fd), one[:])
		return true
	})
	return err == nil && errors.Is(readErr, syscall.EAGAIN)
}
