package events

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/model"
	"github.com/jmsg-relay/jmsg/relay"
)

// site has a fake clock, and the ledger that its nodes share.
type site struct {
	t      *testing.T
	rows   model.Rows
	ledger store.Ledger
	now    time.Time
}

// The rows of newSite.
const billing, archive, alerts = 1, 2, 3

func newSite(t *testing.T) *site {
	t.Parallel()
	return &site{t: t, now: time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC), rows: model.Rows{
		Messages: []model.MessageRow{
			{ID: 1, MessageName: "Order.Created", ExchangeName: "shop", Team: "shop"}, {ID: 2, MessageName: "order.paid", ExchangeName: "shop"},
		},
		Consumers: []model.ConsumerRow{
			{ID: billing, MessageName: "order.created", URL: "http://me:secret@billing/orders?key=secret", Team: "billing"},
			{ID: archive, MessageName: "order.*", URL: "http://archive/"},
			{ID: alerts, MessageName: "jmsg.*", URL: "http://alerts/"},
		},
	}}
}

func (s *site) die(consumer int64, name string, reason model.Reason, count int64) model.ID {
	death := store.Death{ConsumerID: consumer, NameKey: name, Reason: reason, Count: count, Example: model.NewID(), At: s.now}
	if c := relay.NewConfig(s.rows).Consumer(model.ConsumerRef(consumer, name)); c != nil {
		death.Ref, death.URL = c.Ref, c.ShownURL
	}
	s.ledger.Deaths = append(s.ledger.Deaths, death)
	return death.Example
}

// after lets time pass, and returns the events of a node's step by their subscribers.
func (s *site) after(seconds int, health ...model.Health) map[int64][]model.Event {
	s.now = s.now.Add(time.Duration(seconds) * time.Second)
	state, records := Step(s.ledger, Facts{Config: relay.NewConfig(s.rows), Health: health, Now: s.now, Console: "https://jmsg.example/"})
	s.ledger = store.Ledger{State: state}
	events := map[int64][]model.Event{}
	for _, record := range records {
		var event model.Event
		require.NoError(s.t, json.Unmarshal(record.Message.Body, &event))
		for _, d := range record.Deliveries {
			events[d.ConsumerID] = append(events[d.ConsumerID], event)
		}
	}
	return events
}

func texts(events []model.Event) (all []string) {
	for _, event := range events {
		all = append(all, event.Text)
	}
	return all
}

func TestAFloodIsOneEventAMinuteForEachConsumerAndReason(t *testing.T) {
	s := newSite(t)
	began, example := s.now, s.die(billing, "order.created", model.ReasonBadStatus, 1000)
	assert.Empty(t, s.after(1))
	s.die(billing, "order.created", model.ReasonBadStatus, 200)
	assert.Equal(t, []model.Event{{
		Text: "1,200 deliveries of Order.Created to consumer 1 (http://billing/orders) died: bad_status",
		Name: "Order.Created", ConsumerID: billing, URL: "http://billing/orders", Reason: model.ReasonBadStatus, Count: 1200, ExampleID: example,
		At: began, Link: "https://jmsg.example/#/consumers/1?reason=bad_status&state=dead",
	}}, s.after(2)[alerts])

	s.die(billing, "order.created", model.ReasonBadStatus, 3800)
	s.die(billing, "order.created", model.ReasonTimeout, 1)
	s.die(archive, "order.created", model.ReasonTimeout, 1)
	s.die(archive, "order.paid", model.ReasonTimeout, 1)
	s.die(0, "typo", model.ReasonUnknownMessage, 1)
	s.die(0, "tyop", model.ReasonUnknownMessage, 1)
	assert.Equal(t, []string{
		"1 delivery of Order.Created to consumer 1 (http://billing/orders) died: timeout",
		"2 deliveries of order.* to consumer 2 (http://archive/) died: timeout",
		"2 deliveries of * died: unknown_message",
	}, texts(s.after(3)[alerts]))
	assert.Empty(t, s.after(56))
	assert.EqualValues(t, 3800, s.after(1)[alerts][0].Count)
	assert.Empty(t, s.after(60))
	assert.Empty(t, s.ledger.State, "nothing is kept once all is told")
}

func TestTheLatestAttemptOfAnyNodeSaysWhetherAConsumerIsDown(t *testing.T) {
	s := newSite(t)
	open := func(id int64) model.Health {
		return model.Health{ConsumerID: id, Waits: model.ReasonBreakerOpen, AttemptedAt: s.now, FailingSince: s.now, Failure: model.ReasonTimeout}
	}
	well := func() model.Health { return model.Health{ConsumerID: billing, AttemptedAt: s.now} }
	down := []string{"Deliveries of Order.Created wait, as consumer 1 (http://billing/orders) is down: timeout"}
	up := []string{"Deliveries of Order.Created go on, as consumer 1 (http://billing/orders) is up again"}
	idle := well()
	assert.Empty(t, s.after(1, idle, open(alerts)), "a subscriber's own failure raises nothing")
	stuck := open(billing)
	assert.Equal(t, down, texts(s.after(1, stuck)[alerts]))
	assert.Empty(t, s.after(1, open(billing)), "another node finds the same")
	assert.Empty(t, s.after(1, idle), "another has not tried since")
	assert.Empty(t, s.after(1, model.Health{ConsumerID: billing}), "another has just started")
	assert.Equal(t, up, texts(s.after(1, well())[alerts]))
	assert.Empty(t, s.after(1, stuck), "the first has nothing to probe with")

	assert.Empty(t, s.after(1, open(billing)), "it flaps")
	assert.Equal(t, down, texts(s.after(60)[alerts]))
	assert.Equal(t, up, texts(s.after(1, well())[alerts]))
	assert.Empty(t, s.after(60, stuck))
	assert.Empty(t, s.after(1, stuck))
	assert.Empty(t, s.ledger.State)
}

