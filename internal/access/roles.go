package access

import (
	"slices"

	"github.com/jmsg-relay/jmsg/model"
)

// teamRule says whether a role's grant names a team.
type teamRule int

const (
	teamRefused teamRule = iota
	teamOptional
	teamNeeded
)

type rights struct {
	// actsAs lists the roles whose routes are open to this one. An admin acts as all.
	actsAs []model.Role
	team   teamRule
	// takesMessages says that Grant.Messages can limit it.
	takesMessages bool
}

// roles is the table of access. Each route names the least role that may call it, and this says who acts as that.
var roles = map[model.Role]rights{
	model.RoleAdmin:  {},
	model.RoleEditor: {actsAs: []model.Role{model.RoleEditor, model.RoleReader, model.RoleViewer, model.RoleSender}, team: teamNeeded},
	model.RoleReader: {actsAs: []model.Role{model.RoleReader, model.RoleViewer}, team: teamOptional},
	model.RoleViewer: {actsAs: []model.Role{model.RoleViewer}, team: teamOptional},
	model.RoleSender: {actsAs: []model.Role{model.RoleSender}, team: teamOptional, takesMessages: true},
	model.RoleWorker: {actsAs: []model.Role{model.RoleWorker}, team: teamOptional, takesMessages: true},
}

// actsAs is false for a grant that lacks a team that it needs, or has one that it cannot have, as in a row changed by hand.
func actsAs(grant model.Grant, role model.Role) bool {
	rights := roles[grant.Role]
	if grant.Team == "" && rights.team == teamNeeded || grant.Team != "" && rights.team == teamRefused {
		return false
	}
	return grant.Role == model.RoleAdmin || slices.Contains(rights.actsAs, role)
}

// ParseGrant checks a grant's role, team and messages, and returns it as it is kept.
func ParseGrant(grant model.Grant) (_ model.Grant, err error) {
	grant.Role = model.Role(model.NameKey(string(grant.Role)))
	if grant.Team, err = model.ParseTeam(grant.Team); err != nil {
		return grant, model.Invalidf("team", "%v", err)
	}
	switch rights, known := roles[grant.Role]; {
	case !known:
		err = model.Invalidf("role", "must be admin, editor, reader, viewer, sender or worker")
	case grant.Team == "" && rights.team == teamNeeded:
		err = model.Invalidf("team", "is needed for the role %s", grant.Role)
	case grant.Team != "" && rights.team == teamRefused:
		err = model.Invalidf("team", "cannot limit the role %s; a team's rows are changed by an editor", grant.Role)
	case len(grant.Messages) > 0 && !rights.takesMessages:
		err = model.Invalidf("messages", "limits only a sender or a worker; leave it out for the role %s", grant.Role)
	case rights.takesMessages && grant.Messages != nil && len(grant.Messages) == 0:
		err = model.Invalidf("messages", "is empty, which could mean all names or none; leave it out for all")
	case len(grant.Messages) > maxPatterns || slices.ContainsFunc(grant.Messages, isBadName):
		err = model.Invalidf("messages", "must list up to %d names, in which * matches anything", maxPatterns)
	}
	return grant, err
}

const maxPatterns = 100

func isBadName(name string) bool { return model.CheckName(name) != nil }
