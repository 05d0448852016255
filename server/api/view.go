package api

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/jmsg-relay/jmsg/internal/access"
	"github.com/jmsg-relay/jmsg/model"
)

// view takes out of an answer what the caller may not see. A person can be a reader for one team and
// a viewer for another, so it decides for each thing by itself.
type view struct {
	config *model.Config
	// states is whose things the caller sees, and contents whose with their bodies, meta, tags, answers and whole URLs.
	states, contents access.Scope
}

// view goes by the tables as last read, at most a second ago.
func (r *request) view() view { return r.viewOf(r.api.Node.LastConfig(r.ctx())) }

func (r *request) viewOf(config *model.Config) view {
	return view{config: config, states: r.caller.As(model.RoleViewer), contents: r.caller.As(model.RoleReader)}
}

// teamOf returns the team that a name's deliveries to a consumer belong to. Those of a removed row are the admins'.
func (v view) teamOf(consumerID int64, name string) string {
	if consumer := v.config.Consumer(model.ConsumerRef(consumerID, name)); consumer != nil {
		return consumer.Team
	}
	if consumerID == 0 {
		return teamOfName(v.config, name)
	}
	return ""
}

func (v view) message(m *model.MessageInfo) {
	if v.contents.All {
		return
	}
	if !v.contents.Reads(v.config.Route(m.Name)) {
		m.Meta, m.Tags, m.Error = nil, nil, ""
	}
	for i := range m.Deliveries {
		v.delivery(&m.Deliveries[i])
	}
	// The message has the reason of a delivery that is in its state.
	if len(m.Deliveries) > 0 && !v.states.All {
		m.Reason = ""
		if i := slices.IndexFunc(m.Deliveries, func(d model.DeliveryInfo) bool { return d.State == m.State && !d.Withheld }); i >= 0 {
			m.Reason = m.Deliveries[i].Reason
		}
	}
	m.NotFor = slices.DeleteFunc(m.NotFor, func(o model.Omission) bool { return !v.states.Has(v.teamOf(o.ConsumerID, m.Name)) })
	for i, omission := range m.NotFor {
		m.NotFor[i].URL = v.url(v.teamOf(omission.ConsumerID, m.Name), omission.URL)
	}
}

func (v view) delivery(d *model.DeliveryInfo) {
	switch team := v.teamOf(d.ConsumerID, d.Name); {
	case v.contents.Has(team):
	case v.states.Has(team):
		d.URL = withoutPath(d.URL)
		for i := range d.Attempts {
			d.Attempts[i] = withoutAnswer(d.Attempts[i])
		}
	default:
		*d = model.DeliveryInfo{
			MessageID: d.MessageID, Name: d.Name, SentAt: d.SentAt, ConsumerID: d.ConsumerID, State: d.State, Attempts: []model.Attempt{}, Withheld: true,
		}
	}
}

func (v view) deadGroup(g *model.DeadGroup) {
	if v.contents.Has(v.teamOf(g.ConsumerID, g.Name)) {
		return
	}
	if g.URL = withoutPath(g.URL); g.Example != nil {
		g.Example = new(withoutAnswer(*g.Example))
	}
}

func (v view) heldKey(key *model.HeldKey) {
	key.URL = v.url(v.teamOf(key.ConsumerID, key.Name), key.URL)
}

// auditEntry leaves out the detail, which can quote any cell.
func (v view) auditEntry(e *model.AuditEntry) {
	if !v.contents.Has(e.Team) {
		e.Target, e.Detail = wordWithPath.ReplaceAllStringFunc(e.Target, withoutPath), ""
	}
}

// maySubscribe reports whether a name admits one of the caller's teams.
func (v view) maySubscribe(row model.MessageRow) bool {
	route := v.config.Route(row.MessageName)
	return route != nil && route.ID == row.ID && slices.ContainsFunc(v.states.Teams, route.Admits)
}

func veilConsumer(entry *model.ConsumerEntry) {
	entry.URL, entry.OAuth.Value.TokenURL = withoutPath(entry.URL), withoutPath(entry.OAuth.Value.TokenURL)
	// A value with a reference to a secret is otherwise shown, and the text beside that may be a key.
	for name := range entry.Headers.Value {
		entry.Headers.Value[name] = model.Masked
	}
	if entry.Secret = (model.Guarded[string]{}); entry.OAuth.Value.ClientSecret != "" {
		entry.OAuth.Value.ClientSecret = model.Masked
	}
}

// url returns a team's URL as the caller may see it.
func (v view) url(team, url string) string {
	if v.contents.Has(team) {
		return url
	}
	return withoutPath(url)
}

var (
	urlParts     = regexp.MustCompile(`(?s)^(\w+://)(?:[^/?#]*@)?([^/?#]*)/?(.*)$`)
	wordWithPath = regexp.MustCompile(`\S*[/?](\S*[^\s,])?`)
)

// withoutPath keeps a URL's scheme and host, and marks that there was more.
func withoutPath(url string) string {
	switch parts := urlParts.FindStringSubmatch(url); {
	case url == "":
		return ""
	case parts == nil:
		return model.Masked
	case parts[3] == "":
		return parts[1] + parts[2]
	default:
		return parts[1] + parts[2] + "/" + model.Masked
	}
}

// withoutAnswer also replaces the error, which can quote the answer, the body or a URL.
func withoutAnswer(attempt model.Attempt) model.Attempt {
	if attempt.Response = ""; attempt.Error != "" {
		if attempt.Error = "failed"; attempt.Status != 0 {
			attempt.Error = fmt.Sprint("failed with the status ", attempt.Status)
		}
	}
	return attempt
}

// narrowEach has the view narrow each item of a list.
func narrowEach[T any](items []T, narrow func(*T)) {
	for i := range items {
		narrow(&items[i])
	}
}
