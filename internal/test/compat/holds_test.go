package compat

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func TestTheReleaseNeitherTakesNorDoublesATaskThatIsHeldOverHTTP(t *testing.T) {
	t.Parallel()
	released, servers := buildFirstRelease(t), newServers(t)
	old, fresh, channel := released.start(t, servers), today(t).start(t, servers), servers.channel(t)
	shown := func() model.Task { return decode[model.Task](t, fresh.call(http.MethodGet, "/v1/tasks/1", "")) }
	claim := func(fields string) model.WorkerURLs {
		return decode[model.ClaimedTask](t, fresh.call(http.MethodPost, "/v1/tasks/claim", `{"missions": ["export"], "wait": 30, `+fields+`}`)).StateCallBack
	}
	testrig.WaitFor(t, "the tables", func() bool { status, _ := fresh.try(http.MethodGet, "/v1/tasks", ""); return status == http.StatusOK })
	declareWorker(t, channel, "state.released")
	start := func(message string) model.StartAnswer {
		return decode[model.StartAnswer](t, old.report(decode[task](t, message).StateCallBack.StartMissionURL, `{"queue": "state.released"}`))
	}

	t.Log("the release turns away the copy, and leaves the task alone even as the only node")
	fresh.call(http.MethodPost, "/v1/tasks", `{"mission": "export", "missionID": "1", "retries": 1, "retryDelay": 0}`)
	copied := take(t, channel, "task.export")
	urls := claim(`"hold": 3`)
	require.NoError(t, fresh.Stop())
	assert.Equal(t, model.StartAnswer{Reason: "running"}, start(copied))
	old.call(http.MethodPost, "/v1/tasks/1/instructions", `{"instruction": "mute"}`)
	status, _ := old.try(http.MethodPost, pathOf(t, urls.EndMissionURL), "{}")
	assert.Equal(t, http.StatusForbidden, status)
	time.Sleep(9 * time.Second) // two of its sweeps
	require.NoError(t, fresh.Start())

	t.Log("what it was told reaches the worker")
	answer := decode[model.ProgressAnswer](t, fresh.report(urls.ProgressMissionURL, "{}"))
	require.Len(t, answer.Instructions, 1)
	assert.Equal(t, "mute", answer.Instructions[0].Instruction)
	for _, instruction := range []string{"pause", "resume"} {
		old.call(http.MethodPost, "/v1/instructions", `{"instruction": "`+instruction+`"}`)
		assert.Equal(t, instruction == "pause", decode[model.ProgressAnswer](t, fresh.report(urls.ProgressMissionURL, "{}")).PauseWanted)
	}

	t.Log("the task still has its retry, and goes to the released worker once its holder is silent")
	fresh.report(urls.EndMissionURL, `{"state": "failed"}`)
	claim(`"hold": 1`)
	testrig.WaitFor(t, "the end of the hold", func() bool { return shown().State == model.TaskQueued })
	message := take(t, channel, "task.export")
	assert.Equal(t, model.StartAnswer{Run: true, Attempt: 3}, start(message))
	old.report(decode[task](t, message).StateCallBack.EndMissionURL, `{"queue": "state.released"}`)
	assert.Equal(t, model.TaskSucceeded, shown().State)

	t.Log("what the release submits can be claimed")
	old.call(http.MethodPost, "/v1/tasks", `{"mission": "export", "missionID": "2"}`)
	assert.Contains(t, fresh.report(claim(`"hold": 60`).EndMissionURL, "{}"), `"succeeded"`)
}
