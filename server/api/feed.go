package api

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/model"
)

func (a *API) feed(r *request) error {
	query, err := parseList(r.Request.URL.RawQuery, model.MaxPageSize, "name", "since", "recordedSince")
	if err != nil {
		return err
	}
	page := model.FeedPage{Now: a.Store.Now(), Names: []string{}, OnlyFailures: []string{}}
	asked := store.FeedQuery{Limit: query.limit, Cursor: query.cursor}
	if asked.SentSince, err = parseTime("since", query.Get("since")); err != nil {
		return err
	}
	if asked.RecordedSince, err = parseTime("recordedSince", query.Get("recordedSince")); err != nil {
		return err
	}
	asked.SentSince = cmp.Or(asked.SentSince, page.Now)
	pattern := cmp.Or(query.Get("name"), "*")
	if err := model.CheckName(pattern); err != nil {
		return err
	}
	scope := r.scope()
	for _, route := range a.Node.LastConfig(r.ctx()).Matching(pattern) {
		if !scope.Reads(route) {
			continue
		}
		if asked.NameKeys, page.Names = append(asked.NameKeys, route.NameKey), append(page.Names, route.Name); route.OnlyFailures {
			page.OnlyFailures = append(page.OnlyFailures, route.Name)
		}
	}
	if page.Page, err = a.Store.History.Feed(r.ctx(), asked); err != nil {
		return err
	}
	return reply(r, http.StatusOK, page)
}

// feedMessages leaves out a message that is out of scope as it does one that is gone.
func (a *API) feedMessages(r *request) error {
	ids, err := parseIDs(r.Request.URL.RawQuery)
	if err != nil {
		return err
	}
	config, scope := a.Node.LastConfig(r.ctx()), r.scope()
	page, err := a.Store.History.Whole(r.ctx(), ids, func(name string) bool { return scope.Reads(config.Route(name)) })
	if err != nil {
		return err
	}
	for i, m := range page.Items {
		if route := config.Route(m.Name); route != nil {
			page.Items[i].Name = route.Name // as a delivery spells it
		}
	}
	return reply(r, http.StatusOK, page)
}

func parseIDs(rawQuery string) (ids []model.ID, err error) {
	query, err := parseList(rawQuery, 1, "ids")
	if err != nil {
		return nil, err
	}
	for text := range strings.FieldsFuncSeq(query.Get("ids"), func(r rune) bool { return r == ',' }) {
		id, err := model.ParseID(text)
		if err != nil {
			return nil, err
		}
		if ids = append(ids, id); len(ids) > model.MaxFeedMessages {
			return nil, model.Invalidf("ids", "may list at most %d messages", model.MaxFeedMessages)
		}
	}
	return ids, nil
}
