package topology

import (
	"cmp"
	"maps"
	"slices"

	"github.com/jmsg-relay/jmsg/model"
)

// address is where a producer publishes to. It leads to one queue, except while it moves.
type address struct{ exchange, key string }

func addressOf(b model.Binding) address { return address{b.Exchange, b.Key} }

// target is where an address should lead, and the row of MessageConfig that says so.
type target struct {
	source model.Source
	row    int64
}

// plan is the topology that a configuration means.
type plan struct {
	targets map[address]target
	// bindings and sources are sorted.
	bindings []model.Binding
	sources  []model.Source
}

// Bindings returns the bindings that a configuration means, sorted.
func Bindings(config *model.Config) []model.Binding { return newPlan(config, nil).bindings }

// newPlan leaves an invalid route where the remembered bindings have it.
func newPlan(config *model.Config, remembered map[model.Binding]bool) plan {
	p := plan{targets: map[address]target{}}
	for _, b := range sortedBindings(remembered) {
		if route := config.Route(b.Key); b.IsEntry() && route != nil && route.Invalid && (remembered[b] || !p.has(addressOf(b))) {
			p.targets[addressOf(b)] = target{b.Source, route.ID}
		}
	}
	for _, route := range config.Routes {
		if entry := (address{model.EntryExchange, route.NameKey}); route.Queue != "" && !p.has(entry) {
			p.targets[entry] = target{route.Source(), route.ID}
			p.addLine(route)
		}
	}
	for at, to := range p.targets {
		p.bindings = append(p.bindings, model.Binding{Exchange: at.exchange, Key: at.key, Source: to.source})
		p.sources = append(p.sources, to.source, model.Source{Queue: to.source.Queue})
	}
	slices.SortFunc(p.bindings, compareBindings)
	p.sources = sortedSources(p.sources)
	return p
}

// addLine binds the route's own exchange. With QueueName, rows can lead one exchange and priority to
// several queues, which would repeat each message. The queue named after them counts, else the first.
func (p plan) addLine(route *model.Route) {
	line := address{route.Exchange, route.Priority}
	own := func(queue string) bool { return model.NameKey(queue) == model.NameKey(line.exchange+"."+line.key) }
	if first, taken := p.targets[line]; !taken || own(route.Queue) && !own(first.source.Queue) {
		p.targets[line] = target{model.Source{Queue: route.Queue}, route.ID}
	}
}

func (p plan) has(at address) bool {
	_, ok := p.targets[at]
	return ok
}

// current returns the binding that the plan has at b's address.
func (p plan) current(b model.Binding) (model.Binding, bool) {
	to, ok := p.targets[addressOf(b)]
	b.Source = to.source
	return b, ok
}

// retires reports whether a binding must go. That of a line which no row names any more stays with
// its queue, because other producers may still use it, and would not learn that their messages are dropped.
func (p plan) retires(b model.Binding) bool {
	if current, ok := p.current(b); ok {
		return current != b
	}
	return b.IsEntry()
}

func (p plan) reads(source model.Source) bool {
	_, found := slices.BinarySearchFunc(p.sources, source, compareSources)
	return found
}

// rowOf returns a row that leads to the source, or 0 for a queue that its names have left.
func (p plan) rowOf(source model.Source) int64 {
	if i := slices.IndexFunc(p.bindings, func(b model.Binding) bool { return b.Source == source }); i >= 0 {
		return p.targets[addressOf(p.bindings[i])].row
	}
	return 0
}

// missingFrom returns what must be remembered before it is declared.
func (p plan) missingFrom(remembered model.Topology) (change model.TopologyChange) {
	for _, source := range p.sources {
		if !slices.Contains(remembered.Sources, source) {
			change.AddSources = append(change.AddSources, source)
		}
	}
	for _, b := range p.bindings {
		if _, known := remembered.Bindings[b]; !known {
			change.Intend = append(change.Intend, b)
		}
	}
	return change
}

func sortedBindings(set map[model.Binding]bool) []model.Binding {
	return slices.SortedFunc(maps.Keys(set), compareBindings)
}

func sortedSources(sources []model.Source) []model.Source {
	slices.SortFunc(sources, compareSources)
	return slices.Compact(sources)
}

func compareBindings(a, b model.Binding) int {
	if order := cmp.Or(cmp.Compare(a.Exchange, b.Exchange), cmp.Compare(a.Key, b.Key)); order != 0 {
		return order
	}
	return compareSources(a.Source, b.Source)
}

func compareSources(a, b model.Source) int {
	switch {
	case a.Queue != b.Queue || a.Ordered == b.Ordered:
		return cmp.Compare(a.Queue, b.Queue)
	case a.Ordered:
		return 1
	}
	return -1
}
