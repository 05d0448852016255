package tasks

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/model"
)

const jsonType = "application/json"

// withCallbacks adds to a rule the callback for a task's first start or its end, in the same transaction.
func (s *Service) withCallbacks(rule func(task, time.Time) error) store.TaskChange {
	return func(t *model.TaskRecord) ([]*model.Record, error) {
		now, before := s.now(), t.Task
		if err := rule(task{t}, now); err != nil {
			return nil, err
		}
		switch {
		case before.Attempt == 0 && t.Attempt > 0:
			return taskCallback(t, model.CallbackStart, t.StateCallBack.StartMissionURL, now)
		case !before.State.Finished() && t.State.Finished():
			return taskCallback(t, model.CallbackEnd, t.StateCallBack.EndMissionURL, now)
		}
		return nil, nil
	}
}

func taskCallback(t *model.TaskRecord, name, to string, now time.Time) ([]*model.Record, error) {
	if to == "" {
		return nil, nil
	}
	body, err := model.EncodeJSON(t.Task)
	if err != nil {
		return nil, err
	}
	callback, err := newCallback(&model.Message{Name: name, Body: body, IdempotencyKey: string(identityOf(t)), OrderKey: t.MissionID}, to, now)
	return []*model.Record{callback}, err
}

func newCallback(m *model.Message, to string, now time.Time) (*model.Record, error) {
	m.ContentType = jsonType
	if err := m.Prepare(now, model.MaxMessageBytes); err != nil {
		return nil, err
	}
	parsed, err := model.ParseConsumerURL(to)
	if err != nil {
		return nil, fmt.Errorf("the callback's URL %w", err)
	}
	return new(model.NewCallback(m, parsed, now)), nil
}

// Answer passes a worker's answer on to the URL that the instruction's sender gave.
func (s *Service) Answer(ctx context.Context, ticket string, answer json.RawMessage) error {
	instructionID, err := s.subjectOf(ctx, forInstruction, ticket)
	if err != nil {
		return err
	}
	if !json.Valid(answer) {
		return model.Errorf(model.CodeInvalid, "the answer must be JSON")
	}
	target, err := s.store.AnswerTarget(ctx, instructionID)
	if err != nil {
		return err
	}
	m := &model.Message{Name: model.CallbackAnswer, Body: answer, Meta: map[string]string{"instruction-id": instructionID}}
	// The same answer again is a repeat, except to a broadcast, where it may be another worker's.
	if target.MissionID != "" {
		m.Meta["mission-id"] = target.MissionID
		m.IdempotencyKey = fmt.Sprintf("%s %x", instructionID, sha256.Sum256(answer))
	}
	callback, err := newCallback(m, target.URL, s.now())
	if err != nil {
		return err
	}
	return s.store.RecordCallback(ctx, callback)
}