func TestABadRowIsToldOnceAndAgainWhenItsProblemChanges(t *testing.T) {
	s := newSite(t)
	s.rows.Consumers[0].TimeOut = new(int64(-1))
	assert.Equal(t, []model.Event{{
		Text: "Row 1 of MessageConsumersConfig is invalid: TimeOut is -1; it must be from 0 to 86400, or empty",
		Name: "order.created", ConsumerID: billing, URL: "http://billing/orders", Reason: model.ReasonBadConfig,
		Table: model.TableConsumers, RowID: 1, At: s.now, Link: "https://jmsg.example/#/consumers/1",
	}}, s.after(0)[alerts])
	s.rows.Consumers[0].TimeOut = nil
	assert.Empty(t, s.after(1), "a node that is behind")
	s.rows.Consumers[0].TimeOut = new(int64(-1))
	assert.Empty(t, s.after(3600))
	s.rows.Consumers[0].TimeOut = new(int64(-2))
	assert.Len(t, s.after(1)[alerts], 1)

	for id := range int64(150) {
		s.rows.Queues = append(s.rows.Queues, model.QueueRow{ID: id + 1})
	}
	assert.Len(t, s.after(1)[alerts], maxAtOnce)
	assert.Len(t, s.after(1)[alerts], 150-maxAtOnce)
}

func TestATeamHearsOnlyOfItsOwnNamesAndConsumers(t *testing.T) {
	s := newSite(t)
	const shopAlerts, billingAlerts = 4, 5
	s.rows.Consumers[0].Label = "invoices"
	for i, team := range []string{"shop", "billing", "other", "not a team"} {
		s.rows.Consumers = append(s.rows.Consumers, model.ConsumerRow{ID: int64(4 + i), MessageName: "jmsg.*", URL: fmt.Sprint("http://alerts/", i), Team: team})
	}
	// A row for an event makes no team its owner.
	s.rows.Messages = append(s.rows.Messages, model.MessageRow{ID: 3, MessageName: model.EventConsumerUp, ExchangeName: "shop", Team: "nobody"})
	s.rows.Schedules = []model.ScheduleRow{{ID: 1, ScheduleName: "theft", MessageName: "order.created", Cron: "@daily", Team: "billing"}}
	s.die(billing, "order.created", model.ReasonTimeout, 1)
	s.die(archive, "order.paid", model.ReasonTimeout, 1)
	s.die(0, "order.created", model.ReasonUnreadable, 1)
	s.ledger.Deaths = append(s.ledger.Deaths, store.Death{
		Ref: model.ConsumerRef(99, "order.created"), ConsumerID: 99, NameKey: "order.created", Reason: model.ReasonConsumerRemoved, Count: 1, At: s.now,
	})
	events := s.after(3, model.Health{ConsumerID: billing, Waits: model.ReasonBreakerOpen, AttemptedAt: s.now, Failure: model.ReasonTimeout})
	assert.Len(t, events, 3)
	assert.Len(t, events[alerts], 8)
	assert.Equal(t, []string{"1 delivery of Order.Created died: unreadable"}, texts(events[shopAlerts]), "nothing of the others' consumers of its name")
	assert.Equal(t, "invoices", events[billingAlerts][0].Label)
	assert.Equal(t, []string{
		"1 delivery of Order.Created to invoices (http://billing/orders) died: timeout",
		"Deliveries of Order.Created wait, as invoices (http://billing/orders) is down: timeout",
		`Row 1 of MessageSchedule is invalid: MessageName "order.created" does not belong to the team billing`,
	}, texts(events[billingAlerts]))
}

func TestAnEventsURLHasNoKeys(t *testing.T) {
	t.Parallel()
	for url, want := range map[string]string{
		"https://token@billing:8443/api/v2/order-confirmations?key=1#2":     "https://billing:8443/api/v2/order-confirmations",
		"https://chat.example/services/T01/B02/Zq8vLm2XaPw4Rt6YbNc0Hd3K":    "https://chat.example/services/T01/B02/xxxxx",
		"https://chat.example/hooks/qwmzkfhrtybxcnvjdlspaoeiug/a@b":         "https://chat.example/hooks/xxxxx/a@b",
		"https://pager.example/0198c0de-7a51-7c3e-9d42-5b6f1e8a2c47/events": "https://pager.example/xxxxx/events",
		"": "",
	} {
		assert.Equal(t, want, withoutKeys(url))
	}
}
