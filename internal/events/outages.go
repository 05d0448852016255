package events

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// outage follows a consumer that is down, or lately was.
//
// Each node has its own breaker, which stays open while it has nothing to send and is closed after a restart.
// So the latest attempt of any node decides: one that left a breaker open, or one that ended the failures.
type outage struct {
	Down   bool         `json:"down,omitempty"`
	Since  time.Time    `json:"since"`
	Reason model.Reason `json:"reason,omitempty"`
	// ToldDown is what the last event said.
	ToldDown   bool      `json:"toldDown,omitempty"`
	ToldDownAt time.Time `json:"toldDownAt,omitzero"`
	ToldUpAt   time.Time `json:"toldUpAt,omitzero"`
}

func (s *step) tellOutages() {
	if len(s.subscribers(model.EventConsumerDown))+len(s.subscribers(model.EventConsumerUp)) == 0 {
		clear(s.Outages)
		return
	}
	for _, health := range s.Health {
		s.observe(health)
	}
	for _, id := range slices.Sorted(maps.Keys(s.Outages)) {
		switch o, consumer := s.Outages[id], s.consumerByID(id); {
		case consumer == nil || consumer.Route != nil && consumer.Route.Event:
			delete(s.Outages, id)
		case o.Down && !o.ToldDown && s.mayTell(o.ToldDownAt):
			s.tellOutage(model.EventConsumerDown, o, consumer, wordDown)
			o.ToldDown, o.ToldDownAt = true, s.Now
		case !o.Down && o.ToldDown && s.mayTell(o.ToldUpAt):
			s.tellOutage(model.EventConsumerUp, o, consumer, wordUp)
			o.ToldDown, o.ToldUpAt = false, s.Now
		case !o.Down && !o.ToldDown && !s.isQuiet(o.Since) && !s.isQuiet(o.ToldUpAt):
			delete(s.Outages, id)
		}
	}
}

func (s *step) observe(health model.Health) {
	o, at := s.Outages[health.ConsumerID], health.AttemptedAt
	switch {
	case health.Waits != model.ReasonBreakerOpen:
		if o != nil && o.Down && health.FailingSince.IsZero() && at.After(o.Since) {
			o.Down, o.Since, o.Reason = false, at, ""
		}
	// An attempt from before the quiet time may be of an outage that has ended and is forgotten.
	case o == nil && s.isQuiet(at):
		s.Outages[health.ConsumerID] = &outage{Down: true, Since: at, Reason: health.Failure}
	case o != nil && !o.Down && at.After(o.Since):
		o.Down, o.Since, o.Reason = true, at, health.Failure
	}
}

// consumerByID returns one of a row's consumers, or nil.
func (s *step) consumerByID(id int64) *model.Consumer {
	if i, found := slices.BinarySearchFunc(s.Config.Consumers, id, func(c *model.Consumer, id int64) int { return cmp.Compare(c.ID, id) }); found {
		return s.Config.Consumers[i]
	}
	return nil
}

func (s *step) tellOutage(name string, o *outage, c *model.Consumer, word func(model.Event) string) {
	event := model.Event{
		Name: cmp.Or(c.Pattern, c.NameKey), ConsumerID: c.ID, Label: c.Label, URL: withoutKeys(c.ShownURL),
		Reason: o.Reason, At: o.Since, Link: s.link(consumerPage(c.ID)),
	}
	if c.Pattern == "" && c.Route != nil {
		event.Name = c.Route.Name
	}
	s.raise(name, event, c.Team, word)
}
