package model

import (
	"errors"
	"regexp"
	"slices"
	"strings"
)

// MaxTeamBytes bounds a team's name.
const MaxTeamBytes = 50

// A team's name is also that of a folder, and the part of a mission before its first dot.
var teamName = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]*$`)

// ParseTeam returns a team's name in lower case, or "" for none. Its error follows the word "Team".
func ParseTeam(text string) (string, error) {
	team := NameKey(text)
	if team != "" && (len(team) > MaxTeamBytes || !teamName.MatchString(team)) {
		return "", errors.New("must be a team's name: a letter or digit, and then up to 49 of a to z, 0 to 9, - and _")
	}
	return team, nil
}

// MissionTeam returns the team that a mission's tasks belong to: that of shop.export is shop.
func MissionTeam(mission string) string {
	if team, _, found := strings.Cut(NameKey(mission), "."); found {
		return team
	}
	return ""
}

// Admits reports whether a team may subscribe to the name. Its owner always may, and so may the admins, who are "".
func (r *Route) Admits(team string) bool {
	return r.subscribers == nil || team == "" || team == r.Team || slices.Contains(r.subscribers.teams, team)
}

// ReadBy reports whether one of the teams owns the name or subscribes to it, and so may read all its messages.
// That never holds for jmsg's own names, of whose messages a team reads those that were for it.
func (r *Route) ReadBy(teams []string) bool {
	if IsOwnName(r.NameKey) {
		return false
	}
	return slices.Contains(teams, r.Team) ||
		slices.ContainsFunc(r.Consumers, func(c *Consumer) bool { return slices.Contains(teams, c.Team) && r.Admits(c.Team) })
}

// IsOwnName reports whether a message name is among those that jmsg keeps for itself.
func IsOwnName(name string) bool { return strings.HasPrefix(NameKey(name), ownPrefix) }

// subscribers is a cell of Subscribers that is not NULL.
type subscribers struct {
	teams []string
	// mistyped says that the cell may mean more teams than these.
	mistyped bool
}

func (r *Route) readOwners(row MessageRow, check *rowCheck) {
	var err error
	r.Team, err = ParseTeam(row.Team)
	check.ok("Team", err)
	if r.Event && r.Team != "" {
		check.failf("Team", "must be empty, since jmsg's own events belong to the admins")
		r.Team = ""
	}
	if Trim(row.Subscribers) == "" {
		return
	}
	r.subscribers = &subscribers{mistyped: err != nil}
	words := strings.Fields(strings.Join(splitList(row.Subscribers), " "))
	for _, word := range words {
		if team, err := ParseTeam(word); err == nil {
			r.subscribers.teams = append(r.subscribers.teams, team)
		}
	}
	if len(words) == 0 || len(r.subscribers.teams) < len(words) || len(row.Subscribers) > MaxCellBytes {
		r.subscribers.mistyped = true
		check.failf("Subscribers", "must list the names of teams, such as shop,billing, in up to %d bytes; or be empty for all", MaxCellBytes)
	}
}

// queuesFor reports whether a team's rows get deliveries of the name. While the list is mistyped
// they all do, so that none is lost: the name is then invalid, and they wait.
func (r *Route) queuesFor(team string) bool { return r.Admits(team) || r.subscribers.mistyped }
