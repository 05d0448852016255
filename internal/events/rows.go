package events

import (
	"fmt"
	"hash/crc32"
	"maps"
	"strings"
	"time"

	"github.com/jmsg-relay/jmsg/internal/draft"
	"github.com/jmsg-relay/jmsg/model"
)

// warning is the last event about an invalid row.
type warning struct {
	ToldAt time.Time `json:"toldAt"`
	// Problems is a checksum of what it said.
	Problems uint32 `json:"problems"`
}

// tellBadRows tells of a row once, and again when its problems change. It forgets a mended row only
// after the quiet time, so nodes that see a change one after the other do not tell of it twice.
func (s *step) tellBadRows() {
	if len(s.subscribers(model.EventConfigInvalid)) == 0 {
		clear(s.BadRows)
		return
	}
	var firsts []model.Problem
	details := map[string][]string{}
	for _, p := range s.Config.Problems {
		if details[rowKey(p)] == nil {
			firsts = append(firsts, p)
		}
		details[rowKey(p)] = append(details[rowKey(p)], p.Detail)
	}
	maps.DeleteFunc(s.BadRows, func(key string, w *warning) bool { return details[key] == nil && !s.isQuiet(w.ToldAt) })
	for _, p := range firsts {
		text := strings.Join(details[rowKey(p)], "; ")
		var last warning
		if known := s.BadRows[rowKey(p)]; known != nil {
			last = *known
		}
		if sum := crc32.ChecksumIEEE([]byte(text)); sum != last.Problems && s.mayTell(last.ToldAt) {
			s.tellBadRow(p, text)
			s.BadRows[rowKey(p)] = &warning{ToldAt: s.Now, Problems: sum}
		}
	}
}

func rowKey(p model.Problem) string { return fmt.Sprint(p.Table, " ", p.ID) }

func (s *step) tellBadRow(p model.Problem, details string) {
	event := model.Event{Reason: model.ReasonBadConfig, Table: p.Table, RowID: p.ID, At: s.Now}
	var team, page string
	switch rows := &s.Config.Rows; p.Table {
	case model.TableMessages:
		row, _ := draft.Messages.Get(rows, p.ID)
		event.Name, team, page = row.MessageName, row.Team, "messages"
	case model.TableConsumers:
		row, _ := draft.Consumers.Get(rows, p.ID)
		event.Name, event.ConsumerID, team, page = row.MessageName, p.ID, row.Team, consumerPage(p.ID)
		if c := s.consumerByID(p.ID); c != nil {
			// There is no telling which part of a broken URL is secret.
			if event.Label = c.Label; c.URL != nil {
				event.URL = withoutKeys(c.ShownURL)
			}
		}
	case model.TableSchedules:
		row, _ := draft.Schedules.Get(rows, p.ID)
		event.Name, team, page = row.MessageName, row.Team, "schedules"
	default:
		page = "queues"
	}
	event.Name, event.Link = model.Clip(model.Trim(event.Name), model.MaxNameBytes), s.link(page)
	s.raise(model.EventConfigInvalid, event, model.NameKey(team), func(model.Event) string {
		return fmt.Sprintf("Row %d of %s is invalid: %s", p.ID, p.Table, details)
	})
}
