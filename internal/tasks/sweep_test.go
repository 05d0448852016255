package tasks_test

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/conf"
	"github.com/jmsg-relay/jmsg/internal/broker/rabbit"
	"github.com/jmsg-relay/jmsg/internal/publish"
	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/internal/tasks"
	"github.com/jmsg-relay/jmsg/internal/test/storetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

// newService has no node around it, so that the test says when it sweeps.
func newService(t *testing.T) (*tasks.Service, tasks.Options, *site) {
	t.Parallel()
	s := &site{T: t, amqpURL: testrig.AMQP(t), settings: conf.Settings{MySQLDSN: testrig.MySQL(t)}}
	options := tasks.Options{PublicURL: "http://127.0.0.1:1", Logger: slog.New(slog.DiscardHandler), MissingAfter: time.Microsecond}
	opened, err := store.OpenMySQL(s.settings.MySQLDSN)
	require.NoError(t, err)
	require.NoError(t, opened.Schema.Migrate(t.Context()))
	options.Store = opened.Tasks
	options.Broker, err = rabbit.New(rabbit.Config{URLs: []string{s.amqpURL}})
	require.NoError(t, err)
	options.Pool, err = publish.NewPool(publish.Options{DialOptions: publish.DialOptions{URLs: []string{s.amqpURL}}})
	require.NoError(t, err)
	t.Cleanup(func() {
		options.Pool.Close(context.Background())
		assert.NoError(t, options.Broker.Close())
		assert.NoError(t, opened.Close())
	})
	return tasks.New(options), options, s
}

// queueThree returns once the tasks 1 to 3 are on the broker. A publish that is slow is left to the sweep.
func (s *site) queueThree(service *tasks.Service, options tasks.Options) {
	for _, id := range []string{"1", "2", "3"} {
		_, err := service.Submit(s.Context(), model.TaskSubmission{Mission: "export", MissionID: id})
		require.NoError(s, err)
		s.until(id+" is published", func() bool {
			require.NoError(s, service.PublishDue(s.Context()))
			task, err := options.Store.Get(s.Context(), id)
			require.NoError(s, err)
			return !task.PublishedAt.IsZero()
		})
	}
}

func TestQueuedTasksComeBackAfterTheirQueueIsDeleted(t *testing.T) {
	service, options, s := newService(t)
	s.queueThree(service, options)
	readyAfterSweeps := func() int {
		require.NoError(t, service.PublishDue(t.Context()))
		require.NoError(t, service.Sweep(t.Context()))
		ready, err := options.Broker.ReadyTasks(t.Context(), "export")
		require.NoError(t, err)
		return ready
	}
	_, channel := s.channel()
	_, err := channel.QueueDelete("task.export", false, false, false)
	require.NoError(t, err)
	for range 2 {
		assert.Equal(t, 3, readyAfterSweeps())
	}
}

func TestTheCopiesOfClaimedTasksAreDroppedAndTheOthersStay(t *testing.T) {
	service, options, s := newService(t)
	s.queueThree(service, options)
	for _, want := range []string{"1", "2"} {
		task, err := service.Claim(t.Context(), model.ClaimRequest{Missions: []string{"export"}}, "")
		require.NoError(t, err)
		require.Equal(t, want, task.MissionID)
	}
	require.NoError(t, service.Sweep(t.Context()))
	task, _ := s.plainWorker("state.plain").take()
	assert.Equal(t, "3", task.MissionID)
}

// The first release knows a task only by its record, and a worker only by its queue.
func TestTheFirstReleaseFindsAHoldersQueueAliveAndCannotDropItsHold(t *testing.T) {
	service, options, s := newService(t)
	_, err := service.Submit(t.Context(), model.TaskSubmission{Mission: "export", MissionID: "1", Retries: 2})
	require.NoError(t, err)
	_, err = service.Claim(t.Context(), model.ClaimRequest{Missions: []string{"export"}}, "")
	require.NoError(t, err)
	before, err := options.Store.Get(t.Context(), "1")
	require.NoError(t, err)

	db, err := sql.Open("mysql", s.settings.MySQLDSN)
	require.NoError(t, err)
	defer db.Close()
	var queue string
	require.NoError(t, db.QueryRow("SELECT JSON_UNQUOTE(JSON_EXTRACT(CONVERT(record USING utf8mb4), '$.worker')) FROM jmsg_tasks").Scan(&queue))
	alive, err := options.Broker.WorkerAlive(t.Context(), queue)
	require.NoError(t, err)
	assert.True(t, alive, queue)

	_, err = db.Exec("UPDATE jmsg_tasks SET record = JSON_REMOVE(CONVERT(record USING utf8mb4), '$.retries', '$.retryDelay')")
	require.NoError(t, err)
	after, err := options.Store.Get(t.Context(), "1")
	require.NoError(t, err)
	assert.Equal(t, before, after)
	assert.True(t, after.Held())
}

func TestABroadcastAndPruningGoThroughEveryPageOfTasks(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, opened *store.Store) { broadcastAndPrune(t, tasks.Options{Store: opened.Tasks}) })
}

func broadcastAndPrune(t *testing.T, options tasks.Options) {
	service := tasks.New(options)
	const count = 210
	add := func(id string, state model.TaskState) {
		task := model.TaskRecord{Task: model.Task{TaskSubmission: model.TaskSubmission{Mission: "export", MissionID: id}, State: state}}
		_, _, err := options.Store.Add(t.Context(), task)
		require.NoError(t, err)
	}
	for n := range count {
		add(fmt.Sprint(n), model.TaskQueued)
	}
	receipt, err := service.Broadcast(t.Context(), model.InstructionRequest{Instruction: "cancel"})
	require.NoError(t, err)
	assert.Equal(t, count, receipt.Tasks)

	add("queued", model.TaskQueued)
	add("failed", model.TaskRunning)
	now := options.Store.Now()
	_, err = options.Store.Change(t.Context(), "failed", func(task *model.TaskRecord) ([]*model.Record, error) {
		task.State, task.FinishedAt = model.TaskFailed, now
		return nil, nil
	})
	require.NoError(t, err)
	for _, id := range []string{"0", "queued"} {
		require.NoError(t, options.Store.AddAnswerTarget(t.Context(), model.AnswerTarget{InstructionID: id, MissionID: id, URL: "http://127.0.0.1:1"}))
	}
	left := func(before, failedBefore time.Time) int {
		require.NoError(t, options.Store.Prune(t.Context(), before, failedBefore))
		page, err := options.Store.List(t.Context(), model.TaskFilter{}, math.MaxInt64, 1000)
		require.NoError(t, err)
		return len(page.Items)
	}
	past, future := now.Add(-time.Hour), now.Add(time.Hour)
	assert.Equal(t, []int{count + 2, 2, 1}, []int{left(past, past), left(future, past), left(future, future)})
	_, err = options.Store.AnswerTarget(t.Context(), "0")
	require.ErrorIs(t, err, model.ErrNotFound)
	_, err = options.Store.AnswerTarget(t.Context(), "queued")
	require.NoError(t, err)
}
