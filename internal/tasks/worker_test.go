package tasks_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/client/worker"
	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func TestThreeWorkersRunThirtyTasksOnceEach(t *testing.T) {
	eachTransportUnlessShort(t, func(t *testing.T, s *site) {
		var runs [30]atomic.Int32
		var allBusy sync.WaitGroup
		allBusy.Add(3)
		for range 3 {
			var holding atomic.Int32
			first := sync.OnceFunc(func() {
				allBusy.Done()
				allBusy.Wait()
			})
			handler := func(_ context.Context, task *worker.Task) error {
				assert.EqualValues(t, 1, holding.Add(1))
				defer holding.Add(-1)
				first()
				var n int
				_, err := fmt.Sscan(task.ID, &n)
				runs[n].Add(1)
				time.Sleep(time.Duration(n%7) * 10 * time.Millisecond)
				return errors.Join(err, task.SetResult(task.Param))
			}
			s.runWorker(handler, func(c *worker.Config) { c.Handlers["transcode"] = handler })
		}
		for n := range runs {
			s.submit(fmt.Sprint(n), fmt.Sprintf(`"mission": %q, "stateParam": {"n": "<%d>"}`, []string{"export", "transcode"}[n%2], n))
		}
		callbacks := s.callbacks(2 * len(runs))
		for n := range runs {
			id := fmt.Sprint(n)
			assert.EqualValues(t, 1, runs[n].Load())
			assert.Equal(t, []string{"/start running", "/end succeeded"}, callbacks[id])
			assert.Equal(t, fmt.Sprintf(`{"n":"<%d>"}`, n), string(s.task(id).Result))
		}
	})
}

func TestCancelKeepsAQueuedTaskFromRunningAndStopsARunningOne(t *testing.T) {
	eachTransport(t, func(t *testing.T, s *site) {
		s.submit("queued")
		s.submit("a/b c")
		s.instruct("queued", "Cancel")
		assert.Equal(t, model.TaskCancelled, s.task("queued").State)

		started, cause := make(chan string, 2), make(chan error, 2)
		s.runWorker(func(ctx context.Context, task *worker.Task) error {
			started <- task.ID
			<-ctx.Done()
			cause <- context.Cause(ctx)
			return ctx.Err()
		})
		require.Equal(t, "a/b c", await(t, started))
		s.instruct("a/b c", "cancel", s.wantAnswer())
		require.ErrorIs(t, await(t, cause), worker.ErrCancelled)
		ended := s.awaitState("a/b c", model.TaskCancelled)

		callbacks := s.callbacks(4)
		assert.Equal(t, []string{"/end cancelled"}, callbacks["queued"])
		assert.ElementsMatch(t, []string{"/start running", "/answer ", "/end cancelled"}, callbacks["a/b c"])
		s.instruct("a/b c", "cancel")
		assert.Equal(t, ended, s.task("a/b c"))
	})
}

// stepper is a handler that takes one step for each value that the test receives.
func stepper(steps chan<- string) worker.Handler {
	return func(ctx context.Context, task *worker.Task) error {
		for {
			if err := task.WaitWhilePaused(ctx); err != nil {
				return err
			}
			select {
			case steps <- task.ID:
			case <-time.After(10 * time.Millisecond):
			}
		}
	}
}

// assertNoStep lets each of the tasks that were running end the step that it had begun.
func assertNoStep(t *testing.T, steps <-chan string, running ...string) {
	t.Helper()
	for begun := slices.Clone(running); ; {
		select {
		case id := <-steps:
			at := slices.Index(begun, id)
			require.NotEqual(t, -1, at, "the paused task %s took a step", id)
			begun = slices.Delete(begun, at, at+1)
		case <-time.After(100 * time.Millisecond):
			return
		}
	}
}

