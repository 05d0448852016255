//go:build linux

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

// shellWorker runs the example that needs only curl and jq, and returns the call that kills it with all that it has started.
func (n *node) shellWorker() (kill func()) {
	root, err := testrig.Root()
	require.NoError(n.t, err)
	worker := &testrig.Process{
		Command: []string{filepath.Join(root, "examples", "tasks", "worker.sh")},
		Env:     append(os.Environ(), "JMSG_URL="+n.URL), LogFile: filepath.Join(n.t.TempDir(), "log"),
	}
	require.NoError(n.t, worker.Launch())
	kill = func() {
		if worker.Running() {
			assert.NoError(n.t, syscall.Kill(-worker.PID(), syscall.SIGKILL))
			worker.Kill()
		}
	}
	n.t.Cleanup(kill)
	return kill
}

func (n *node) submitCount(id string, to int) {
	n.call(http.MethodPost, "/v1/tasks", fields{"mission": "count", "missionID": id, "stateParam": fields{"to": to}}, nil)
}

func (n *node) task(id string) (task model.Task) {
	n.t.Helper()
	n.call(http.MethodGet, "/v1/tasks/"+id, nil, &task)
	return task
}

func (n *node) awaitTask(id string, state model.TaskState, attempt int) (task model.Task) {
	n.t.Helper()
	testrig.WaitFor(n.t, fmt.Sprintf("%s is %s in attempt %d", id, state, attempt), func() bool {
		task = n.task(id)
		return task.State == state && task.Attempt == attempt && task.Progress != nil
	})
	return task
}

func needsFull(t *testing.T) {
	if !testrig.Full() {
		t.Skip("it runs many processes and waits for holds to end, so it runs only with JMSG_TEST_FULL=1")
	}
}

func TestAShellScriptIsAWorkerOnTheEmbeddedBackEnd(t *testing.T) {
	needsFull(t)
	t.Parallel()
	n := backEnds{}.start(t, "first")
	instruct := func(instruction string) {
		n.call(http.MethodPost, "/v1/tasks/long/instructions", fields{"instruction": instruction}, nil)
	}
	kill := n.shellWorker()
	n.submitCount("long", 100)
	n.awaitTask("long", model.TaskRunning, 1)

	instruct("pause")
	paused := n.awaitTask("long", model.TaskPaused, 1)
	time.Sleep(8 * time.Second) // longer than its hold
	assert.Equal(t, paused, n.task("long"))
	instruct("resume")
	testrig.WaitFor(t, "more progress", func() bool {
		return n.awaitTask("long", model.TaskRunning, 1).Progress.Percent > paused.Progress.Percent
	})

	n.shellWorker()
	kill()
	assert.NotEqual(t, paused.Worker, n.awaitTask("long", model.TaskRunning, 2).Worker)
	instruct("cancel")
	n.awaitTask("long", model.TaskCancelled, 2)

	n.submitCount("short", 3)
	assert.JSONEq(t, `{"counted": 3}`, string(n.awaitTask("short", model.TaskSucceeded, 1).Result))
}

// coreShare is how much of a core the node uses over a time.
func (n *node) coreShare(over time.Duration) float64 {
	used := func() time.Duration {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", n.PID()))
		require.NoError(n.t, err)
		fields := strings.Fields(string(stat))
		user, _ := strconv.Atoi(fields[13])
		system, _ := strconv.Atoi(fields[14])
		return time.Duration(user+system) * 10 * time.Millisecond
	}
	before := used()
	time.Sleep(over)
	return float64(used()-before) / float64(over)
}

func TestFiftyIdleWorkersCostLittleAndATaskStartsWithinASecond(t *testing.T) {
	needsFull(t)
	measure := func(t *testing.T, n, submitTo *node) {
		without := n.coreShare(10 * time.Second)
		for range 50 {
			n.shellWorker()
		}
		time.Sleep(2 * time.Second)
		with := n.coreShare(20 * time.Second) // one whole wait of each
		var waits []time.Duration
		for i := range 10 {
			submitTo.submitCount(fmt.Sprint(i), 1)
			task := n.awaitTask(fmt.Sprint(i), model.TaskSucceeded, 1)
			waits = append(waits, task.StartedAt.Sub(task.SubmittedAt))
		}
		slices.Sort(waits)
		t.Logf("the node uses %.2f%% of a core with the workers, and %.2f%% without; tasks start after %v", 100*with, 100*without, waits)
		assert.Less(t, with-without, 0.02)
		assert.Less(t, slices.Max(waits), time.Second)
	}
	t.Run("embedded", func(t *testing.T) {
		t.Parallel()
		n := backEnds{}.start(t, "first")
		measure(t, n, n)
	})
	t.Run("submitted to another node", func(t *testing.T) {
		t.Parallel()
		servers := newServers(t)
		measure(t, servers.start(t, "first"), servers.start(t, "second"))
	})
}
