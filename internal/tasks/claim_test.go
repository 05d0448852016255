package tasks_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/client/worker"
	"github.com/jmsg-relay/jmsg/conf"
	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

const longHold = `"hold": 3600`

// claim waits for a task of the mission "export".
func (s *site) claim(fields ...string) (task model.ClaimedTask) {
	s.Helper()
	body := "{" + strings.Join(append(fields, `"missions": ["other", " export "], "wait": 60`), ",") + "}"
	require.Equal(s, http.StatusOK, s.call("POST", "/v1/tasks/claim", body, &task))
	return task
}

func (s *site) nothingToClaim() {
	s.Helper()
	s.node.Call("POST /v1/tasks/claim", `{"missions": ["export"], "wait": 0.05}`).Is(http.StatusNoContent)
}

func (s *site) progress(task model.ClaimedTask, report string) (answer model.ProgressAnswer, words []string) {
	s.Helper()
	require.Equal(s, http.StatusOK, s.call("POST", task.StateCallBack.ProgressMissionURL, report, &answer))
	require.NotNil(s, answer.Instructions)
	for _, instruction := range answer.Instructions {
		words = append(words, instruction.Instruction)
	}
	return answer, words
}

func TestAClaimIsStartedAndItsAnswersCarryTheInstructions(t *testing.T) {
	eachTransport(t, func(t *testing.T, s *site) {
		s.nothingToClaim()
		s.submit("1", `"stateParam": {"n": 12345678901234567890}`)
		s.instruct("1", "pause")
		s.instruct("1", "mute", s.wantAnswer())
		task := s.claim(longHold, `"worker": "laptop"`)
		assert.Equal(t, []any{"1", `{"n":12345678901234567890}`, 1, true}, []any{task.MissionID, string(task.StateParam), task.Attempt, task.Paused})
		assert.Regexp(t, `^http\.laptop\.\w+$`, s.awaitState("1", model.TaskPaused).Worker)
		s.nothingToClaim()
		var started model.StartAnswer
		s.call("POST", task.StateCallBack.StartMissionURL, "", &started)
		assert.Equal(t, model.StartAnswer{Run: true, Attempt: 1, Paused: true}, started)

		// They come until they are confirmed.
		s.progress(task, `{"received": ""}`)
		answer, words := s.progress(task, `{"received": ""}`)
		assert.Equal(t, []string{"pause", "mute"}, words)
		s.post(answer.Instructions[1].CallBackURL, `{"muted": true}`, http.StatusOK)
		_, words = s.progress(task, fmt.Sprintf(`{"received": %q}`, answer.Instructions[0].InstructionID))
		assert.Equal(t, []string{"mute"}, words)

		// Without confirmations, each comes once.
		s.instruct("", "reload")
		s.instruct("", "resume")
		answer, words = s.progress(task, `{"percent": 50, "paused": false}`)
		assert.Equal(t, []string{"mute", "reload", "resume"}, words)
		assert.Empty(t, answer.Instructions[1].MissionID, "it is a broadcast")
		_, words = s.progress(task, "")
		assert.Empty(t, words)

		var receipt model.InstructionReceipt
		s.call("POST", "/v1/tasks/1/instructions", `{"instruction": "cancel"}`, &receipt)
		assert.Equal(t, model.InstructionWaiting, receipt.Outcome)
		for range 2 {
			answer, _ = s.progress(task, "{}")
			assert.True(t, answer.CancelWanted)
		}
		for range 2 {
			s.post(task.StateCallBack.EndMissionURL, `{"state": "cancelled"}`, http.StatusOK)
		}
		assert.Equal(t, []string{"/start paused", "/end cancelled"}, s.callbacks(3)["1"])
		s.until("the metric counts it", func() bool {
			return strings.Contains(s.node.Call("GET /metrics", "").Body, `jmsg_tasks{mission="export",state="cancelled"} 1`)
		})
	})
}

func TestAWorkerThatFallsSilentLosesItsTask(t *testing.T) {
	eachTransportUnlessShort(t, func(t *testing.T, s *site) {
		s.submit("1", `"maxAttempts": 2`)
		first, second := s.claim(`"hold": 1`), s.claim(longHold)
		assert.Equal(t, 2, second.Attempt)
		s.post(first.StateCallBack.ProgressMissionURL, "{}", http.StatusConflict)
		s.post(first.StateCallBack.EndMissionURL, "{}", http.StatusConflict)
		s.post(second.StateCallBack.EndMissionURL, `{"state": "queued"}`, http.StatusOK)
		var answer model.StartAnswer
		s.call("POST", second.StateCallBack.StartMissionURL, "{}", &answer)
		assert.Equal(t, model.StartAnswer{Reason: "lost"}, answer)

		s.claim(`"hold": 1`)
		assert.Contains(t, s.awaitState("1", model.TaskFailed).Error, "worker_lost")
	})
}

func TestAWorkerThatCannotRenewItsHoldStopsItsTask(t *testing.T) {
	s := embeddedSite(t)
	proxy, url := testrig.ProxyURL(t, s.node.URL)
	cause := make(chan error, 1)
	cutOff := sync.OnceFunc(proxy.Refuse)
	s.runWorker(func(ctx context.Context, _ *worker.Task) error {
		cutOff()
		<-ctx.Done()
		select {
		case cause <- context.Cause(ctx):
		default:
		}
		return ctx.Err()
	}, func(c *worker.Config) { c.URLs, c.Hold = []string{"http://" + testrig.FreeAddr(), url}, time.Second })
	s.submit("1", `"maxAttempts": 1000`)
	require.ErrorIs(t, await(t, cause), worker.ErrLost)
	s.awaitState("1", model.TaskQueued)
	require.NoError(t, proxy.Heal())
}

