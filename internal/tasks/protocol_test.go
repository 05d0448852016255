package tasks_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/conf"
	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func TestThePlainestWorkerTakesATaskAndAHeldInstruction(t *testing.T) {
	s := newSite(t)
	s.submitter.Answer(testrig.Status(http.StatusInternalServerError, "not yet"))
	s.submit("42")
	s.instruct("42", "mute", `"param": {"track": 2}`, s.wantAnswer())
	s.instruct("", "hello") // so that the node has declared the exchange first
	w := s.plainWorker("state.plain")
	task, delivery := w.take()
	assert.Equal(t, amqp.Persistent, delivery.DeliveryMode)
	assert.JSONEq(t, "{}", string(task.StateParam))
	assert.NotContains(t, string(delivery.Body), s.submitter.URL)
	s.post(task.StateCallBack.StartMissionURL, w.report(`"host": "mine"`), http.StatusOK)

	instruction := w.instruction()
	assert.Equal(t, []string{"mute", "42", `{"track":2}`}, []string{instruction.Instruction, instruction.MissionID, string(instruction.Param)})
	for range 2 {
		s.post(task.StateCallBack.EndMissionURL, w.report(), http.StatusOK)
	}
	require.NoError(t, delivery.Ack(false))

	// The end waits for the start's retry.
	s.submitter.Wait(t, 2)
	s.submitter.Answer(nil)
	s.until("the end is told", func() bool { return s.submitter.Distinct() == 2 })
	callbacks := s.callbacks(3)["42"]
	assert.Equal(t, []string{"/start running", "/end succeeded"}, callbacks[len(callbacks)-2:])

	for range 2 {
		s.post(instruction.CallBackURL, `{"muted": true}`, http.StatusOK)
	}
	s.post(instruction.CallBackURL, `{"muted":`, http.StatusBadRequest)
	assert.Equal(t, `{"muted": true}`, string(s.submitter.Wait(t, len(callbacks)+1)[len(callbacks)].Body))
	var history model.Page[struct{ Name string }]
	s.call("GET", "/v1/messages", "", &history)
	assert.Equal(t, []struct{ Name string }{{model.CallbackAnswer}, {model.CallbackEnd}, {model.CallbackStart}}, history.Items)
}

func TestTheGateLetsOneLiveWorkerHaveATask(t *testing.T) {
	s := newSite(t)
	first := s.plainWorker("state.first")
	s.submit("1", `"maxAttempts": 2`)
	task, _ := first.take()
	for range 2 {
		assert.Equal(t, model.StartAnswer{Run: true, Attempt: 1}, first.start(task))
	}
	second := s.plainWorker("state.second")
	assert.Equal(t, model.StartAnswer{Reason: "running"}, second.start(task))
	refusal := second.instruction()
	assert.Equal(t, []string{"cancel", "1"}, []string{refusal.Instruction, refusal.MissionID})

	s.instruct("1", "pause")
	assert.Equal(t, "pause", first.instruction().Instruction)
	require.NoError(t, first.conn.Close())
	second.take()
	s.until("the second worker has it", func() bool { return second.start(task).Run })
	for second.instruction().Instruction != "pause" {
	}
	s.post(task.StateCallBack.ProgressMissionURL, first.report(`"percent": 5`), http.StatusConflict)
	s.post(task.StateCallBack.EndMissionURL, first.report(), http.StatusConflict)

	// Nobody is left to be offered it, so only the sweep can notice.
	require.NoError(t, second.conn.Close())
	failed := s.awaitState("1", model.TaskFailed)
	assert.Equal(t, 2, failed.Attempt)
	assert.Contains(t, failed.Error, "worker_lost")
	s.post(task.StateCallBack.EndMissionURL, second.report(), http.StatusConflict)
	assert.Equal(t, []string{"/start running", "/end failed"}, s.callbacks(2)["1"])
}

func TestWhileTheBrokerIsAwayNothingIsLostOrGuessed(t *testing.T) {
	testrig.Slow(t)
	var proxy *testrig.Proxy
	s := newSite(t, func(s *conf.Settings) { proxy, s.AMQPURLs[0] = testrig.ProxyURL(t, s.AMQPURLs[0]) })
	w := s.plainWorker("state.plain")
	s.submit("1")
	task, delivery := w.take()
	w.start(task)

	proxy.Refuse()
	s.submit("2")
	s.instruct("1", "mute")
	s.post(task.StateCallBack.StartMissionURL, `{"queue": "state.other"}`, http.StatusServiceUnavailable)
	s.post("/v1/instructions", `{"instruction": "cancel"}`, http.StatusServiceUnavailable)
	require.NoError(t, s.node.Stop())
	require.NoError(t, proxy.Heal())

	// Another node takes over, and knows the first one's URLs.
	old := s.node.URL
	s.settings.Listen, s.settings.DataDir, s.settings.Node = testrig.FreeAddr(), t.TempDir(), "node-2"
	s.startNode()
	assert.Equal(t, "mute", w.instruction().Instruction)
	s.post(strings.TrimPrefix(task.StateCallBack.EndMissionURL, old), w.report(), http.StatusOK)
	for task.MissionID == "1" { // a slow publish leaves a spare copy
		require.NoError(t, delivery.Ack(false))
		task, delivery = w.take()
	}
	assert.Equal(t, "2", task.MissionID)
}

