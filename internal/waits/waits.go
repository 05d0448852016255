// Package waits has the two steps that every background loop needs: to pause, and to be woken.
package waits

import (
	"context"
	"time"
)

// Pause reports whether the time has passed, and ctx has not ended.
func Pause(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(duration):
		return true
	}
}

// Wake signals on a channel with room for one, unless a signal is already waiting there.
func Wake(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