func TestAPauseHoldsFromTheQueueAndFromWorkerToWorker(t *testing.T) {
	eachTransport(t, func(t *testing.T, s *site) {
		steps := make(chan string)
		s.submit("1")
		s.instruct("1", "pause")
		// A node shows the task as paused before its worker knows of it.
		started := make(chan struct{}, 1)
		stop := s.runWorker(func(ctx context.Context, task *worker.Task) error {
			started <- struct{}{}
			return stepper(steps)(ctx, task)
		}, func(c *worker.Config) { c.Grace = time.Hour })
		await(t, started)
		s.awaitState("1", model.TaskPaused)
		assertNoStep(t, steps)

		stop()
		assert.Equal(t, model.TaskQueued, s.task("1").State)
		s.runWorker(stepper(steps))
		assert.Equal(t, 2, s.awaitState("1", model.TaskPaused).Attempt)
		assertNoStep(t, steps)

		s.instruct("1", "resume")
		await(t, steps)
		s.awaitState("1", model.TaskRunning)
	})
}

func TestBroadcastsReachEveryWorkerAndTheQueuedTasks(t *testing.T) {
	eachTransport(t, func(t *testing.T, s *site) {
		steps, running := make(chan string), []string{"1", "2", "3"}
		for _, id := range running {
			s.submit(id)
			s.runWorker(stepper(steps))
			s.awaitState(id, model.TaskRunning)
		}
		s.submit("4")
		s.instruct("", "pause")
		s.runWorker(stepper(steps))
		for _, id := range append(running, "4") {
			s.awaitState(id, model.TaskPaused)
		}
		assertNoStep(t, steps, running...)

		s.instruct("", "resume")
		for _, id := range append(running, "4") {
			s.awaitState(id, model.TaskRunning)
		}
		await(t, steps)

		s.submit("5")
		s.instruct("", "cancel")
		for _, id := range append(running, "4", "5") {
			s.awaitState(id, model.TaskCancelled)
		}
		assert.Zero(t, s.task("5").Attempt)
	})
}

func TestInstructionsSentAroundTheStartAllArriveInOrder(t *testing.T) {
	eachTransport(t, func(t *testing.T, s *site) {
		const count = 40
		s.submit("1")
		handler := func(ctx context.Context, task *worker.Task) error {
			for n := range count {
				select {
				case instruction := <-task.Instructions():
					assert.Equal(t, fmt.Sprint(n), string(instruction.Param))
					assert.NoError(t, instruction.Answer(ctx, "done"))
				case <-ctx.Done():
					return ctx.Err()
				}
			}
			return task.Progress(ctx, 99.5, "nearly")
		}
		for n := range count - 1 {
			if n == 10 {
				s.runWorker(handler)
			}
			s.instruct("1", "mark", fmt.Sprintf(`"param": %d`, n))
		}
		s.instruct("1", "mark", fmt.Sprintf(`"param": %d`, count-1), s.wantAnswer())
		task := s.awaitState("1", model.TaskSucceeded)
		assert.Equal(t, &model.TaskProgress{Percent: 99.5, Note: "nearly"}, task.Progress)

		requests := s.submitter.Wait(t, 3)
		answer := requests[slices.IndexFunc(requests, func(r testrig.Request) bool { return r.Path == "/answer" })]
		assert.Equal(t, `"done"`, string(answer.Body))
		assert.Equal(t, task.Instructions[count-1].InstructionID, answer.Header.Get("Jmsg-Meta-Instruction-Id"))
	})
}

func TestAKilledWorkersTaskMovesToAnother(t *testing.T) {
	testrig.Slow(t)
	s := newSite(t)
	doomed := testrig.Process{Command: os.Args[:1], Env: append(os.Environ(), envWorker+"="+s.amqpURL), LogFile: filepath.Join(t.TempDir(), "log")}
	require.NoError(t, doomed.Launch())
	defer doomed.Kill()
	s.submit("1")
	s.awaitState("1", model.TaskRunning)
	s.runWorker(atOnce)
	doomed.Kill()
	assert.Equal(t, 2, s.awaitState("1", model.TaskSucceeded).Attempt)
	assert.Equal(t, []string{"/start running", "/end succeeded"}, s.callbacks(2)["1"])
}