func TestBadRequestsGetAnErrorThatNamesTheCause(t *testing.T) {
	s := newSite(t, func(s *conf.Settings) { s.CallbackHosts = []string{"127.0.0.1", "hooks.example:8443"} })
	w := s.plainWorker("state.plain")
	s.submit("1")
	s.submit("1", `"stateParam": 2`)
	task, _ := w.take()
	urls, big := task.StateCallBack, `"`+strings.Repeat("x", model.MaxTaskJSONBytes)+`"`
	assert.JSONEq(t, "{}", string(task.StateParam))
	for _, c := range []struct {
		target, body string
		status       int
		detail       string
	}{
		{"/v1/tasks", `{}`, 400, "mission is empty"},
		{"/v1/tasks", `{"mission": "a\nb"}`, 400, "control character"},
		{"/v1/tasks", `{"mission": "a", "missionID": 42}`, 400, "missionID must be a string"},
		{"/v1/tasks", `{"mission": "a", "missionID": ".."}`, 400, "missionID"},
		{"/v1/tasks", `{"mission": "a", "missionID": "1"}`, 409, "another mission"},
		{"/v1/tasks", `{"mission": "a", "maxAttempts": -1}`, 400, "maxAttempts"},
		{"/v1/tasks", `{"mission": "a", "priority": 1}`, 400, "priority"},
		{"/v1/tasks", `{"mission": "a", "stateParam": ` + big + `}`, 413, "stateParam"},
		{"/v1/tasks", `{"mission": "a", "stateCallBack": {"endMissionUrl": "http://hooks.example/"}}`, 400, "callback-hosts"},
		{"/v1/tasks", `{"mission": "a", "stateCallBack": {"startMissionUrl": "http://me:pw@127.0.0.1/"}}`, 400, "password"},
		{"/v1/tasks", `{"mission": "a", "retries": -1}`, 400, "retries"},
		{"/v1/tasks", `{"mission": "a", "retries": 1, "retryDelay": -1}`, 400, "retryDelay"},
		{"/v1/tasks", `{"mission": "a", "retryDelay": 5}`, 400, "without retries"},
		{"/v1/tasks/1/retry", ``, 409, "queued"},
		{"/v1/tasks/2/retry", ``, 404, "no task"},
		{"/v1/tasks/claim", `{}`, 400, "missions"},
		{"/v1/tasks/claim", `{"missions": "a"}`, 400, "missions must be an array"},
		{"/v1/tasks/claim", `{"missions": ["a", " "]}`, 400, "missions[1] is empty"},
		{"/v1/tasks/claim", `{"missions": ["a"], "wait": 61}`, 400, "wait"},
		{"/v1/tasks/claim", `{"missions": ["a"], "hold": 0.5}`, 400, "hold"},
		{"/v1/tasks/claim", `{"missions": ["a"], "worker": "a\nb"}`, 400, "worker"},
		{"/v1/tasks/claim/instructions", `{"instruction": "pause"}`, 404, "no task"},
		{urls.StartMissionURL, `{"queue": "http.abc"}`, 400, "state."},
		{"/v1/tasks/1/instructions", `{}`, 400, "instruction is empty"},
		{"/v1/tasks/2/instructions", `{"instruction": "pause"}`, 404, "no task"},
		{"/v1/instructions", `{"instruction": "a", "callBackUrl": "ftp://127.0.0.1"}`, 400, "callBackUrl"},
		{"/v1/instructions", `{"instruction": "a", "param": ` + big + `}`, 413, "param"},
		{urls.StartMissionURL, `{"queue": "task.export"}`, 400, "state."},
		{urls.StartMissionURL, `{"queue":`, 400, "not JSON"},
		{strings.Replace(urls.StartMissionURL, "/start", "x/start", 1), w.report(), 403, "signature"},
		{strings.Replace(urls.StartMissionURL, "/start", "/answer", 1), `{}`, 403, "signature"},
		{urls.ProgressMissionURL, w.report(`"percent": 101`), 400, "percent"},
		{urls.EndMissionURL, w.report(`"state": "running"`), 400, "state"},
		{urls.EndMissionURL, w.report(), 409, "queued"},
	} {
		var problem model.Error
		assert.Equal(t, c.status, s.call("POST", c.target, c.body, &problem), "%.100s", c.body)
		assert.Contains(t, problem.Detail, c.detail)
	}
	assert.Equal(t, http.StatusBadRequest, s.call("GET", "/v1/tasks?state=done", "", nil))
}

