package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/jmsg-relay/jmsg/internal/waits"
	"github.com/jmsg-relay/jmsg/model"
)

// maxUnread bounds the instructions that wait for the handler. It is more than a node holds for a start.
const maxUnread = 256

// Task is the task that a handler is doing. Its methods are safe for concurrent use.
type Task struct {
	Mission string
	// ID is the missionID, and Param the stateParam.
	ID    string
	Param json.RawMessage
	// Attempt counts the task's starts, from 1.
	Attempt int

	session      *session
	urls         model.WorkerURLs
	stop         context.CancelCauseFunc
	instructions chan Instruction
	// pauseChanged tells reportPauses that there is news, and pauseNews the handler.
	pauseChanged, pauseNews chan struct{}

	mu sync.Mutex
	// resumed is nil unless the task is paused, and is closed when the pause ends.
	resumed chan struct{}
	// instructed says that a pause or resume has come, which is no older than the start's answer.
	instructed bool
	result     json.RawMessage

	// recent has the IDs of the latest instructions. It belongs to the goroutine that reads them.
	recent []string
}

func newTask(s *session, message model.TaskMessage, stop context.CancelCauseFunc) *Task {
	return &Task{
		Mission: message.Mission, ID: message.MissionID, Param: message.StateParam, session: s, urls: message.StateCallBack,
		stop: stop, instructions: make(chan Instruction, maxUnread), pauseChanged: make(chan struct{}, 1), pauseNews: make(chan struct{}, 1),
	}
}

// WaitWhilePaused blocks for as long as the task is paused, and returns an error once ctx has ended.
// Call it before each step of the work.
func (t *Task) WaitWhilePaused(ctx context.Context) error {
	for ctx.Err() == nil {
		resumed := t.pause()
		if resumed == nil {
			return nil
		}
		select {
		case <-resumed:
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

// Paused reports whether the task is paused now.
func (t *Task) Paused() bool { return t.pause() != nil }

// PauseChanged has a value after a pause or a resume, for a handler whose work has no steps. Paused says which it was.
func (t *Task) PauseChanged() <-chan struct{} { return t.pauseNews }

// Progress tells a node how far the task is, from 0 to 100. It tries once, and the work may go on after an error.
func (t *Task) Progress(ctx context.Context, percent float64, note string) error {
	if math.IsNaN(percent) || percent < 0 || percent > 100 {
		return model.Errorf(model.CodeInvalid, "the percent is %v; it must be from 0 to 100", percent)
	}
	report := t.session.progressReport()
	report.Percent, report.Note = &percent, new(model.Clip(note, model.MaxTaskTextBytes))
	return t.stopIfLost(t.session.nodes.post(ctx, t.urls.ProgressMissionURL, encode(report), nil))
}

// SetResult sets what the task ends with: a value that encodes to at most 64 KiB of JSON.
func (t *Task) SetResult(result any) error {
	encoded, err := encodeLimited("result", result)
	if err == nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.result = encoded
	}
	return err
}

// Instructions gives the task's instructions and the broadcasts, in order, except for cancel, pause and resume.
func (t *Task) Instructions() <-chan Instruction { return t.instructions }

// isRepeat notes an instruction, and reports whether it came before, as one does that was both held and broadcast.
func (t *Task) isRepeat(instructionID string) bool {
	if instructionID != "" && slices.Contains(t.recent, instructionID) {
		return true
	}
	t.recent = append(t.recent[max(0, len(t.recent)-maxUnread):], instructionID)
	return false
}

func (t *Task) takeResult() json.RawMessage {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.result
}

func (t *Task) pause() <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.resumed
}

func (t *Task) begin(answer model.StartAnswer) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.Attempt = answer.Attempt; answer.Paused && !t.instructed {
		t.resumed = make(chan struct{})
	}
}

func (t *Task) setPaused(paused bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch t.instructed = true; {
	case paused && t.resumed == nil:
		t.resumed = make(chan struct{})
	case !paused && t.resumed != nil:
		close(t.resumed)
		t.resumed = nil
	}
	waits.Wake(t.pauseChanged)
	waits.Wake(t.pauseNews)
}

// reportPauses is one goroutine, so that the last state that a node hears is the true one.
func (t *Task) reportPauses(ctx context.Context) {
	for {
		select {
		case <-t.pauseChanged:
			report := t.session.progressReport()
			report.Paused = new(t.Paused())
			_ = t.stopIfLost(t.session.nodes.insist(ctx, t.urls.ProgressMissionURL, encode(report), nil)) // the pause holds all the same
		case <-ctx.Done():
			return
		}
	}
}

func (t *Task) stopIfLost(err error) error {
	if errors.Is(err, model.ErrConflict) {
		t.stop(ErrLost)
	}
	return err
}

func encodeLimited(what string, value any) (json.RawMessage, error) {
	encoded, err := model.EncodeJSON(value)
	if err != nil {
		return nil, fmt.Errorf("encoding the %s: %w", what, err)
	}
	if !utf8.Valid(encoded) {
		return nil, model.Errorf(model.CodeInvalid, "the %s holds raw JSON that is not UTF-8", what)
	}
	if len(encoded) > model.MaxTaskJSONBytes {
		return nil, model.Errorf(model.CodeTooLarge, "the %s has %d bytes, and the limit is %d", what, len(encoded), model.MaxTaskJSONBytes)
	}
	return encoded, nil
}