func TestAWorkerThatLosesItsConnectionStopsItsTaskAndComesBack(t *testing.T) {
	s := newSite(t)
	proxy, url := testrig.ProxyURL(t, s.amqpURL)
	cause := make(chan error, 1)
	s.runWorker(func(ctx context.Context, task *worker.Task) error {
		if task.Attempt == 1 {
			proxy.Cut()
			<-ctx.Done()
			cause <- context.Cause(ctx)
		}
		return ctx.Err()
	}, func(c *worker.Config) { c.URLs = []string{"amqp://" + testrig.FreeAddr() + "/, " + url} })
	s.submit("1")
	require.ErrorIs(t, await(t, cause), worker.ErrLost)
	assert.Equal(t, 2, s.awaitState("1", model.TaskSucceeded).Attempt)
}

// forgetQueue removes a queue from the broker's tables, and tells neither the queue nor its consumer.
// Older brokers take the queue's name where newer ones take its record.
const forgetQueue = `Name = rabbit_misc:r(<<"/">>, queue, <<%q>>), {ok, Queue} = rabbit_amqqueue:lookup(Name),
	catch rabbit_amqqueue:internal_delete(Queue, <<"test">>), catch rabbit_amqqueue:internal_delete(Name, <<"test">>),
	{error, not_found} = rabbit_amqqueue:lookup(Name), ok.`

func TestAWorkerComesBackAfterTheBrokerForgetsItsQueueWithoutAWord(t *testing.T) {
	testrig.Slow(t)
	t.Parallel()
	broker := testrig.PrivateRabbit(t, testrig.RabbitOptions{})
	settings := nodetest.Embedded(t)
	settings.AMQPURLs, settings.MySQLDSN = []string{broker.URL()}, testrig.MySQL(t)
	s := siteOn(t, settings)
	cause := make(chan error, 1)
	s.runWorker(func(ctx context.Context, task *worker.Task) error {
		if task.Attempt == 1 {
			<-ctx.Done()
			cause <- context.Cause(ctx)
		}
		return ctx.Err()
	})
	s.submit("1")
	_, err := broker.Ctl("eval", fmt.Sprintf(forgetQueue, s.awaitState("1", model.TaskRunning).Worker))
	require.NoError(t, err)
	require.ErrorIs(t, await(t, cause), worker.ErrLost)
	assert.Equal(t, 2, s.awaitState("1", model.TaskSucceeded).Attempt)
}

func TestAWorkerFinishesWithinItsGraceAndOutlastsANodesRestart(t *testing.T) {
	eachTransportUnlessShort(t, func(t *testing.T, s *site) {
		// A node shows a task as running before the worker has its answer, and until then a stop hands it back.
		started, finish := make(chan string, 3), make(chan struct{})
		staying, leave := context.WithCancel(t.Context())
		defer leave()
		stop := s.runWorkerUntil(staying, func(ctx context.Context, task *worker.Task) error {
			started <- task.ID
			<-finish
			return ctx.Err()
		}, func(c *worker.Config) { c.Grace = time.Hour })
		s.submit("1")
		require.Equal(t, "1", await(t, started))
		s.submitInOrder("2", "3")
		require.NoError(t, s.node.Stop())
		finish <- struct{}{}
		s.startNode()
		assert.Equal(t, 1, s.awaitState("1", model.TaskSucceeded).Attempt)

		require.Equal(t, "2", await(t, started))
		leave()
		time.AfterFunc(100*time.Millisecond, func() { close(finish) })
		stop()
		assert.Equal(t, model.TaskSucceeded, s.task("2").State)
		assert.Equal(t, model.TaskQueued, s.task("3").State)
	})
}

// logLines passes on each line that is logged.
type logLines chan string

func (l logLines) Write(line []byte) (int, error) {
	l <- string(line)
	return len(line), nil
}

