package api

import (
	"slices"
	"strconv"

	"github.com/jmsg-relay/jmsg/internal/access"
	"github.com/jmsg-relay/jmsg/internal/draft"
	"github.com/jmsg-relay/jmsg/model"
)

// scope returns for whom the caller has the route's role.
func (r *request) scope() access.Scope { return r.caller.As(r.role) }

// actAs raises the request's role for what it turns out to ask, and reports whether the caller has that.
func (r *request) actAs(role model.Role) bool {
	r.role = role
	return r.caller.Is(role)
}

// mayUse refuses a message name that the caller may not send.
func (r *request) mayUse(name string) (err error) {
	if r.caller.MayUse(model.RoleSender, name, "") {
		return nil
	}
	if len(r.caller.As(model.RoleSender).Teams) > 0 && r.api.TeamOf != nil {
		var owned bool
		if owned, err = r.ownsName(name, false); !owned && !r.ownersRead {
			r.ownersRead = true // another node may just have given the name to the team
			owned, err = r.ownsName(name, true)
		}
		if owned || err != nil {
			return err
		}
	}
	return model.Errorf(model.CodeForbidden, "the token %q may not send %.200q", r.caller.Name, name)
}

func (r *request) ownsName(name string, fresh bool) (bool, error) {
	team, err := r.api.TeamOf(r.ctx(), name, fresh)
	return err == nil && r.caller.MayUse(model.RoleSender, name, team), err
}

// mayRun refuses a mission for which the caller lacks the route's role.
func (r *request) mayRun(mission string) error {
	if r.caller.MayUse(r.role, mission, model.MissionTeam(mission)) {
		return nil
	}
	refusal := model.Errorf(model.CodeForbidden, "the token %q may not use the mission %.200q", r.caller.Name, mission)
	if scope := r.scope(); len(scope.Teams) > 0 && !scope.Has(model.MissionTeam(mission)) {
		refusal.Detail += ": the missions of its team start with \"" + scope.Teams[0] + ".\""
	}
	return refusal
}

// narrowSelection keeps a replay or a cancel to the caller's deliveries. It returns
// the configuration to word it by, and the team that may read of it in the audit log.
func (r *request) narrowSelection(sel *model.Selection, to model.ConsumerChoice) (config *model.Config, team string, err error) {
	scope, config := r.scope(), r.api.Node.LastConfig(r.ctx())
	if sel.Teams = scope.Limit(); !scope.All {
		if config, err = r.api.Node.Config(r.ctx()); err != nil {
			return nil, "", err
		}
	}
	var owners []string
	for _, choice := range []model.ConsumerChoice{sel.Consumer, to} {
		id, _ := strconv.ParseInt(model.Trim(string(choice)), 10, 64)
		row, found := draft.Consumers.Get(&config.Rows, id)
		switch owner := draft.Consumers.TeamOf(row); {
		case found && !scope.Has(owner):
			return nil, "", model.Errorf(model.CodeForbidden, "consumer %d does not belong to the team of %q", id, r.caller.Name)
		case found, choice != "" && scope.All: // an admin's URL may be anybody's
			owners = append(owners, owner)
		}
	}
	switch len(slices.Compact(owners)) {
	case 0:
		team = r.teamFor(config, sel.Name)
	case 1:
		team = owners[0]
	}
	return config, team, nil
}

// teamFor returns the team for which the caller does something to a name's messages, or with "" to any.
func (r *request) teamFor(config *model.Config, name string) string {
	scope, owner := r.scope(), teamOfName(config, name)
	if scope.Has(owner) {
		return owner
	}
	reads := func(team string) bool { return access.Scope{Teams: []string{team}}.Reads(config.Route(name)) }
	return scope.Teams[max(0, slices.IndexFunc(scope.Teams, reads))]
}

func teamOfName(config *model.Config, name string) string {
	if route := config.Route(name); route != nil {
		return route.Team
	}
	return ""
}
