package store

import (
	"bytes"
	"cmp"
	"database/sql"
	"encoding/json"
	"fmt"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// everLivingWorker is the worker in the record of a task that is held over HTTP. The first release takes a task from
// a worker whose queue is missing. RabbitMQ says that this queue exists, always, and returns what is published to it.
// So that release leaves the task alone, turns its copies away, and keeps its instructions as unsent.
const everLivingWorker = "amq.rabbitmq.reply-to"

// taskRow holds a task as JSON, beside the columns that it is looked up by.
type taskRow struct {
	// Place rises in the order of submission.
	Place                              int64 `gorm:"primaryKey"`
	ID, Mission, State                 string
	PublishAt, PublishedAt, FinishedAt int64
	ReadyAt, HeldUntil                 sql.NullInt64
	Record, Addenda                    []byte
}

func (taskRow) TableName() string { return "jmsg_tasks" }

// changingTaskColumns are those that a change writes.
var changingTaskColumns = []string{"state", "publish_at", "published_at", "finished_at", "ready_at", "held_until", "record", "addenda"}

// taskAddenda repeats the fields that the first release drops when it writes a record again.
type taskAddenda struct {
	Retries    int           `json:"retries,omitempty"`
	RetryDelay *int          `json:"retryDelay,omitempty"`
	Failures   int           `json:"failures,omitempty"`
	RetryAt    time.Time     `json:"retryAt,omitzero"`
	Holder     string        `json:"holder,omitempty"`
	HoldFor    time.Duration `json:"holdFor,omitempty"`
}

func newTaskRow(task model.TaskRecord) (row taskRow, err error) {
	row = taskRow{
		ID: task.MissionID, Mission: task.Mission, State: string(task.State),
		PublishAt: microsOrZero(task.PublishAt), PublishedAt: microsOrZero(task.PublishedAt), FinishedAt: microsOrZero(task.FinishedAt),
		ReadyAt: sql.NullInt64{Int64: cmp.Or(microsOrZero(task.RetryAt), microsOrZero(task.SubmittedAt)), Valid: true},
	}
	addenda := taskAddenda{Retries: task.Retries, RetryDelay: task.RetryDelay, Failures: task.Failures, RetryAt: task.RetryAt}
	if task.Held() {
		row.HeldUntil = sql.NullInt64{Int64: task.HeldUntil.UnixMicro(), Valid: true}
		addenda.Holder, addenda.HoldFor, task.Worker = task.Worker, task.HoldFor, everLivingWorker
	}
	if addenda != (taskAddenda{}) {
		if row.Addenda, err = model.EncodeJSON(addenda); err != nil {
			return row, err
		}
	}
	row.Record, err = model.EncodeJSON(task)
	return row, err
}

func (row taskRow) task() (task model.TaskRecord, err error) {
	var addenda taskAddenda
	if err = json.Unmarshal(row.Record, &task); err == nil && len(row.Addenda) > 0 {
		err = json.Unmarshal(row.Addenda, &addenda)
	}
	if err != nil {
		return task, fmt.Errorf("reading the task %.200q: %w", row.ID, err)
	}
	task.Retries, task.RetryDelay, task.Failures = addenda.Retries, addenda.RetryDelay, addenda.Failures
	if task.State == model.TaskQueued {
		task.RetryAt = addenda.RetryAt
	}
	if task.State.Active() && task.Worker == everLivingWorker {
		task.Worker, task.HoldFor, task.HeldUntil = addenda.Holder, addenda.HoldFor, fromMicros(row.HeldUntil.Int64)
	}
	return task, nil
}

func (row taskRow) sameAs(other taskRow) bool {
	return bytes.Equal(row.Record, other.Record) && bytes.Equal(row.Addenda, other.Addenda) && row.HeldUntil == other.HeldUntil
}

func microsOrZero(at time.Time) int64 {
	if at.IsZero() {
		return 0
	}
	return at.UnixMicro()
}