func TestMalformedMessagesPanicsAndErrorsDoNotStopAWorker(t *testing.T) {
	s := newSite(t)
	log, broadcasts := make(logLines, 100), make(chan string, 10)
	stop := s.runWorker(func(_ context.Context, task *worker.Task) error {
		if task.ID == "panic" {
			panic("out of film")
		}
		return errors.New("no such file")
	}, func(c *worker.Config) {
		c.Logger, c.OnBroadcast = slog.New(slog.NewTextHandler(log, nil)), func(i worker.Instruction) { broadcasts <- i.Name }
	})
	s.submit("panic")
	assert.Equal(t, "panic: out of film", s.awaitState("panic", model.TaskFailed).Error)
	assert.Contains(t, await(t, log), "a task panicked")

	_, channel := s.channel()
	for _, body := range []string{`{"mission":`, `[]`, `{}`, "\xff"} {
		require.NoError(t, channel.Publish("", "task.export", false, false, amqp.Publishing{Body: []byte(body)}))
		assert.Contains(t, await(t, log), "a malformed task")
		require.NoError(t, channel.Publish(model.InstructionExchange, "", false, false, amqp.Publishing{Body: []byte(body)}))
		assert.Contains(t, await(t, log), "a malformed instruction")
	}
	require.NoError(t, channel.Publish(model.InstructionExchange, "", false, false, amqp.Publishing{Body: []byte(`{"instruction": "stray", "missionID": "other"}`)}))
	s.instruct("", "reload")
	assert.Equal(t, "reload", await(t, broadcasts))

	s.submit("error")
	assert.Equal(t, "no such file", s.awaitState("error", model.TaskFailed).Error)
	stop()
	assert.Empty(t, log)
	queue, err := channel.QueueDeclarePassive("task.export", true, false, false, false, nil)
	require.NoError(t, err)
	assert.Zero(t, queue.Messages)
}

func TestTasksOutlastTheConsumerTimeoutAndABrokerRestart(t *testing.T) {
	t.Parallel()
	broker := testrig.PrivateRabbit(t, testrig.RabbitOptions{Config: "consumer_timeout = 1000", Advanced: "[{rabbit, [{channel_tick_interval, 200}]}]."})
	settings := nodetest.Embedded(t)
	settings.AMQPURLs, settings.MySQLDSN = []string{broker.URL()}, testrig.MySQL(t)
	s := siteOn(t, settings)
	var longRuns atomic.Int32
	finish, restarted := make(chan struct{}), make(chan struct{})
	handler := func(ctx context.Context, task *worker.Task) error {
		gate := restarted
		if task.ID == "long" {
			longRuns.Add(1)
			gate = finish
		}
		select {
		case <-gate:
		case <-ctx.Done():
		}
		return ctx.Err()
	}
	s.runWorker(handler)
	s.submit("long")
	s.awaitState("long", model.TaskRunning)
	s.until("the consumer times out", func() bool { return strings.Contains(broker.Log(), "timed out") })

	// The copy is ahead of this task, so the second worker has met it once this one runs.
	s.submit("running")
	s.runWorker(handler)
	s.awaitState("running", model.TaskRunning)
	close(finish)
	assert.Equal(t, 1, s.awaitState("long", model.TaskSucceeded).Attempt)
	assert.EqualValues(t, 1, longRuns.Load())

	s.submit("next")
	s.submit("queued")
	broker.Kill()
	s.submit("meanwhile")
	close(restarted)
	require.NoError(t, broker.Start())
	for _, id := range []string{"running", "next", "queued", "meanwhile"} {
		s.awaitState(id, model.TaskSucceeded)
	}
}

func TestAWorkerGoesOnOnItsConnectionAfterTheBrokerCancelsItsConsumer(t *testing.T) {
	testrig.Slow(t)
	s := newSite(t)
	canceller, url := testrig.CancellerURL(t, s.amqpURL)
	finish := make(chan struct{})
	s.runWorker(func(ctx context.Context, _ *worker.Task) error {
		select {
		case <-finish:
		case <-ctx.Done():
		}
		return ctx.Err()
	}, func(c *worker.Config) { c.URLs = []string{url} })
	s.until("the worker subscribes", func() bool { return canceller.Consumes("export") == 1 })
	s.submit("long")
	queue := s.awaitState("long", model.TaskRunning).Worker
	require.NotEmpty(t, queue)
	canceller.Cancel("export")
	finish <- struct{}{}
	assert.Equal(t, 1, s.awaitState("long", model.TaskSucceeded).Attempt)

	s.until("the worker subscribes again", func() bool { return canceller.Consumes("export") == 2 })
	s.submit("next")
	assert.Equal(t, queue, s.awaitState("next", model.TaskRunning).Worker)
}
