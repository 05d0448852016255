package tasks_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/client/worker"
	"github.com/jmsg-relay/jmsg/conf"
	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

const (
	// envWorker makes the test binary a worker that never finishes its task, for a test to kill.
	envWorker = "JMSG_TEST_WORKER_URL"
)

func TestMain(m *testing.M) {
	if broker := os.Getenv(envWorker); broker != "" {
		fmt.Println(worker.Run(context.Background(), worker.Config{URLs: []string{broker}, Handlers: map[string]worker.Handler{"export": untilStopped}}))
		return
	}
	m.Run()
}

// site is a real node, with a submitter's server for the callbacks.
type site struct {
	*testing.T
	node      nodetest.Node
	settings  conf.Settings
	submitter *testrig.Consumer
	// amqpURL is the workers' way to the broker. Without one, they claim over HTTP.
	amqpURL string
	token   string
}

func newSite(t *testing.T, changes ...func(*conf.Settings)) *site {
	t.Parallel()
	return siteOn(t, nodetest.Servers(t), changes...)
}

func embeddedSite(t *testing.T, changes ...func(*conf.Settings)) *site {
	t.Parallel()
	return siteOn(t, nodetest.Embedded(t), changes...)
}

// eachTransport runs a test with workers on RabbitMQ, and with workers over HTTP on the embedded back end.
func eachTransport(t *testing.T, test func(*testing.T, *site)) {
	nodetest.Each(t, func(t *testing.T, settings conf.Settings) { test(t, siteOn(t, settings)) })
}

// eachTransportUnlessShort leaves the servers to the slow tests, where a quick one covers them too.
func eachTransportUnlessShort(t *testing.T, test func(*testing.T, *site)) {
	t.Parallel()
	t.Run("embedded", func(t *testing.T) { test(t, embeddedSite(t)) })
	t.Run("servers", func(t *testing.T) {
		testrig.Slow(t)
		test(t, newSite(t))
	})
}

// siteOn changes the node's settings after it has noted the broker for the workers.
func siteOn(t *testing.T, settings conf.Settings, changes ...func(*conf.Settings)) *site {
	s := &site{T: t, settings: settings, amqpURL: strings.Join(settings.AMQPURLs, ","), submitter: testrig.NewConsumer(t)}
	s.settings.Listen = testrig.FreeAddr()
	for _, change := range changes {
		change(&s.settings)
	}
	s.startNode()
	return s
}

func (s *site) startNode() {
	s.node = nodetest.Start(s.T, s.settings)
	s.until("the node has its tables", func() bool { return s.node.Call("GET /v1/tasks", "").Status == http.StatusOK })
}

// call takes a path on the node or a whole URL, and returns the status.
func (s *site) call(method, target, body string, answer any) int {
	s.Helper()
	if strings.HasPrefix(target, "/") {
		target = s.node.URL + target
	}
	request, err := http.NewRequestWithContext(s.Context(), method, target, strings.NewReader(body))
	require.NoError(s, err)
	if s.token != "" {
		request.Header.Set("Authorization", "Bearer "+s.token)
	}
	response, err := s.node.Client.Do(request)
	require.NoError(s, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	require.NoError(s, err)
	if answer != nil {
		require.NoError(s, json.Unmarshal(content, answer), "%s", content)
	}
	return response.StatusCode
}

func (s *site) post(target, body string, want int) {
	s.Helper()
	var answer json.RawMessage
	require.Equal(s, want, s.call("POST", target, body, &answer), "%s", &answer)
}

// submit adds a task of the mission "export", with more JSON fields if any are given.
func (s *site) submit(id string, fields ...string) {
	s.Helper()
	fields = append([]string{fmt.Sprintf(`"mission": "export", "missionID": %q, "stateCallBack": {"startMissionUrl": "%s/start", "endMissionUrl": "%[2]s/end"}`,
		id, s.submitter.URL)}, fields...)
	s.post("/v1/tasks", "{"+strings.Join(fields, ",")+"}", http.StatusAccepted)
}

// submitInOrder lets no task overtake another on the broker, as one can while a slow publish is left to the sweep.
func (s *site) submitInOrder(ids ...string) {
	s.Helper()
	db := nodetest.OpenDatabase(s.T, s.settings)
	for _, id := range ids {
		s.submit(id)
		s.until(id+" is published", func() bool {
			var due int64
			require.NoError(s, db.QueryRow("SELECT publish_at FROM jmsg_tasks WHERE id = ?", id).Scan(&due))
			return due == 0 || s.settings.Embedded()
		})
	}
}

// instruct broadcasts if the ID is empty.
func (s *site) instruct(id, instruction string, fields ...string) {
	s.Helper()
	path := "/v1/instructions"
	if id != "" {
		path = "/v1/tasks/" + url.PathEscape(id) + "/instructions"
	}
	s.post(path, "{"+strings.Join(append(fields, fmt.Sprintf(`"instruction": %q`, instruction)), ",")+"}", http.StatusAccepted)
}

func (s *site) wantAnswer() string { return fmt.Sprintf(`"callBackUrl": "%s/answer"`, s.submitter.URL) }

func (s *site) task(id string) (task model.Task) {
	s.Helper()
	require.Equal(s, http.StatusOK, s.call("GET", "/v1/tasks/"+url.PathEscape(id), "", &task))
	return task
}

func (s *site) until(what string, holds func() bool) {
	s.Helper()
	testrig.WaitFor(s, what, holds)
}

func (s *site) awaitState(id string, state model.TaskState) (task model.Task) {
	s.Helper()
	s.until(id+" is "+string(state), func() bool {
		task = s.task(id)
		return task.State == state || task.State.Finished()
	})
	require.Equal(s, state, task.State, "%+v", task)
	return task
}

// callbacks waits for that many, and lists each task's as "path state".
func (s *site) callbacks(count int) map[string][]string {
	s.Helper()
	byTask := map[string][]string{}
	for _, request := range s.submitter.Wait(s, count) {
		var task model.Task
		require.NoError(s, json.Unmarshal(request.Body, &task))
		byTask[task.MissionID] = append(byTask[task.MissionID], request.Path+" "+string(task.State))
	}
	return byTask
}

// runWorker starts a Go worker, and returns the call that shuts it down.
func (s *site) runWorker(handler worker.Handler, change ...func(*worker.Config)) (stop func()) {
	return s.runWorkerUntil(context.Background(), handler, change...)
}

func (s *site) runWorkerUntil(ctx context.Context, handler worker.Handler, change ...func(*worker.Config)) (stop func()) {
	config := worker.Config{
		URLs: []string{cmp.Or(s.amqpURL, s.node.URL)}, Handlers: map[string]worker.Handler{"export": handler}, Grace: -1, Hold: time.Hour,
		Logger: slog.New(slog.NewTextHandler(s.Output(), nil)),
	}
	for _, apply := range change {
		apply(&config)
	}
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(s, worker.Run(ctx, config)) })
	stop = func() {
		cancel()
		running.Wait()
	}
	s.Cleanup(stop)
	return stop
}

