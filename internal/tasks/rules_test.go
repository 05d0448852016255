package tasks

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/jmsg-relay/jmsg/model"
)

var someTime = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func queuedTask() task {
	return task{&model.TaskRecord{Task: model.Task{TaskSubmission: model.TaskSubmission{MaxAttempts: 3}, State: model.TaskQueued}, PublishAt: someTime}}
}

func named(instruction string) model.TaskInstruction {
	return model.TaskInstruction{InstructionRequest: model.InstructionRequest{Instruction: instruction}, At: someTime}
}

func TestTheRulesHoldInAnyOrderOfEvents(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		task, workers := queuedTask(), rapid.SampledFrom([]string{"state.a", "state.b"})
		task.Retries, task.RetryDelay = 1, new(0)
		var cancelled, paused bool
		holders := rapid.OneOf(workers, rapid.Just("http.a"))
		var final model.TaskState
		t.Repeat(map[string]func(*rapid.T){
			"start": func(t *rapid.T) {
				worker, before := workers.Draw(t, "worker"), task.Task
				answer := task.start(worker, someTime)
				require.Equal(t, before.State == model.TaskQueued || before.State.Active() && before.Worker == worker, answer.Run)
				if before.State == model.TaskQueued {
					require.False(t, cancelled)
					require.Equal(t, paused, task.State == model.TaskPaused)
					require.True(t, !paused || task.owesInstructions(), "the new worker must be told of the pause")
				}
			},
			"claim": func(t *rapid.T) {
				if task.State == model.TaskQueued {
					task.claim("http.a", time.Second, someTime)
					require.Equal(t, paused, task.State == model.TaskPaused)
				}
			},
			"retry": func(t *rapid.T) {
				retriable := final == model.TaskFailed || final == model.TaskCancelled
				if require.Equal(t, retriable, task.retry(someTime) == nil); retriable {
					cancelled, paused, final = false, false, ""
				}
			},
			"send": func(*rapid.T) {
				for i := range task.Instructions {
					task.Instructions[i].Sent = task.Instructions[i].Sent || task.State.Active()
				}
			},
			"instruct": func(t *rapid.T) {
				word := rapid.SampledFrom([]string{"pause", "resume", "own", "pause", "cancel"}).Draw(t, "word")
				require.Equal(t, final == "" || word == "cancel", task.instruct(named(word)) == nil)
				cancelled, paused = cancelled || word == "cancel", word == "pause" || paused && word != "resume"
			},
			"lose": func(t *rapid.T) { task.loseWorker(holders.Draw(t, "worker"), someTime) },
			"end": func(t *rapid.T) {
				report := model.EndReport{Queue: holders.Draw(t, "worker"), State: rapid.SampledFrom([]model.TaskState{"queued", "failed", "queued", ""}).Draw(t, "state")}
				require.Equal(t, task.Worker == report.Queue, task.end(report, someTime) == nil)
			},
			"": func(t *rapid.T) {
				if final == "" && task.State.Finished() {
					final = task.State
				}
				require.True(t, final == "" || task.State == final)
				require.Equal(t, task.State.Finished(), !task.FinishedAt.IsZero())
				require.Equal(t, task.State == model.TaskQueued, !task.PublishAt.IsZero())
				require.LessOrEqual(t, task.LostWorkers, task.MaxAttempts)
				require.Equal(t, task.State.Active() && task.Worker == "http.a", task.Held())
				require.True(t, task.Failures <= task.Retries || task.State == model.TaskFailed)
			},
		})
	})
}

func TestHandingATaskBackSpendsNoAttempt(t *testing.T) {
	task := queuedTask()
	for range 5 {
		task.start("state.a", someTime)
		require.NoError(t, task.end(model.EndReport{Queue: "state.a", State: model.TaskQueued}, someTime))
	}
	for _, want := range []model.TaskState{model.TaskQueued, model.TaskQueued, model.TaskFailed} {
		task.start("state.a", someTime)
		task.loseWorker("state.a", someTime)
		assert.Equal(t, want, task.State)
	}
}

func TestHeldInstructionsAreBoundedAndNoneThatCountsIsDropped(t *testing.T) {
	task := queuedTask()
	for range model.MaxHeldInstructions {
		require.NoError(t, task.instruct(named("own")))
	}
	require.ErrorIs(t, task.instruct(named("own")), model.ErrConflict)
	for range 100 {
		require.NoError(t, task.instruct(named("resume")))
		require.NoError(t, task.instruct(named("pause")))
	}
	assert.Len(t, task.Instructions, maxKeptInstructions)
	assert.Equal(t, model.MaxHeldInstructions, task.heldOwn())
	assert.Equal(t, "pause", task.Instructions[task.lastControl()].Instruction)
}

func TestAHoldLastsFromTheLastReportAndOutlastsAnOutage(t *testing.T) {
	task, at := queuedTask(), func(second int) time.Time { return someTime.Add(time.Duration(second) * time.Second) }
	task.claim("http.a", 10*time.Second, at(0))
	assert.False(t, task.fellSilent(at(-60), at(10)))
	assert.True(t, task.fellSilent(at(-60), at(12)))

	require.NoError(t, task.progress(model.ProgressReport{Queue: "http.a"}, at(9)))
	assert.False(t, task.fellSilent(at(-60), at(19)))
	assert.True(t, task.fellSilent(at(-60), at(21)))

	assert.False(t, task.fellSilent(at(100), at(110)), "nobody could hear it before")
	assert.True(t, task.fellSilent(at(100), at(111)))
}

func TestARetryWaitsForItsDelayAndYieldsToACancel(t *testing.T) {
	task, due := queuedTask(), someTime.Add(time.Minute)
	task.Retries, task.RetryDelay = 5, new(60)
	failure := model.EndReport{Queue: "state.a", State: model.TaskFailed, Error: "no disk"}
	task.start("state.a", someTime)
	for range 2 {
		require.NoError(t, task.end(failure, someTime))
	}
	assert.Equal(t, 1, task.Failures)
	assert.Equal(t, model.StartAnswer{Reason: "delayed"}, task.start("state.b", due.Add(-time.Millisecond)))
	assert.Equal(t, due, task.PublishAt)
	assert.True(t, task.start("state.a", due).Run)
	assert.Empty(t, task.Error)

	require.NoError(t, task.instruct(named("cancel")))
	require.NoError(t, task.end(failure, due))
	assert.Equal(t, model.TaskFailed, task.State)
}
