package access

import (
	"maps"
	"slices"

	"github.com/jmsg-relay/jmsg/model"
)

// Caller is who makes a request: a token with its one grant, or a person with one for each group. It has the rights of each.
type Caller struct {
	// Name is what the audit log and the console show.
	Name string
	// TokenID is 0 unless the caller is a role token.
	TokenID int64
	Grants  []model.Grant
	// Allowance is nil unless the caller's token has a rate limit.
	Allowance *Allowance
}

// CallerOf returns whoever shows a token.
func CallerOf(token model.Token) Caller {
	return Caller{Name: token.Name, TokenID: token.ID, Grants: []model.Grant{token.Grant}}
}

// Is reports whether the caller acts as a role, if only for one team.
func (c Caller) Is(role model.Role) bool {
	return slices.ContainsFunc(c.Grants, func(grant model.Grant) bool { return actsAs(grant, role) })
}

// As returns for whom the caller acts as a role.
func (c Caller) As(role model.Role) (scope Scope) {
	for _, grant := range c.Grants {
		switch {
		case !actsAs(grant, role):
		case grant.Team == "":
			return Scope{All: true}
		case !slices.Contains(scope.Teams, grant.Team):
			scope.Teams = append(scope.Teams, grant.Team)
		}
	}
	return scope
}

// Rights spells out all that As says, for the console to offer no more.
func (c Caller) Rights() []model.Right {
	rights := []model.Right{}
	for _, role := range slices.Sorted(maps.Keys(roles)) {
		scope := c.As(role)
		if scope.All {
			rights = append(rights, model.Right{Role: role})
		}
		for _, team := range scope.Teams {
			rights = append(rights, model.Right{Role: role, Team: team})
		}
	}
	return rights
}

// MayUse reports whether the caller acts as a role for a message name or a mission that belongs to a team, or with "" to the admins.
func (c Caller) MayUse(role model.Role, name, team string) bool {
	return slices.ContainsFunc(c.Grants, func(grant model.Grant) bool {
		return actsAs(grant, role) && (grant.Team == "" || grant.Team == team) && grant.Allows(name)
	})
}

// Scope is whose things a role reaches. The zero Scope reaches nothing.
type Scope struct {
	// All includes what belongs to no team.
	All   bool
	Teams []string
}

// Has reports whether the scope reaches what belongs to a team, or with "" to the admins.
func (s Scope) Has(team string) bool { return s.All || slices.Contains(s.Teams, model.NameKey(team)) }

// Owns is Has for a name, which is nil if it has no row.
func (s Scope) Owns(route *model.Route) bool { return s.All || route != nil && s.Has(route.Team) }

// Reads reports whether one of the teams owns a name or subscribes to it, and so reaches its messages.
func (s Scope) Reads(route *model.Route) bool { return s.All || route != nil && route.ReadBy(s.Teams) }

// Limit returns the teams for a query, or nil for all.
func (s Scope) Limit() *model.NameList {
	if s.All {
		return nil
	}
	return new(model.NameList(s.Teams))
}

// Names returns the keys of the names that the scope Reads, or nil for all.
func (s Scope) Names(config *model.Config) *model.NameList {
	if s.All {
		return nil
	}
	names := model.NameList{}
	for _, route := range config.Routes {
		if s.Reads(route) {
			names = append(names, route.NameKey)
		}
	}
	return &names
}