func untilStopped(ctx context.Context, _ *worker.Task) error {
	<-ctx.Done()
	return ctx.Err()
}

func atOnce(context.Context, *worker.Task) error { return nil }

func await[T any](t *testing.T, c <-chan T) T {
	t.Helper()
	select {
	case value := <-c:
		return value
	case <-time.After(testrig.Patience):
		require.FailNow(t, "nothing came")
		panic("unreachable")
	}
}

// plainWorker is the least that a worker can be: one channel, and a queue that is not exclusive.
type plainWorker struct {
	*site
	conn                *amqp.Connection
	channel             *amqp.Channel
	queue               string
	tasks, instructions <-chan amqp.Delivery
}

func (s *site) channel() (*amqp.Connection, *amqp.Channel) {
	conn, err := amqp.Dial(s.amqpURL)
	require.NoError(s, err)
	s.Cleanup(func() { _ = conn.Close() })
	channel, err := conn.Channel()
	require.NoError(s, err)
	return conn, channel
}

func (s *site) plainWorker(queue string) *plainWorker {
	w := &plainWorker{site: s, queue: queue}
	w.conn, w.channel = s.channel()
	_, err := w.channel.QueueDeclare("task.export", true, false, false, false, nil)
	require.NoError(s, err)
	require.NoError(s, w.channel.ExchangeDeclare("jmsg.instructions", "fanout", false, false, false, false, nil))
	_, err = w.channel.QueueDeclare(queue, false, true, false, false, nil)
	require.NoError(s, err)
	require.NoError(s, w.channel.QueueBind(queue, "", "jmsg.instructions", false, nil))
	require.NoError(s, w.channel.Qos(1, 0, false))
	w.instructions, err = w.channel.Consume(queue, "", true, false, false, false, nil)
	require.NoError(s, err)
	w.tasks, err = w.channel.Consume("task.export", "", false, false, false, false, nil)
	require.NoError(s, err)
	return w
}

func (w *plainWorker) take() (task model.TaskMessage, delivery amqp.Delivery) {
	w.Helper()
	delivery = await(w.T, w.tasks)
	require.NoError(w, json.Unmarshal(delivery.Body, &task))
	return task, delivery
}

func (w *plainWorker) instruction() (instruction model.InstructionMessage) {
	w.Helper()
	require.NoError(w, json.Unmarshal(await(w.T, w.instructions).Body, &instruction))
	return instruction
}

func (w *plainWorker) report(fields ...string) string {
	return "{" + strings.Join(append(fields, fmt.Sprintf(`"queue": %q`, w.queue)), ",") + "}"
}

func (w *plainWorker) start(task model.TaskMessage) (answer model.StartAnswer) {
	w.Helper()
	require.Equal(w, http.StatusOK, w.call("POST", task.StateCallBack.StartMissionURL, w.report(), &answer))
	return answer
}
