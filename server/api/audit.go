package api

import (
	"context"
	"net/http"

	"github.com/jmsg-relay/jmsg/model"
)

// audit notes what the caller has done. No team's token reads the entry.
func (r *request) audit(action, target, detail string) { r.auditFor("", action, target, detail) }

// auditFor notes what the caller has done to something of a team's.
func (r *request) auditFor(team, action, target, detail string) {
	r.auditAll([]model.AuditEntry{{Action: action, Target: target, Detail: detail, Team: team}})
}

// auditAll goes on if the caller hangs up. The deed is done, so a failure only moves the entries to the node's log.
func (r *request) auditAll(entries []model.AuditEntry) {
	hideKeys(entries)
	for i := range entries {
		entries[i].Actor, entries[i].From, entries[i].Node = r.caller.Name, r.RemoteIP(), r.api.Settings.Node
	}
	if err := r.api.Store.Audit.Append(context.WithoutCancel(r.ctx()), entries); err != nil {
		for _, e := range entries {
			r.api.Logger.Error("the audit log lacks this entry", "actor", e.Actor, "from", e.From,
				"action", e.Action, "target", e.Target, "detail", e.Detail, "error", err)
		}
	}
}

func (a *API) listAudit(r *request) error {
	query, err := parseList(r.Request.URL.RawQuery, model.DefaultPageSize)
	if err != nil {
		return err
	}
	below, err := query.below()
	if err != nil {
		return err
	}
	entries, err := a.Store.Audit.Entries(r.ctx(), r.scope().Limit(), below, query.limit+1)
	if err != nil {
		return err
	}
	hideKeys(entries) // older versions of jmsg stored them
	narrowEach(entries, r.view().auditEntry)
	page, err := pageByID(query, entries, func(e model.AuditEntry) int64 { return e.ID })
	if err != nil {
		return err
	}
	return reply(r, http.StatusOK, page)
}
