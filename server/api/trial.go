package api

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"unicode/utf8"

	"github.com/jmsg-relay/jmsg/internal/caller"
	"github.com/jmsg-relay/jmsg/internal/draft"
	"github.com/jmsg-relay/jmsg/model"
	"github.com/jmsg-relay/jmsg/relay"
)

const (
	// standInURL lets expressions be tried before their consumer has an address.
	standInURL = "http://consumer.invalid/"
	// A consumer's latest message is looked for among the latest of all, and then under its first names.
	latestOfAll, namesSearched = 200, 20
)

// tryConsumer saves nothing, and sends nothing.
func (a *API) tryConsumer(r *request) error {
	body, err := r.body(model.MaxBatchBytes)
	if err != nil {
		return err
	}
	var asked model.TrialRequest
	if err := decodeJSON(body, &asked); err != nil {
		return err
	}
	config, err := a.Node.Config(r.ctx())
	if err != nil {
		return err
	}
	row, err := r.draftConsumer(config, asked.Consumer)
	if err != nil {
		return err
	}
	m, err := a.messageToTry(r, asked, config, row)
	if err != nil {
		return err
	}
	consumer := consumerOf(row, m.Name)
	if consumer == nil {
		return model.Invalidf("message", "has the name %q, which this consumer does not get", m.Name)
	}
	m.Name = consumer.Route.Name
	trial := try(consumer, m)
	if asked.Message == nil {
		trial.MessageID = m.ID
	}
	return reply(r, http.StatusOK, trial)
}

// draftConsumer checks an entry as saving it would, and returns what it would mean for each of its names.
func (r *request) draftConsumer(config *model.Config, given json.RawMessage) (_ []*model.Consumer, err error) {
	if given == nil {
		return nil, model.Invalidf("consumer", `is needed, such as {"id": 1} or {"messageName": "order.created", "filter": "body.total > 100"}`)
	}
	entry := model.ConsumerEntry{URL: standInURL}
	if err := decodeJSON(given, &entry); err != nil {
		return nil, err
	}
	id, d := entry.ID, r.newDraft(config.Rows)
	if old, found := draft.Consumers.Get(&d.Rows, id); found && r.scope().Has(draft.Consumers.TeamOf(old)) {
		entry = draft.Consumers.Entry(old)
		err = decodeJSON(given, &entry)
	} else if id != 0 {
		err = model.Errorf(model.CodeNotFound, "there is no consumer %d", id)
	}
	if err == nil {
		err = cmp.Or(draft.Consumers.Put(d, id, entry, draft.AllFields), d.Check(relay.NewConfig))
	}
	if err != nil {
		return nil, err
	}
	id, config = cmp.Or(id, d.Rows.Consumers[len(d.Rows.Consumers)-1].ID), relay.NewConfig(d.Rows)
	// Saving lets a problem through that the row had already, but what it would send cannot be told.
	if i := slices.IndexFunc(config.Problems, func(p model.Problem) bool { return p.Table == model.TableConsumers && p.ID == id }); i >= 0 {
		return nil, model.Errorf(model.CodeInvalid, "the row has a problem: %s", config.Problems[i].Detail)
	}
	row := slices.DeleteFunc(slices.Clone(config.Consumers), func(c *model.Consumer) bool { return c.ID != id || c.Route == nil })
	if len(row) == 0 {
		return nil, model.Invalidf("messageName", "gets no name yet: none matches, or other rows take them to this URL")
	}
	return row, nil
}

func consumerOf(row []*model.Consumer, name string) *model.Consumer {
	if i := slices.IndexFunc(row, func(c *model.Consumer) bool { return c.NameKey == model.NameKey(name) }); i >= 0 {
		return row[i]
	}
	return nil
}

// messageToTry goes by the tables as they are, so that a subscription which is only tried opens no history.
func (a *API) messageToTry(r *request, asked model.TrialRequest, config *model.Config, row []*model.Consumer) (m *model.Message, err error) {
	if asked.Message != nil {
		if !asked.MessageID.IsZero() {
			return nil, model.Invalidf("message", "and messageId cannot both be given")
		}
		asked.Message.Name = cmp.Or(model.Trim(asked.Message.Name), row[0].Route.Name)
		return a.messageOf(r, asked.Message, a.Store.Now())
	}
	if err := a.Node.Database(r.ctx()); err != nil {
		return nil, err
	}
	var info model.MessageInfo
	if asked.MessageID.IsZero() {
		info, err = a.latestMessage(r, config, row)
	} else {
		info, err = a.Store.History.MessageFor(r.ctx(), r.scope().Limit(), asked.MessageID, config)
	}
	if err != nil {
		return nil, err
	}
	body, err := a.Store.History.Body(r.ctx(), info.ID)
	if err == nil && body.Cut {
		return nil, model.Errorf(model.CodeConflict, "only the start of message %s is kept, so it cannot be tried; give a body", info.ID)
	}
	return &model.Message{
		ID: info.ID, Name: info.Name, SentAt: info.SentAt, OrderKey: info.OrderKey, Meta: info.Meta,
		ContentType: info.ContentType, ContentEncoding: info.ContentEncoding, Body: body.Bytes,
	}, err
}

func (a *API) latestMessage(r *request, config *model.Config, row []*model.Consumer) (model.MessageInfo, error) {
	queries := []model.MessageQuery{{Limit: latestOfAll}}
	for _, consumer := range row[:min(len(row), namesSearched)] {
		queries = append(queries, model.MessageQuery{Name: consumer.NameKey, Limit: 1})
	}
	for _, query := range queries {
		query.Teams = r.scope().Limit()
		page, err := a.Store.History.Messages(r.ctx(), query, config)
		if err != nil {
			return model.MessageInfo{}, err
		}
		if i := slices.IndexFunc(page.Items, func(m model.MessageInfo) bool { return consumerOf(row, m.Name) != nil }); i >= 0 {
			return page.Items[i], nil
		}
	}
	return model.MessageInfo{}, model.Invalidf("message", "is needed, since the history has no recent one for this consumer")
}

func try(consumer *model.Consumer, m *model.Message) model.Trial {
	trial := model.Trial{Name: m.Name}
	if consumer.Filter != nil {
		if wanted, err := consumer.Filter(m); err != nil {
			trial.Reason, trial.Error = model.ReasonFilterError, err.Error()
			return trial
		} else if !wanted {
			trial.Reason = model.ReasonFiltered
			return trial
		}
	}
	m, err := consumer.Transform.Apply(m)
	if err != nil {
		trial.Reason, trial.Error = model.ReasonTransformError, err.Error()
		return trial
	}
	trial.ContentType, trial.BodyBase64 = caller.Preview(consumer, m)
	if utf8.Valid(trial.BodyBase64) {
		trial.Body, trial.BodyBase64 = string(trial.BodyBase64), nil
	}
	return trial
}
