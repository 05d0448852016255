package testrig

import (
	"testing"
	"time"
)

// Patience is how long a test waits for what should happen soon. It is generous,
// because only a test that fails waits that long.
const Patience = 90 * time.Second

// Reached polls until condition holds, and reports false if [Patience] runs out.
func Reached(condition func() bool) bool {
	for deadline := time.Now().Add(Patience); !condition(); time.Sleep(pollInterval) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// WaitFor fails the test unless condition comes to hold. It polls on the test's
// own goroutine, so condition may fail the test too.
func WaitFor(t testing.TB, what string, condition func() bool) {
	t.Helper()
	if !Reached(condition) {
		t.Fatalf("waited %s for %s", Patience, what)
	}
}
