// Package events decides which of jmsg's own events are due, and who gets them. It does no I/O:
// a node passes it what all nodes share, and the store saves the result in one transaction.
package events

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/model"
)

const (
	// quietTime is the least time between two events about the same thing.
	quietTime = time.Minute
	// maxAtOnce bounds the events of one step. The others stay due.
	maxAtOnce = 100
)

// Facts are what one node knows.
type Facts struct {
	Config *model.Config
	Health []model.Health
	Now    time.Time
	// Console is the URL at which people reach the console.
	Console string
}

// state is what has been told, and what is yet to be. It holds only what is amiss, or was within the quiet time.
type state struct {
	Deaths  map[string]*tally   `json:"deaths,omitempty"`
	Outages map[int64]*outage   `json:"outages,omitempty"`
	BadRows map[string]*warning `json:"badRows,omitempty"`
}

type step struct {
	Facts
	state
	records []*model.Record
}

// Step returns the ledger's next state, and the events to record with it. If nothing has happened, the state is the same.
func Step(ledger store.Ledger, facts Facts) (next []byte, records []*model.Record) {
	s := step{Facts: facts, state: state{map[string]*tally{}, map[int64]*outage{}, map[string]*warning{}}}
	_ = json.Unmarshal(ledger.State, &s.state) // starting anew repeats some events, where giving up would end them all
	s.tellDeaths(ledger.Deaths)
	s.tellOutages()
	s.tellBadRows()
	if len(s.Deaths)+len(s.Outages)+len(s.BadRows) > 0 {
		next, _ = json.Marshal(s.state) // it holds nothing that JSON lacks
	}
	return next, s.records
}

func (s *step) subscribers(event string) []*model.Consumer {
	if route := s.Config.Route(event); route != nil {
		return route.Consumers
	}
	return nil
}

func (s *step) isQuiet(toldAt time.Time) bool { return s.Now.Sub(toldAt) < quietTime }

func (s *step) mayTell(toldAt time.Time) bool {
	return !s.isQuiet(toldAt) && len(s.records) < maxAtOnce
}

// raise records an event for the admins' subscribers, and for those of the team that it is about. word makes its Text from its other fields.
func (s *step) raise(name string, event model.Event, team string, word func(model.Event) string) {
	to := slices.DeleteFunc(slices.Clone(s.subscribers(name)), func(c *model.Consumer) bool {
		return c.Team != "" && c.Team != team || s.hasMistypedTeam(c)
	})
	if len(to) == 0 {
		return
	}
	event.At, event.Text = event.At.UTC().Truncate(time.Second), word(event)
	body, _ := model.EncodeJSON(event) // it holds nothing that JSON lacks
	m := &model.Message{ID: model.NewID(), Name: name, Body: body, ContentType: "application/json", SentAt: s.Now.UTC().Truncate(time.Microsecond)}
	record := &model.Record{Message: m}
	for _, consumer := range to {
		delivery := model.NewDelivery(m, consumer, s.Now)
		delivery.Reason = model.ReasonBusy
		record.Deliveries = append(record.Deliveries, delivery)
	}
	s.records = append(s.records, record)
}

// hasMistypedTeam tells a row whose team is unknown from one of the admins.
func (s *step) hasMistypedTeam(c *model.Consumer) bool {
	return c.Invalid && slices.ContainsFunc(s.Config.Problems, func(p model.Problem) bool {
		return p.Table == model.TableConsumers && p.ID == c.ID && p.Column == "Team"
	})
}
