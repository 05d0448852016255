package draft

import (
	"slices"
	"strings"

	"github.com/jmsg-relay/jmsg/model"
)

// CheckShared refuses the changes by which a team's own rows would reach into what others use.
// An admin may make them for it.
func (d *Draft) CheckShared(interpret func(model.Rows) *model.Config) error {
	if len(d.edits) == 0 {
		return nil
	}
	before, after := interpret(d.before), interpret(d.Rows)
	for _, e := range d.edits {
		var err error
		switch {
		case e.Action == model.ActionDelete:
		case e.table == model.TableConsumers:
			err = d.checkURL(e)
		case e.table == model.TableMessages:
			err = checkName(e, before, after)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkURL keeps a team from another's URL. Rows at one URL share its limits and its breaker, and only one of them gets a name.
func (d *Draft) checkURL(e edit) error {
	old, _ := Consumers.Get(&d.before, e.id)
	changed, _ := Consumers.Get(&d.Rows, e.id)
	url := changed.ShownURL()
	if old.ShownURL() == url && model.NameKey(old.MessageName) == model.NameKey(e.Name) {
		return nil
	}
	if slices.ContainsFunc(d.Rows.Consumers, func(row model.ConsumerRow) bool {
		return !Consumers.mayChange(d, row) && row.ShownURL() == url
	}) {
		return forbiddenf(e.path+"url", "is that of a consumer of another team, or of the admins, whose limits it would share; use another, or ask an admin")
	}
	return nil
}

func checkName(e edit, before, after *model.Config) error {
	route, old := after.Route(e.Name), before.Route(e.Name)
	switch key := model.NameKey(e.Name); {
	case route == nil || route.ID != e.id: // the row is broken, and does not count
		return nil
	case old != nil && old.ID != route.ID && old.Team != route.Team:
		return forbiddenf(e.path+"messageName", "belongs to %s", ownerInWords(old.Team))
	case old == nil && model.IsOwnName(key):
		return forbiddenf(e.path+"messageName", `starts with "jmsg.", which is kept for jmsg's own messages`)
	case old == nil && strings.Contains(key, "*"):
		return forbiddenf(e.path+"messageName", "holds a *, and would take the place of the other teams' patterns")
	case !mayPlace(route, before):
		return forbiddenf(e.path+placingField(e), "gives the queue %.100q, and queues are the admins'. A team can use %s, the queues of its other names, "+
			"and one that has a row in %s and no other team's names", route.Queue, defaultQueue, model.TableQueues)
	}
	return nil
}

const defaultQueue = defaultExchange + ".default"

// mayPlace reports whether a team may have a name's exchange, priority and queue declared and read.
func mayPlace(route *model.Route, config *model.Config) bool {
	place := func(r *model.Route) [3]string {
		return [3]string{model.NameKey(r.Exchange), model.NameKey(r.Priority), model.NameKey(r.Queue)}
	}
	queue, line := model.NameKey(route.Queue), model.NameKey(route.Exchange+"."+route.Priority)
	switch {
	case slices.ContainsFunc(config.Routes, func(r *model.Route) bool {
		return (r.Team == route.Team || r.ID == route.ID) && place(r) == place(route)
	}):
		return true
	case line != queue && line != defaultQueue:
		return false
	}
	return queue == defaultQueue || config.Queue(queue).ID != 0 && !slices.ContainsFunc(config.Routes, func(r *model.Route) bool {
		return r.Team != "" && r.Team != route.Team && model.NameKey(r.Queue) == queue
	})
}

func placingField(e edit) string {
	for _, field := range []string{"queueName", "priority"} {
		if slices.ContainsFunc(e.Fields, func(f model.FieldChange) bool { return f.Field == field }) {
			return field
		}
	}
	return "exchangeName"
}

// NewName is a message name that a draft brings, and the path of the field that has it.
type NewName struct{ Name, Field string }

// NewNames returns the names that had no row before.
func (d *Draft) NewNames() (names []NewName) {
	known := map[string]bool{}
	for _, row := range d.before.Messages {
		known[model.NameKey(row.MessageName)] = true
	}
	for _, e := range d.edits {
		if e.table == model.TableMessages && !known[model.NameKey(e.Name)] {
			names = append(names, NewName{e.Name, e.path + "messageName"})
		}
	}
	return names
}