func TestTasksAreListedNewestFirstAndPruned(t *testing.T) {
	s := newSite(t, func(s *conf.Settings) { s.Retention = time.Second })
	s.submitInOrder("1", "2", "3")
	var receipt model.TaskReceipt
	s.call("POST", "/v1/tasks", `{"mission": " other "}`, &receipt)
	list := func(query string) (ids []string, next string) {
		var page model.Page[model.Task]
		require.Equal(t, http.StatusOK, s.call("GET", "/v1/tasks?"+query, "", &page))
		for _, task := range page.Items {
			ids = append(ids, task.MissionID)
		}
		return ids, page.Next
	}
	ids, next := list("state=Queued&limit=2")
	assert.Equal(t, []string{receipt.MissionID, "3"}, ids)
	ids, next = list("limit=2&cursor=" + next)
	assert.Equal(t, []string{"2", "1"}, ids)
	assert.Empty(t, next)

	w := s.plainWorker("state.plain")
	old, _ := w.take()
	s.instruct("1", "cancel")
	s.until("the cancelled task is pruned", func() bool { return s.call("GET", "/v1/tasks/1", "", nil) == http.StatusNotFound })
	ids, _ = list("mission=export")
	assert.Equal(t, []string{"3", "2"}, ids)
	s.submit("1")
	assert.Equal(t, model.StartAnswer{Reason: "unknown"}, w.start(old))
}

func TestRolesLimitTheTaskRoutesButNotTheWorkers(t *testing.T) {
	const admin = "an-admin-token-for-the-tests"
	s := newSite(t, func(s *conf.Settings) { s.AdminToken = admin })
	s.token = admin
	grant := func(body string) string {
		var token model.Token
		s.call("POST", "/v1/tokens", body, &token)
		return token.Token
	}
	s.post("/v1/tasks", `{"mission": "other", "missionID": "theirs"}`, http.StatusAccepted)
	s.submit("ours")
	for token, want := range map[string][]int{
		"":                                       {401, 401, 401, 401, 401, 401, 401, 401, 401},
		grant(`{"name": "r", "role": "reader"}`): {200, 200, 403, 403, 403, 403, 403, 403, 403},
		grant(`{"name": "w", "role": "worker"}`): {403, 403, 403, 403, 403, 403, 403, 403, 204},
		grant(`{"name": "t", "role": "worker", "team": "shop"}`):      {403, 403, 403, 403, 403, 403, 403, 403, 403},
		grant(`{"name": "s", "role": "sender"}`):                      {200, 200, 202, 202, 202, 202, 202, 409, 403},
		grant(`{"name": "e", "role": "sender", "messages": ["ex*"]}`): {200, 403, 202, 403, 202, 403, 403, 403, 403},
	} {
		s.token = token
		assert.Equal(t, want, []int{
			s.call("GET", "/v1/tasks/ours", "", nil),
			s.call("GET", "/v1/tasks/theirs", "", nil),
			s.call("POST", "/v1/tasks", `{"mission": "export"}`, nil),
			s.call("POST", "/v1/tasks", `{"mission": "other"}`, nil),
			s.call("POST", "/v1/tasks/ours/instructions", `{"instruction": "a"}`, nil),
			s.call("POST", "/v1/tasks/theirs/instructions", `{"instruction": "a"}`, nil),
			s.call("POST", "/v1/instructions", `{"instruction": "a"}`, nil),
			s.call("POST", "/v1/tasks/theirs/retry", "", nil),
			s.call("POST", "/v1/tasks/claim", `{"missions": ["idle"]}`, nil),
		})
	}
	s.runWorker(atOnce)
	s.token = admin
	s.awaitState("ours", model.TaskSucceeded)
}

func TestAListHasOnlyTheTasksThatItsCallerMaySee(t *testing.T) {
	nodetest.Each(t, func(t *testing.T, settings conf.Settings) {
		settings.AdminToken = "an-admin-token-for-the-tests"
		n := siteOn(t, settings).node
		for _, mission := range []string{"Shop.export", "shop.print", "export"} {
			n.Call("POST /v1/tasks", `{"mission": "`+mission+`", "missionID": "`+mission+`", "stateParam": "private"}`).Is(http.StatusAccepted)
		}
		for name, c := range []struct {
			grant, query string
			want         []string
		}{
			{`"role": "sender"`, "", []string{"export", "shop.print", "Shop.export"}},
			{`"role": "sender", "messages": ["*export"]`, "", []string{"export", "Shop.export"}},
			{`"role": "sender", "messages": ["nothing"]`, "", nil},
			{`"role": "reader", "team": "shop"`, "", []string{"shop.print", "Shop.export"}},
			{`"role": "reader", "team": "shop"`, "?mission=export", nil},
			{`"role": "viewer", "team": "shop"`, "?mission=shop.print", []string{"shop.print"}},
		} {
			caller := n.As(nodetest.Decode[model.Token](n.Call("POST /v1/tokens", fmt.Sprintf(`{"name": "%d", %s}`, name, c.grant))).Token)
			var ids []string
			for _, task := range nodetest.Get[model.Page[model.Task]](caller, "/v1/tasks"+c.query).Items {
				ids = append(ids, task.MissionID)
				assert.Equal(t, task, nodetest.Get[model.Task](caller, "/v1/tasks/"+task.MissionID))
				assert.Equal(t, strings.Contains(c.grant, "viewer"), task.StateParam == nil, c.grant)
			}
			assert.Equal(t, c.want, ids, c.grant)
		}
	})
}
