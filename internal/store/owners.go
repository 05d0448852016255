package store

import (
	"context"
	"slices"

	"github.com/jmsg-relay/jmsg/model"
)

// ownership picks the deliveries of some teams: those of their consumers of today, and the entries
// of their own names' messages that had no consumer. A nil one picks all.
type ownership struct {
	teams     []string
	consumers []*model.Consumer
	// ownNames are those that the teams own, and readNames also those that they subscribe to.
	ownNames, readNames []string
	// alsoOthers adds the other teams' deliveries of readNames.
	alsoOthers bool
}

func newOwnership(teams *model.NameList, config *model.Config) *ownership {
	if teams == nil {
		return nil
	}
	o := &ownership{teams: teams.All()}
	o.consumers = slices.DeleteFunc(slices.Clone(config.Consumers), func(c *model.Consumer) bool { return !o.has(c) })
	for _, route := range config.Routes {
		if slices.Contains(o.teams, route.Team) {
			o.ownNames = append(o.ownNames, route.NameKey)
		}
		if route.ReadBy(o.teams) {
			o.readNames = append(o.readNames, route.NameKey)
		}
	}
	return o
}

func (o *ownership) has(c *model.Consumer) bool { return o == nil || slices.Contains(o.teams, c.Team) }

func (o *ownership) picks(d *model.Delivery) bool {
	switch {
	case o == nil:
		return true
	case isForNobody(d):
		return slices.Contains(o.ownNames, d.NameKey)
	}
	return o.alsoOthers && slices.Contains(o.readNames, d.NameKey) ||
		slices.ContainsFunc(o.consumers, func(c *model.Consumer) bool { return c.Ref == d.Ref })
}

// reads reports whether the teams may read a message.
func (o *ownership) reads(e *entry) bool {
	name := model.NameKey(e.message.Name)
	return o == nil || slices.Contains(o.readNames, name) || model.IsOwnName(name) && slices.ContainsFunc(e.deliveries, o.picks)
}

// knows reports whether they may learn that it exists.
func (o *ownership) knows(e *entry) bool {
	return o.reads(e) || slices.ContainsFunc(e.deliveries, o.picks)
}

func (o *ownership) rowCondition() clause {
	if o == nil {
		return clause{}
	}
	parts := []clause{in("d.ref", consumerMatch{today: o.consumers}.refs()), allOf(sqlOf("d.ref = 0"), in("d.name_key", o.ownNames))}
	if o.alsoOthers {
		parts = append(parts, allOf(sqlOf("d.ref <> 0"), in("d.name_key", o.readNames)))
	}
	return anyOf(parts...)
}

// nameCondition holds for each message m that the teams read or have a fastDelivery of, and may for others.
func (o *ownership) nameCondition() clause {
	if o == nil {
		return clause{}
	}
	return in("m.name_key", o.names())
}

// names are those that the teams read, and the others that a row of theirs has: jmsg's own, and those that turn it away.
func (o *ownership) names() []string {
	names := slices.Clone(o.readNames)
	for _, c := range o.consumers {
		names = append(names, c.NameKey)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// isTurnedAway reports whether a consumer's team may not have the messages that it names.
func isTurnedAway(c *model.Consumer) bool { return c.Route == nil || !c.Route.Admits(c.Team) }

// forRedirect is what the teams may send to another row of theirs. What waits for a row that was turned away stays where
// it is. Copies may be made from any delivery of a name that they read, unless the selection would tell them about it.
func (o *ownership) forRedirect(sel selection, copies bool) *ownership {
	if o == nil {
		return nil
	}
	narrowed := *o
	narrowed.consumers = slices.DeleteFunc(slices.Clone(o.consumers), isTurnedAway)
	narrowed.alsoOthers = copies && sel.consumer.picksAll() && sel.reason == ""
	return &narrowed
}

// maxMergedNames bounds the parts of a query that goes through each name's messages by itself.
const maxMergedNames = 50

// amongTeams keeps a search of messages to the names that the teams may read some of.
// The condition is all else that the search asks of a message m.
func (s *finder) amongTeams(found *search, o *ownership, nameKey string, condition clause) {
	if o == nil {
		return
	}
	names := o.names()
	if nameKey != "" {
		names = slices.DeleteFunc(names, func(name string) bool { return name != nameKey })
	}
	if len(names) == 0 {
		found.paths, found.short = nil, new(s.messagePath("", clause{}))
		found.short.prefix = in("m.name_key", names)
		return
	}
	for i := range found.paths {
		p, column := &found.paths[i], "m.name_key"
		if p.id == "d.message_id" {
			column = "d.name_key"
		}
		p.filter = allOf(p.filter, in(column, names))
	}
	if nameKey == "" && len(names) <= maxMergedNames {
		// A quiet team need not pass all the others' messages.
		merged := s.messagePath("", condition)
		for _, name := range names {
			merged.parts = append(merged.parts, s.messagePath(name, clause{}))
		}
		found.paths = append(found.paths, merged)
	}
}

// MessageFor is Message for some teams, or with nil for all. One that they may not read is answered
// as one that does not exist, since an ID can be made from a name and a key.
func (s *History) MessageFor(ctx context.Context, teams *model.NameList, id model.ID, config *model.Config) (model.MessageInfo, error) {
	e, err := s.entryOf(ctx, id)
	if err != nil {
		return model.MessageInfo{}, err
	}
	if !newOwnership(teams, config).reads(e) {
		return model.MessageInfo{}, notInHistory(id)
	}
	info := e.info(config, s.Now())
	info.NotFor, err = s.omissions(ctx, e, config)
	return info, err
}

// HasName reports whether the history has a message of that name.
func (s *History) HasName(ctx context.Context, name string) (bool, error) {
	none, err := s.isShort(ctx, s.messagePath(model.NameKey(name), clause{}), 0)
	return !none, err
}
