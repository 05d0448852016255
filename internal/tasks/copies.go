package tasks

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/jmsg-relay/jmsg/model"
)

// A claim takes its task from the database, and leaves the task's message on the broker. A worker over AMQP
// is refused that copy's start, and drops it. Where there is none, the copies would pile up.

// maxDroppedCopies bounds what one sweep drops of one mission.
const maxDroppedCopies = 2000

func (s *Service) noteCopy(mission string) {
	if s.hasBroker() {
		s.copied.Store(mission, nil)
	}
}

func (s *Service) dropCopies(ctx context.Context) error {
	var missions []string
	for mission := range s.copied.Range {
		missions = append(missions, mission.(string))
	}
	return forEach(ctx, missions, func(ctx context.Context, mission string) (err error) {
		s.copied.Delete(mission)
		dropped := true
		for count := 0; dropped && err == nil && count < maxDroppedCopies; count++ {
			dropped, err = s.options.Broker.DropFirstTask(ctx, mission, func(body []byte) (bool, error) { return s.isSpent(ctx, body) })
		}
		if dropped || err != nil {
			s.noteCopy(mission)
		}
		return err
	})
}

// isSpent reports whether no worker could start a task from this message. One that is queued again gets a new message.
func (s *Service) isSpent(ctx context.Context, body []byte) (bool, error) {
	var message model.TaskMessage
	if json.Unmarshal(body, &message) != nil {
		return true, nil
	}
	t, err := s.store.Get(ctx, message.MissionID)
	if errors.Is(err, model.ErrNotFound) {
		return true, nil
	}
	awaitsRetry := !t.RetryAt.IsZero() && t.PublishAt.Equal(t.RetryAt)
	return t.State != model.TaskQueued || awaitsRetry, err
}
