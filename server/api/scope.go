package api

import (
	"github.com/jmsg-relay/jmsg/internal/access"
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
