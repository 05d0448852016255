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
		var cancelled, paused bool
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
			"lose": func(t *rapid.T) { task.loseWorker(workers.Draw(t, "worker"), someTime) },
			"end": func(t *rapid.T) {
				report := model.EndReport{Queue: workers.Draw(t, "worker"), State: rapid.SampledFrom([]model.TaskState{"queued", "queued", ""}).Draw(t, "state")}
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
