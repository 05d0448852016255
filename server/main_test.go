package server_test

import (
	"testing"

	"go.uber.org/goleak"
)

// A node that has stopped leaves no goroutine. Idle connections of the test's own HTTP clients may.
func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("net/http.(*persistConn).readLoop"), goleak.IgnoreAnyFunction("net/http.(*persistConn).writeLoop"))
}
