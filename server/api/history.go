package api

import (
	"mime"
	"net/http"
	"strconv"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

func (a *API) listMessages(r *request) error {
	query, err := parseList(r.Request.URL.RawQuery, model.DefaultPageSize, "name", "key", "tag", "orderKey", "state", "has", "since", "until")
	if err != nil {
		return err
	}
	if err := r.maySearchTags(query); err != nil {
		return err
	}
	asked := model.MessageQuery{
		Name: query.Get("name"), Key: query.Get("key"), State: model.State(query.Get("state")), Has: model.State(query.Get("has")),
		Tag: model.Tag(query.Get("tag")), OrderKey: query.Get("orderKey"), Limit: query.limit, Cursor: query.cursor,
	}
	if asked.Since, asked.Until, err = query.span(); err != nil {
		return err
	}
	return lookUp(r, func(config *model.Config) (model.Page[model.MessageInfo], error) {
		return a.Store.History.Messages(r.ctx(), asked, config)
	})
}

func (a *API) listDeliveries(r *request) error {
	query, err := parseList(r.Request.URL.RawQuery, model.DefaultPageSize, "name", "consumer", "tag", "orderKey", "state", "reason", "since", "until")
	if err != nil {
		return err
	}
	if err := r.maySearchTags(query); err != nil {
		return err
	}
	asked := model.DeliveryQuery{Limit: query.limit, Cursor: query.cursor, Selection: model.Selection{
		Name: query.Get("name"), Consumer: model.ConsumerChoice(query.Get("consumer")),
		State: model.State(query.Get("state")), Reason: model.Reason(query.Get("reason")),
		Tag: model.Tag(query.Get("tag")), OrderKey: query.Get("orderKey"),
	}}
	if asked.Since, asked.Until, err = query.span(); err != nil {
		return err
	}
	return lookUp(r, func(config *model.Config) (model.Page[model.DeliveryInfo], error) {
		return a.Store.History.Deliveries(r.ctx(), asked, config)
	})
}

// maySearchTags keeps a search by tag to what the caller reads in full, since finding a message gives its tag away.
func (r *request) maySearchTags(query listQuery) error {
	if query.Get("tag") != "" && !r.actAs(model.RoleReader) {
		return model.Errorf(model.CodeForbidden, "a search by tag needs the role reader")
	}
	return nil
}

func (q listQuery) span() (since, until time.Time, err error) {
	if since, err = parseTime("since", q.Get("since")); err == nil {
		until, err = parseTime("until", q.Get("until"))
	}
	return since, until, err
}

func (a *API) listDead(r *request) error {
	return lookUp(r, func(config *model.Config) (model.DeadGroups, error) {
		return a.Store.Counts.DeadGroups(r.ctx(), config)
	})
}

func (a *API) listHeldKeys(r *request) error {
	query, err := parseList(r.Request.URL.RawQuery, model.DefaultPageSize, "consumer")
	if err != nil {
		return err
	}
	asked := model.HeldKeyQuery{Consumer: model.ConsumerChoice(query.Get("consumer")), Limit: query.limit, Cursor: query.cursor}
	return lookUp(r, func(config *model.Config) (model.Page[model.HeldKey], error) {
		return a.Store.Holds.List(r.ctx(), asked, config)
	})
}

func (a *API) showMessage(r *request) error {
	id, err := model.ParseID(r.param("id"))
	if err != nil {
		return err
	}
	return lookUp(r, func(config *model.Config) (model.MessageInfo, error) {
		return a.Store.History.Message(r.ctx(), id, config)
	})
}

// lookUp answers with what the history says. The configuration only words that, so the last one read will do.
func lookUp[T any](r *request, find func(*model.Config) (T, error)) error {
	found, err := find(r.api.Node.LastConfig(r.ctx()))
	if err != nil {
		return err
	}
	return reply(r, http.StatusOK, found)
}

// downloadBody never lets a browser show the sender's bytes as a page or run them as a script. The message has their type.
func (a *API) downloadBody(r *request) error {
	id, err := model.ParseID(r.param("id"))
	if err != nil {
		return err
	}
	body, err := a.Store.History.Body(r.ctx(), id)
	if err != nil {
		return err
	}
	r.Header("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": id.String()}))
	r.Header("Content-Length", strconv.Itoa(len(body.Bytes)))
	if body.Cut {
		r.Header("Jmsg-Cut", "true")
	}
	r.Data(http.StatusOK, "application/octet-stream", body.Bytes)
	return nil
}
