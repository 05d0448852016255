package relay

import (
	"cmp"
	"slices"
	"time"

	"github.com/jmsg-relay/jmsg/internal/waits"
	"github.com/jmsg-relay/jmsg/model"
)

// Plan is what a relay works from.
type Plan struct {
	Config *model.Config
	// Sources are all the queues to read: those of today's names, and those that names have left.
	// The relay leaves out the ones that are held or that other nodes serve.
	Sources []model.Source
	// Nodes has the name of each live node, this one included. Rate limits are shared among them.
	Nodes []string
}

// Apply puts a plan in force. It does no I/O.
func (r *Relay) Apply(plan Plan) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stopping {
		return
	}
	old, oldQueues := r.config, r.queues
	r.config = plan.Config
	r.orphans.rememberURLs(old, plan.Config)
	r.planTargets(plan, old)
	r.planQueues(plan)
	for _, q := range oldQueues {
		q.eachLane((*lane).review)
	}
	r.planReaders(plan.Sources)
	waits.Wake(r.pollNow)
}

// planTargets gives each URL the limits of its rows, and keeps what is known of its health.
func (r *Relay) planTargets(plan Plan, old *model.Config) {
	rows := map[string][]*model.Consumer{}
	for _, consumer := range plan.Config.Consumers {
		if !consumer.Invalid {
			rows[consumer.ShownURL] = append(rows[consumer.ShownURL], consumer)
		}
	}
	targets, now := make(map[string]*target, len(rows)), time.Now()
	for url, consumers := range rows {
		t := cmp.Or(r.targets[url], &target{url: url})
		t.setLimits(lowestLimits(consumers, sharers(plan, consumers)))
		if old != nil && slices.ContainsFunc(consumers, func(c *model.Consumer) bool { return resumed(old.Consumer(c.Ref), c) }) {
			t.easeFrom = now
		}
		targets[url] = t
	}
	r.targets = targets
}

func resumed(before, after *model.Consumer) bool {
	return before != nil && before.Paused && !after.Paused
}

// sharers counts the live nodes that send to any of the consumers.
func sharers(plan Plan, consumers []*model.Consumer) int {
	count := 0
	for _, node := range plan.Nodes {
		if slices.ContainsFunc(consumers, func(c *model.Consumer) bool { return plan.Config.Queue(c.Route.Queue).ServedBy(node) }) {
			count++
		}
	}
	return max(count, 1)
}

// planQueues keeps the queues that are read or routed to, with a lane for each consumer.
func (r *Relay) planQueues(plan Plan) {
	old := r.queues
	r.queues = map[string]*queue{}
	keep := func(name string) *queue {
		key := model.NameKey(name)
		q := cmp.Or(r.queues[key], old[key])
		if q == nil {
			q = newQueue(r)
		}
		q.settings = plan.Config.Queue(name)
		q.served = q.settings.ServedBy(r.options.Node) && !q.settings.Held()
		r.queues[key] = q
		return q
	}
	for _, q := range old {
		q.served = false
	}
	for _, source := range plan.Sources {
		keep(source.Queue)
	}
	for _, consumer := range plan.Config.Consumers {
		if !consumer.Invalid {
			keep(consumer.Route.Queue).lane(r.targets[consumer.ShownURL])
		}
	}
}

func (r *Relay) planReaders(sources []model.Source) {
	wanted := map[model.Source]*queue{}
	for _, source := range sources {
		if q := r.queues[model.NameKey(source.Queue)]; q.served {
			wanted[source] = q
		}
	}
	for source, reader := range r.readers {
		if wanted[source] == nil {
			reader.leave()
			delete(r.readers, source)
		}
	}
	for source, q := range wanted {
		prefetch := q.settings.QOS
		if source.Ordered {
			prefetch = model.OrderedPrefetch
		}
		if running := r.readers[source]; running == nil || running.prefetch != prefetch {
			r.readers[source] = r.startReader(source, q, prefetch, running)
		}
	}
}

// consumer returns today's consumer of a delivery, or nil.
func (r *Relay) consumer(ref model.Ref) *model.Consumer {
	if ref.IsCallback() {
		return callbackConsumer
	}
	return r.config.Consumer(ref)
}

// standing says what in the configuration makes a consumer's deliveries wait, if anything does.
func standing(consumer *model.Consumer) model.Reason {
	switch {
	case consumer == nil || consumer.Invalid:
		return model.ReasonBadConfig
	case consumer.Paused:
		return model.ReasonPaused
	}
	return ""
}
