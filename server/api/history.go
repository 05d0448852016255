package api

import (
	"mime"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

func (a *API) listMessages(r *request) error {
	query, err := parseList(r.Request.URL.RawQuery, model.DefaultPageSize, "name", "key", "tag", "orderKey", "state", "has", "since", "until")
	if err != nil {
		return err
	}
	if err := r.maySearch(query); err != nil {
		return err
	}
	asked := model.MessageQuery{
		Name: query.Get("name"), Key: query.Get("key"), State: model.State(query.Get("state")), Has: model.State(query.Get("has")),
		Tag: model.Tag(query.Get("tag")), OrderKey: query.Get("orderKey"), Teams: r.scope().Limit(), Limit: query.limit, Cursor: query.cursor,
	}
	if asked.Since, asked.Until, err = query.span(); err != nil {
		return err
	}
	return lookUp(r, func(v view) (model.Page[model.MessageInfo], error) {
		page, err := a.Store.History.Messages(r.ctx(), asked, v.config)
		narrowEach(page.Items, v.message)
		return page, err
	})
}

func (a *API) listDeliveries(r *request) error {
	query, err := parseList(r.Request.URL.RawQuery, model.DefaultPageSize, "name", "consumer", "tag", "orderKey", "state", "reason", "since", "until")
	if err != nil {
		return err
	}
	if err := r.maySearch(query); err != nil {
		return err
	}
	asked := model.DeliveryQuery{Limit: query.limit, Cursor: query.cursor, Selection: model.Selection{
		Name: query.Get("name"), Consumer: model.ConsumerChoice(query.Get("consumer")),
		State: model.State(query.Get("state")), Reason: model.Reason(query.Get("reason")),
		Tag: model.Tag(query.Get("tag")), OrderKey: query.Get("orderKey"), Teams: r.scope().Limit(),
	}}
	if asked.Since, asked.Until, err = query.span(); err != nil {
		return err
	}
	return lookUp(r, func(v view) (model.Page[model.DeliveryInfo], error) {
		page, err := a.Store.History.Deliveries(r.ctx(), asked, v.config)
		narrowEach(page.Items, v.delivery)
		return page, err
	})
}

// maySearch keeps a search by a tag or a URL to what the caller reads in full, since finding something gives those away.
func (r *request) maySearch(query listQuery) error {
	if query.Get("tag") != "" && !r.actAs(model.RoleReader) {
		return model.Errorf(model.CodeForbidden, "a search by tag needs the role reader")
	}
	if strings.Contains(query.Get("consumer"), "://") && !r.actAs(model.RoleReader) {
		return model.Errorf(model.CodeForbidden, "a search by URL needs the role reader; give the consumer's ID")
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
	return lookUp(r, func(v view) (model.DeadGroups, error) {
		groups, err := a.Store.Counts.DeadGroupsOf(r.ctx(), r.scope().Limit(), v.config)
		narrowEach(groups.Items, v.deadGroup)
		return groups, err
	})
}

func (a *API) listHeldKeys(r *request) error {
	query, err := parseList(r.Request.URL.RawQuery, model.DefaultPageSize, "consumer")
	if err != nil {
		return err
	}
	if err := r.maySearch(query); err != nil {
		return err
	}
	asked := model.HeldKeyQuery{Consumer: model.ConsumerChoice(query.Get("consumer")), Teams: r.scope().Limit(), Limit: query.limit, Cursor: query.cursor}
	return lookUp(r, func(v view) (model.Page[model.HeldKey], error) {
		page, err := a.Store.Holds.List(r.ctx(), asked, v.config)
		narrowEach(page.Items, v.heldKey)
		return page, err
	})
}

func (a *API) showMessage(r *request) error {
	id, err := model.ParseID(r.param("id"))
	if err != nil {
		return err
	}
	return lookUp(r, func(v view) (model.MessageInfo, error) {
		info, err := a.Store.History.MessageFor(r.ctx(), r.scope().Limit(), id, v.config)
		v.message(&info)
		return info, err
	})
}

// lookUp answers with what the history says.
func lookUp[T any](r *request, find func(view) (T, error)) error {
	found, err := find(r.view())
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
	if scope := r.scope(); !scope.All {
		if _, err := a.Store.History.MessageFor(r.ctx(), scope.Limit(), id, a.Node.LastConfig(r.ctx())); err != nil {
			return err
		}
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
