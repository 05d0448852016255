package server

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jmsg-relay/jmsg/model"
	"github.com/jmsg-relay/jmsg/relay"
)

func TestDiagnosisNamesTheCause(t *testing.T) {
	now := time.Date(2030, 1, 1, 14, 30, 0, 0, time.UTC)
	for want, change := range map[string]func(*symptoms){
		"ok: nothing is waiting":                            func(*symptoms) {},
		"ok: keeping up; 2 waiting; next attempt in 10 min": func(s *symptoms) { s.Waiting, s.NextAt = 2, now.Add(10*time.Minute) },
		"failing: refusing connections since 14:02 UTC; 3,120 waiting; next probe in 12 s": func(s *symptoms) {
			s.Waiting, s.Health = 3120, model.Health{
				FailingSince: now.Add(-28 * time.Minute), Failure: model.ReasonNoConnection, Error: "connection refused",
				Waits: model.ReasonBreakerOpen, ResumesAt: now.Add(12 * time.Second),
			}
		},
		"failing: not answering in time since 30 Dec 14:30 UTC; 1 dead": func(s *symptoms) {
			s.Dead, s.Health = 1, model.Health{FailingSince: now.Add(-48 * time.Hour), Failure: model.ReasonTimeout}
		},
		"failing: giving answers that SuccessWhen rejects since 14:30 UTC": func(s *symptoms) {
			s.Health = model.Health{FailingSince: now, Failure: model.ReasonRejected, Error: "SuccessWhen is false"}
		},
		"failing: not taking messages of its batches (listed) since 14:30 UTC": func(s *symptoms) {
			s.Health = model.Health{FailingSince: now, Failure: model.ReasonRejected, Error: "listed"}
		},
		"behind: 90 s behind, with 4 of 4 requests open that take 1,200 ms each; 9 waiting": func(s *symptoms) {
			s.Waiting, s.NextAt, s.Health = 9, now.Add(-90*time.Second), model.Health{Running: 4, Slots: 4, AttemptMs: 1200}
		},
		"behind: at its rate limit of 0.5 a second": func(s *symptoms) { s.rateLimit, s.Health.Waits = 0.5, model.ReasonRateLimit },
		"paused: paused; 1 waiting":                 func(s *symptoms) { s.Paused, s.Waiting, s.NextAt = true, 1, now.Add(time.Hour) },
		"paused: the queue q is held, as its ParallelCount is 0; 7 more in its queue": func(s *symptoms) {
			s.queue.Held, s.queue.Depth = true, new(int64(7))
		},
		"ok: no failure is known, and its backlog is not counted yet": func(s *symptoms) { s.CountsUnknown = true },
		"blocked: no live node serves the queue q":                    func(s *symptoms) { s.queue.Nodes = nil },
		"blocked: the broker is away, so no new messages arrive":      func(s *symptoms) { s.brokerAway = true },
	} {
		s := symptoms{ConsumerStatus: model.ConsumerStatus{Queue: "q"}, now: now, queue: model.QueueStatus{Nodes: []string{"a"}}}
		change(&s)
		condition, diagnosis := diagnose(s, model.Count{NextAt: s.NextAt})
		assert.Equal(t, want, string(condition)+": "+diagnosis)
	}
}

func TestWhatWaitsInAHeldQueueDoesNotMakeAPatternsOtherQueueBehind(t *testing.T) {
	config := relay.NewConfig(model.Rows{
		Messages:  []model.MessageRow{{ID: 1, MessageName: "a", ExchangeName: "e", QueueName: "a"}, {ID: 2, MessageName: "b", ExchangeName: "e", QueueName: "b"}},
		Consumers: []model.ConsumerRow{{ID: 1, MessageName: "*", URL: "http://all/"}},
	})
	now, up := time.Now(), model.BackEndStatus{Up: true}
	status := model.Status{
		At: now, Database: up, Nodes: []model.NodeStatus{{Broker: up}},
		Queues: []model.QueueStatus{{Name: "a", Held: true, Nodes: []string{"n"}}, {Name: "b", Nodes: []string{"n"}}},
	}
	for overdue, want := range map[string]string{"a": "a paused", "b": "b behind"} {
		counts := model.Counts{At: now, ByRef: map[model.Ref]model.Count{model.ConsumerRef(1, overdue): {Waiting: 3, NextAt: now.Add(-time.Hour)}}}
		got := consumerStatuses(config, status, nil, counts)[0]
		assert.Equal(t, want, got.Queue+" "+string(got.Condition))
		assert.Contains(t, got.Diagnosis, "3 waiting")
	}
}
