package model

import (
	"encoding/json"
	"time"
)

// The names of tasks' things on the broker.
const (
	// TaskQueuePrefix is followed by a mission, and WorkerQueuePrefix by random text.
	TaskQueuePrefix   = "task."
	WorkerQueuePrefix = "state."
	// InstructionExchange is the fanout exchange that every worker's queue is bound to.
	InstructionExchange = "jmsg.instructions"
)

// The defaults and limits of tasks.
const (
	DefaultMaxTaskAttempts = 3
	MaxTaskAttempts        = 1000
	// MaxTaskJSONBytes bounds a stateParam, a result and an answer to an instruction.
	MaxTaskJSONBytes = 64 << 10
	// MaxInstructionParamBytes bounds an instruction's param.
	MaxInstructionParamBytes = 8 << 10
	// MaxTaskTextBytes is kept of a longer note or error.
	MaxTaskTextBytes = 2000
	// MaxHeldInstructions is how many of a worker's own instructions can wait for one task.
	MaxHeldInstructions = 100
	// DefaultTaskRetryDelay and MaxTaskRetryDelay are in seconds.
	DefaultTaskRetryDelay = 10
	MaxTaskRetryDelay     = 30 * 24 * 60 * 60
)

// The message names under which the history keeps callbacks.
const (
	CallbackStart  = "jmsg.task.start"
	CallbackEnd    = "jmsg.task.end"
	CallbackAnswer = "jmsg.task.answer"
)

// TaskState is where a task stands.
type TaskState string

// The states of a task.
const (
	TaskQueued    TaskState = "queued"
	TaskRunning   TaskState = "running"
	TaskPaused    TaskState = "paused"
	TaskSucceeded TaskState = "succeeded"
	TaskFailed    TaskState = "failed"
	TaskCancelled TaskState = "cancelled"
)

// Active reports whether a worker has the task.
func (s TaskState) Active() bool { return s == TaskRunning || s == TaskPaused }

// Finished reports whether the task has ended. Only a retry by hand changes it then.
func (s TaskState) Finished() bool {
	return s == TaskSucceeded || s == TaskFailed || s == TaskCancelled
}

// TaskSubmission is the body of POST /v1/tasks.
type TaskSubmission struct {
	Mission       string          `json:"mission"`
	MissionID     string          `json:"missionID,omitempty"`
	StateCallBack TaskCallbacks   `json:"stateCallBack,omitzero"`
	StateParam    json.RawMessage `json:"stateParam,omitempty"`
	// MaxAttempts is how many workers may be lost with the task before it fails. 0 is the default.
	MaxAttempts int `json:"maxAttempts,omitempty"`
	// Retries is how often the task is queued again after its worker reports a failure, each time after RetryDelay seconds.
	Retries    int  `json:"retries,omitempty"`
	RetryDelay *int `json:"retryDelay,omitempty"`
}

// TaskCallbacks are the URLs that are told of a task's start and end.
type TaskCallbacks struct {
	StartMissionURL string `json:"startMissionUrl,omitempty"`
	EndMissionURL   string `json:"endMissionUrl,omitempty"`
}

// TaskReceipt answers POST /v1/tasks.
type TaskReceipt struct {
	MissionID string    `json:"missionID"`
	State     TaskState `json:"state"`
}

// Task is a task as GET shows it, and as its callbacks carry it.
type Task struct {
	TaskSubmission
	State TaskState `json:"state"`
	// Attempt counts the starts.
	Attempt int `json:"attempt"`
	// Failures counts those that workers have reported since the submission, or the last retry by hand.
	Failures int `json:"failures,omitempty"`
	// Worker is the queue or the claim of the worker that has the task, or that ended it or handed it back.
	Worker   string          `json:"worker,omitempty"`
	Progress *TaskProgress   `json:"progress"`
	Result   json.RawMessage `json:"result"`
	Error    string          `json:"error,omitempty"`
	// Instructions are the latest, oldest first.
	Instructions []TaskInstruction `json:"instructions"`
	SubmittedAt  time.Time         `json:"submittedAt"`
	StartedAt    time.Time         `json:"startedAt,omitzero"`
	FinishedAt   time.Time         `json:"finishedAt,omitzero"`
	// RetryAt is from when a task that is queued again after a failure may start.
	RetryAt time.Time `json:"retryAt,omitzero"`
}

