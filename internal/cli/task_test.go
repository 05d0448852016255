package cli_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
)

func TestAnInstructionThatReachesNoWorkerIsNotCalledSent(t *testing.T) {
	term := newTerminal(t, nodetest.Servers)
	term.ok("task", "submit", "export", "--id", "42")
	assert.Equal(t, "Holding pause until task 42 starts. It is queued.\n", term.ok("task", "pause", "42"))
	term.ok("task", "cancel", "42")
	assert.Equal(t, "Nothing to cancel: task 42 had already ended as cancelled.\n", term.ok("task", "cancel", "42"))
}
