package tasks

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/jmsg-relay/jmsg/internal/publish"
	"github.com/jmsg-relay/jmsg/model"
)

// publishLease is how long one node has to publish a task, before any node's sweep does.
const publishLease = 3 * time.Second

// offerAgain tells both kinds of worker of a task that is back in the queue.
func (s *Service) offerAgain(ctx context.Context, missionID string) error {
	if s.lobby.announce(); !s.hasBroker() {
		return nil
	}
	return s.publishIfDue(ctx, missionID)
}

// publishIfDue takes the lease on a task's publishing, so that the other nodes leave it alone, and publishes.
func (s *Service) publishIfDue(ctx context.Context, missionID string) error {
	return s.publishIf(ctx, missionID, func(t task, now time.Time) bool { return !t.PublishAt.IsZero() && !t.PublishAt.After(now) })
}

func (s *Service) publishIf(ctx context.Context, missionID string, due func(task, time.Time) bool) error {
	var leased bool
	t, err := s.change(ctx, missionID, func(t task, now time.Time) error {
		if leased = t.State == model.TaskQueued && due(t, now); leased {
			t.PublishAt, t.PublishedAt = now.Add(publishLease), time.Time{}
		}
		return nil
	})
	if err != nil || !leased {
		return err
	}
	return s.publishTask(ctx, t)
}

// publishTask puts a task whose lease the caller has on its queue.
func (s *Service) publishTask(ctx context.Context, leased model.TaskRecord) error {
	if !s.hasBroker() {
		return nil
	}
	signer, err := s.loadSigner(ctx)
	if err != nil {
		return err
	}
	to, message := toQueue(model.TaskQueuePrefix+leased.Mission), signer.taskMessage(&leased)
	if err = send(ctx, s.options.Pool, to, message); errors.Is(err, model.ErrUnknownMessage) {
		if err = s.options.Broker.DeclareTaskQueue(ctx, leased.Mission); err == nil {
			err = send(ctx, s.options.Pool, to, message)
		}
	}
	if err != nil {
		return err
	}
	_, err = s.change(context.WithoutCancel(ctx), leased.MissionID, func(t task, now time.Time) error {
		// A task that has been started and queued again meanwhile needs another message.
		if t.PublishAt.Equal(leased.PublishAt) {
			t.PublishAt, t.PublishedAt = time.Time{}, now
		}
		return nil
	})
	return err
}

func (s *signer) taskMessage(t *model.TaskRecord) model.TaskMessage {
	purpose, subject := forTask, string(identityOf(t))
	if t.Held() {
		purpose, subject = forClaim, claimOf(t)
	}
	url := func(report string) string { return s.url(purpose, subject, report) }
	return model.TaskMessage{
		Mission: t.Mission, MissionID: t.MissionID, StateParam: orEmptyObject(t.StateParam),
		StateCallBack: model.WorkerURLs{
			TaskCallbacks:      model.TaskCallbacks{StartMissionURL: url("start"), EndMissionURL: url("end")},
			ProgressMissionURL: url("progress"),
		},
	}
}

// toQueue goes through the default exchange, and fails with model.ErrUnknownMessage if the queue is missing.
func toQueue(name string) publish.Envelope { return publish.Envelope{Key: name, Mandatory: true} }

func send[M model.TaskMessage | model.InstructionMessage](ctx context.Context, pool *publish.Pool, to publish.Envelope, message M) error {
	body, err := model.EncodeJSON(message)
	if err != nil {
		return err
	}
	to.Publishing = amqp.Publishing{ContentType: jsonType, DeliveryMode: amqp.Persistent, Body: body}
	return pool.PublishTo(ctx, to)
}

func orEmptyObject(value json.RawMessage) json.RawMessage {
	if len(value) == 0 {
		return json.RawMessage("{}")
	}
	return value
}
