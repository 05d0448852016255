package api

import (
	"net/http"
	"slices"

	"github.com/jmsg-relay/jmsg/model"
)

func (a *API) status(r *request) error {
	status := a.Node.Status(r.ctx())
	v := r.view()
	// A status lists the first held keys of all teams, among which the caller's may not be.
	if !v.states.All && slices.ContainsFunc(status.Consumers, func(c model.ConsumerStatus) bool { return c.HeldKeys > 0 && v.states.Has(c.Team) }) {
		if own, err := a.Store.Holds.List(r.ctx(), model.HeldKeyQuery{Teams: v.states.Limit(), Limit: model.MaxHeldKeysInStatus}, v.config); err == nil {
			status.HeldKeys = own.Items
		}
	}
	v.status(&status)
	return reply(r, http.StatusOK, status)
}

func (a *API) metrics(r *request) error {
	handler := a.Metrics
	if !r.scope().All {
		if a.NarrowedMetrics == nil {
			return model.Errorf(model.CodeForbidden, "this node shows its metrics only to a token without a team")
		}
		handler = a.NarrowedMetrics(r.view().seriesFilter())
	}
	handler.ServeHTTP(r.Writer, r.Request)
	return nil
}

func (a *API) rates(r *request) (err error) {
	var rates model.Rates
	if scope := r.scope(); scope.All {
		rates, err = a.Store.Rates.LastHour(r.ctx())
	} else {
		rates, err = a.Store.Rates.LastHourOf(r.ctx(), scope.Teams)
	}
	if err != nil {
		return err
	}
	return reply(r, http.StatusOK, rates)
}