func TestWorkersOverHTTPAndAMQPShareAMissionOnTwoNodes(t *testing.T) {
	s := newSite(t)
	other := s.settings
	other.Listen, other.DataDir, other.Node = "127.0.0.1:0", t.TempDir(), "node-2"
	second := nodetest.Start(t, other)
	var runs [40]atomic.Int32
	var allBusy sync.WaitGroup
	urls := []string{s.amqpURL, s.amqpURL, s.node.URL, second.URL, second.URL}
	allBusy.Add(len(urls))
	for _, url := range urls {
		first := sync.OnceFunc(func() {
			allBusy.Done()
			allBusy.Wait()
		})
		s.runWorker(func(_ context.Context, task *worker.Task) error {
			first()
			var n int
			_, err := fmt.Sscan(task.ID, &n)
			runs[n].Add(1)
			return err
		}, func(c *worker.Config) { c.URLs = []string{url} })
	}
	for n := range runs {
		s.submit(fmt.Sprint(n))
	}
	for n := range runs {
		assert.Equal(t, 1, s.awaitState(fmt.Sprint(n), model.TaskSucceeded).Attempt)
		assert.EqualValues(t, 1, runs[n].Load())
	}

	// A worker over AMQP is refused the copy of a held task, and gets the task once its holder is silent.
	s.post("/v1/tasks", `{"mission": "other", "missionID": "held"}`, http.StatusAccepted)
	var held model.ClaimedTask
	require.Equal(t, http.StatusOK, s.call("POST", "/v1/tasks/claim", `{"missions": ["other"], "wait": 60, "hold": 1}`, &held))
	s.runWorker(atOnce, func(c *worker.Config) { c.Handlers = map[string]worker.Handler{"other": atOnce} })
	assert.Equal(t, 2, s.awaitState("held", model.TaskSucceeded).Attempt)
	s.until("the loss is logged", func() bool {
		return strings.Contains(s.node.Log()+second.Log(), `"a task lost its worker" missionID=held`)
	})
}

func TestAFailedTaskIsRetriedAfterItsDelayAndByHand(t *testing.T) {
	eachTransport(t, func(t *testing.T, s *site) {
		s.runWorker(func(_ context.Context, task *worker.Task) error {
			if task.Attempt < 4 {
				return errors.New("no disk")
			}
			return nil
		})
		s.submit("1", `"retries": 1, "retryDelay": 1`)
		failed := s.awaitState("1", model.TaskFailed)
		assert.Equal(t, []int{2, 2}, []int{failed.Attempt, failed.Failures})
		assert.GreaterOrEqual(t, failed.StartedAt.Sub(failed.SubmittedAt), time.Second)
		s.post("/v1/tasks/1/retry", "", http.StatusAccepted)
		succeeded := s.awaitState("1", model.TaskSucceeded)
		assert.Equal(t, []any{4, 1, ""}, []any{succeeded.Attempt, succeeded.Failures, succeeded.Error})
		assert.Equal(t, []string{"/start running", "/end failed", "/end succeeded"}, s.callbacks(3)["1"])
		s.post("/v1/tasks/1/retry", "", http.StatusConflict)

		s.submit("2", `"retries": 1, "retryDelay": 3600`)
		s.until("it waits for its retry", func() bool { return !s.task("2").RetryAt.IsZero() })
		s.nothingToClaim()
		s.post("/v1/tasks/2/retry", "", http.StatusAccepted)
		assert.Equal(t, 2, s.awaitState("2", model.TaskFailed).Attempt)
	})
}

func TestAClaimsURLsLeadWhereItWasSentUnlessThereIsAPublicURL(t *testing.T) {
	s := embeddedSite(t)
	for _, want := range []string{"https://localhost:8443/v1/worker/", "https://jmsg.example/v1/worker/"} {
		s.node.Call("POST /v1/tasks", `{"mission": "export"}`)
		answer := s.node.Call("POST /v1/tasks/claim", `{"missions": ["export"], "wait": 60, "hold": 3600}`, "Host: localhost:8443", "X-Forwarded-Proto: https")
		assert.Contains(t, nodetest.Decode[model.ClaimedTask](answer).StateCallBack.EndMissionURL, want)
		require.NoError(t, s.node.Stop())
		s.settings.PublicURL = "https://jmsg.example"
		s.startNode()
	}
}

func TestAWorkerWithAWrongTokenSaysSoAndOneWithARightOneWorks(t *testing.T) {
	const admin = "an-admin-token-for-the-tests"
	s := embeddedSite(t, func(s *conf.Settings) { s.AdminToken = admin })
	s.token = admin
	var token model.Token
	s.call("POST", "/v1/tokens", `{"name": "w", "role": "worker", "messages": ["export"]}`, &token)
	err := worker.Run(t.Context(), worker.Config{URLs: []string{s.node.URL}, Token: token.Token, Handlers: map[string]worker.Handler{"export": atOnce, "other": atOnce}})
	assert.Equal(t, model.CodeForbidden, model.CodeOf(err))
	assert.ErrorContains(t, err, "other")

	s.submit("1")
	s.runWorker(atOnce, func(c *worker.Config) { c.Token = token.Token })
	s.awaitState("1", model.TaskSucceeded)
}
