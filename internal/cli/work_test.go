//go:build linux

package cli_test

import (
	"context"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

// The long task tells the ID of a process that it has started, and then its own instructions.
const workScript = `case $JMSG_MISSION_ID/$JMSG_ATTEMPT in
echo/1) echo "no disk" >&2; exit 3 ;;
echo/2) cat ;;
long/*) sleep 600 & while :; do echo "progress 40 $! $(cat "$JMSG_INSTRUCTIONS")" >&2; sleep 0.1; done ;;
esac`

func TestWorkMakesAWorkerOfAProgram(t *testing.T) {
	term := newTerminal(t, nodetest.Embedded)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	ended := make(chan error, 1)
	go func() {
		ended <- term.execute(ctx, nil, io.Discard, io.Discard, "work", "export", "--grace", "0", "--hold", "1h", "--", "sh", "-c", workScript)
	}()
	await := func(id string, state model.TaskState, note string) (task model.Task) {
		testrig.WaitFor(t, id+" is "+string(state), func() bool {
			task = nodetest.Get[model.Task](term.Node, "/v1/tasks/"+id)
			return task.State == state && (note == "" || task.Progress != nil && strings.Contains(task.Progress.Note+" ", note))
		})
		return task
	}
	term.ok("task", "submit", "export", `{"rows": 3}`, "--id", "echo")
	assert.Equal(t, "exit status 3: no disk", await("echo", model.TaskFailed, "").Error)
	assert.Equal(t, "echo queued\n", term.ok("task", "retry", "echo"))
	assert.JSONEq(t, `{"rows": 3}`, string(await("echo", model.TaskSucceeded, "").Result))

	term.ok("task", "submit", "export", "--id", "long", "--retries", "2", "--retry-delay", "5m")
	running := await("long", model.TaskRunning, " ")
	assert.Equal(t, []int{2, 300}, []int{running.Retries, *running.RetryDelay})
	awaitChild := func(states string) {
		testrig.WaitFor(t, "the script's child is in a state of "+states, func() bool {
			stat, err := os.ReadFile("/proc/" + running.Progress.Note + "/stat")
			return err != nil && strings.Contains(states, "Z") || err == nil && strings.Contains(states, strings.Fields(string(stat))[2])
		})
	}
	assert.Contains(t, term.ok("task", "pause", "long"), "with its next report")
	await("long", model.TaskPaused, "")
	awaitChild("T")
	term.ok("task", "resume", "long")
	term.ok("task", "instruct", "long", "hurry", "[1]")
	await("long", model.TaskRunning, `{"instruction":"hurry","param":[1]}`)
	awaitChild("S")
	term.ok("task", "pause", "long")
	awaitChild("T")
	term.ok("task", "cancel", "long")
	await("long", model.TaskCancelled, "")
	awaitChild("Z")

	term.ok("task", "retry", "long")
	await("long", model.TaskRunning, " ")
	stop()
	require.NoError(t, <-ended)
	assert.Equal(t, model.TaskQueued, nodetest.Get[model.Task](term.Node, "/v1/tasks/long").State)
}