// TaskProgress is what the task's worker last reported.
type TaskProgress struct {
	Percent float64 `json:"percent"`
	Note    string  `json:"note"`
}

// TaskRecord is all that is stored of a task.
type TaskRecord struct {
	Task
	// PauseWanted and CancelWanted outlast a change of worker.
	PauseWanted  bool `json:"pauseWanted,omitempty"`
	CancelWanted bool `json:"cancelWanted,omitempty"`
	LostWorkers  int  `json:"lostWorkers,omitempty"`
	// PublishAt is when a queued task's message is to be published, or zero once that was done at PublishedAt.
	PublishAt   time.Time `json:"publishAt,omitzero"`
	PublishedAt time.Time `json:"publishedAt,omitzero"`
	// HoldFor is how long a worker over HTTP may be silent, and HeldUntil when it loses the task.
	HoldFor   time.Duration `json:"-"`
	HeldUntil time.Time     `json:"-"`
}

// Held reports whether a worker has the task by a claim over HTTP.
func (t *TaskRecord) Held() bool { return t.HoldFor > 0 }

// TaskCount is how many tasks of a mission are in a state.
type TaskCount struct {
	Mission string
	State   TaskState
	Count   int64
}

// TaskFilter selects tasks. An empty field selects all.
type TaskFilter struct {
	Mission string
	State   TaskState
	// Missions, unless nil, are the only ones that count.
	Missions *NameList
}

// TaskMessage is a task on its queue. Its URLs lead to jmsg.
type TaskMessage struct {
	Mission       string          `json:"mission"`
	MissionID     string          `json:"missionID"`
	StateCallBack WorkerURLs      `json:"stateCallBack"`
	StateParam    json.RawMessage `json:"stateParam"`
}

// WorkerURLs are where a worker reports on one task.
type WorkerURLs struct {
	TaskCallbacks
	ProgressMissionURL string `json:"progressMissionUrl"`
}

// StartReport is what a worker POSTs to startMissionUrl.
type StartReport struct {
	Queue string `json:"queue"`
}

// StartAnswer says whether the worker is to run the task.
type StartAnswer struct {
	Run     bool `json:"run"`
	Attempt int  `json:"attempt,omitempty"`
	// Paused says that the task starts paused. A pause instruction says so too, but may arrive later.
	Paused bool `json:"paused,omitempty"`
	// Reason is the task's final state, or one of the Refused constants.
	Reason string `json:"reason,omitempty"`
}

// Why a task that has not finished is not to run.
const (
	RefusedRunning = "running"
	// RefusedUnknown is for a task that is past its retention.
	RefusedUnknown = "unknown"
	// RefusedDelayed is for a task whose retry is not due, and RefusedLost for a claim that has ended.
	RefusedDelayed = "delayed"
	RefusedLost    = "lost"
)

// ProgressReport is what a worker POSTs to progressMissionUrl. What it leaves out stays as it was.
type ProgressReport struct {
	Queue   string   `json:"queue"`
	Percent *float64 `json:"percent,omitempty"`
	Note    *string  `json:"note,omitempty"`
	Paused  *bool    `json:"paused,omitempty"`
	// Received is the ID of the last instruction that a worker over HTTP has got, or empty. Later ones
	// come again in each answer. A worker that leaves it out gets each instruction once.
	Received *string `json:"received,omitempty"`
}

// EndReport is what a worker POSTs to endMissionUrl. No State means succeeded, and queued hands the task back.
type EndReport struct {
	Queue  string          `json:"queue"`
	State  TaskState       `json:"state,omitempty"`
	Result json.RawMessage `json:"result,omitempty"`
	Error  string          `json:"error,omitempty"`
	// Received is as in a ProgressReport.
	Received string `json:"received,omitempty"`
}

// CheckMission says why a trimmed name cannot be a mission's.
func CheckMission(mission string) error { return CheckTaskName("mission", mission) }

// CheckTaskName says why trimmed text cannot be the value of a field that names something of a task's.
func CheckTaskName(field, name string) error {
	if err := checkName(name); err != nil {
		return Invalidf(field, "%v", err)
	}
	return nil
}
