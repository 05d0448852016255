package events

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/model"
)

// gatherTime is how long the first death waits for those that come with it.
const gatherTime = 3 * time.Second

// tally counts the deaths of one consumer and reason that are not told yet.
type tally struct {
	ToldAt time.Time `json:"toldAt,omitzero"`
	Count  int64     `json:"count,omitempty"`
	// The others describe the first of them. Mixed says that the rest have other names too.
	Since      time.Time    `json:"since,omitzero"`
	Ref        model.Ref    `json:"ref,omitempty"`
	ConsumerID int64        `json:"consumerId,omitempty"`
	NameKey    string       `json:"name,omitempty"`
	Mixed      bool         `json:"mixed,omitempty"`
	URL        string       `json:"url,omitempty"`
	Reason     model.Reason `json:"reason,omitempty"`
	Example    model.ID     `json:"example,omitzero"`
}

func (s *step) tellDeaths(deaths []store.Death) {
	if len(s.subscribers(model.EventDeliveryDead)) == 0 {
		clear(s.Deaths)
		return
	}
	for _, death := range deaths {
		s.count(death)
	}
	for _, key := range slices.Sorted(maps.Keys(s.Deaths)) {
		switch t := s.Deaths[key]; {
		case t.Count > 0 && s.Now.Sub(t.Since) >= gatherTime && s.mayTell(t.ToldAt):
			s.tellTally(t)
			*t = tally{ToldAt: s.Now}
		case t.Count <= 0 && !s.isQuiet(t.ToldAt):
			delete(s.Deaths, key)
		}
	}
}

func (s *step) count(d store.Death) {
	key := s.subjectOf(d) + " " + string(d.Reason)
	t := cmp.Or(s.Deaths[key], &tally{})
	if t.Count == 0 {
		*t = tally{
			ToldAt: t.ToldAt, Since: d.At, Ref: d.Ref, ConsumerID: d.ConsumerID, NameKey: d.NameKey,
			URL: withoutKeys(d.URL), Reason: d.Reason, Example: d.Example,
		}
	}
	t.Count, t.Mixed, s.Deaths[key] = t.Count+d.Count, t.Mixed || t.NameKey != d.NameKey, t
}

// subjectOf says what a death is counted for. Names that are not configured count as one, as there is no end to them.
func (s *step) subjectOf(d store.Death) string {
	switch {
	case d.ConsumerID != 0:
		return fmt.Sprint("consumer ", d.ConsumerID)
	case d.Ref.IsCallback():
		return fmt.Sprint("callback ", d.Ref)
	case s.Config.Route(d.NameKey) != nil:
		return "name " + d.NameKey
	}
	return "other names"
}

func (s *step) tellTally(t *tally) {
	event := model.Event{Name: t.NameKey, ConsumerID: t.ConsumerID, URL: t.URL, Reason: t.Reason, Count: t.Count, ExampleID: t.Example, At: t.Since}
	var team string
	if route := s.Config.Route(t.NameKey); t.Mixed {
		event.Name = "*"
	} else if route != nil {
		if event.Name = route.Name; t.Ref == 0 {
			team = route.Team // what had no consumer is its name's
		}
	}
	event.Link = s.link("dead")
	if consumer := s.Config.Consumer(t.Ref); consumer != nil {
		team, event.Label = consumer.Team, consumer.Label
		event.Link = s.link(consumerPage(consumer.ID), "state", "dead", "reason", string(t.Reason))
		if t.Mixed {
			event.Name = cmp.Or(consumer.Pattern, event.Name)
		}
	}
	s.raise(model.EventDeliveryDead, event, team, wordDeaths)
}
