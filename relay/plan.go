package relay

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/jmsg-relay/jmsg/internal/flow"
	"github.com/jmsg-relay/jmsg/internal/recorder"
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
	r.orphans.rememberURLsLocked(old, plan.Config)
	r.planEndpointsLocked(plan, old)
	r.planQueuesLocked(plan)
	for _, q := range oldQueues {
		q.eachLaneLocked(r.reviewLocked)
	}
	r.planReadersLocked(plan.Sources)
	waits.Wake(r.pollNow)
}

// planEndpointsLocked gives each URL the limits of its rows, and keeps what is known of its health.
func (r *Relay) planEndpointsLocked(plan Plan, old *model.Config) {
	rows := map[string][]*model.Consumer{}
	for _, consumer := range plan.Config.Consumers {
		if !consumer.Invalid {
			rows[consumer.ShownURL] = append(rows[consumer.ShownURL], consumer)
		}
	}
	endpoints, now := make(map[string]*endpoint, len(rows)), time.Now()
	for url, consumers := range rows {
		e := cmp.Or(r.endpoints[url], &endpoint{url: url})
		e.gate.SetLimits(flow.LowestLimits(consumers, sharers(plan, consumers)), now)
		if old != nil && slices.ContainsFunc(consumers, func(c *model.Consumer) bool { return resumed(old.Consumer(c.Ref), c) }) {
			e.gate.Ramp(now)
		}
		endpoints[url] = e
	}
	// A URL that has left the rows may soon be back, and its open requests then count towards its limits.
	for url, e := range r.endpoints {
		if slices.ContainsFunc(e.lanes, func(l *lane) bool { return len(l.running) > 0 }) {
			endpoints[url] = e
		}
	}
	r.endpoints = endpoints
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

// planQueuesLocked keeps the queues that are read or routed to, with a lane for each consumer.
func (r *Relay) planQueuesLocked(plan Plan) {
	old := r.queues
	r.queues = map[string]*queue{}
	keep := func(name string) *queue {
		key := model.NameKey(name)
		q := cmp.Or(r.queues[key], old[key])
		if q == nil {
			q = newQueue(r, key)
		}
		q.settings = plan.Config.Queue(name)
		q.plain.size = q.settings.QOS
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
	places := map[*queue]int{}
	for _, consumer := range plan.Config.Consumers {
		if !consumer.Invalid {
			q := keep(consumer.Route.Queue)
			q.laneLocked(r.endpoints[consumer.ShownURL])
			places[q] = max(places[q], batchPlaces(consumer))
		}
	}
	for q, more := range places {
		q.plain.size = min(q.settings.QOS+more, model.MaxQOS)
	}
}

func (r *Relay) planReadersLocked(sources []model.Source) {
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
		p := &q.plain
		if source.Ordered {
			p = &q.ordered
		}
		if running := r.readers[source]; running == nil || running.size != p.size {
			r.readers[source] = r.startReaderLocked(source, p, running)
		}
	}
}

// reviewLocked brings a lane in line with a new plan.
func (r *Relay) reviewLocked(l *lane) {
	now := time.Now()
	l.deferQueuedLocked(func(d *delivery) model.Reason { return cmp.Or(l.revalidateLocked(d), l.barredLocked(now)) })
	maps.DeleteFunc(l.due, func(ref model.Ref, _ time.Time) bool { return r.backlogLaneLocked(ref) != l })
	if r.endpoints[l.endpoint.url] != l.endpoint || r.queues[l.queue.key] != l.queue {
		// No sweep will see this lane again.
		for d := range l.eachRunningLocked {
			d.runUnderLeaseLocked()
		}
		l.queue.dropLaneLocked(l)
	}
	l.pumpLocked()
}

func (r *Relay) currentConfig() *model.Config {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.config
}

// consumerLocked returns today's consumer of a delivery, or nil.
func (r *Relay) consumerLocked(ref model.Ref) *model.Consumer {
	if ref.IsCallback() {
		return callbackConsumer
	}
	return r.config.Consumer(ref)
}

// heldByConfig says what in the configuration makes a consumer's deliveries wait, if anything does.
func heldByConfig(consumer *model.Consumer) model.Reason {
	switch {
	case consumer == nil || consumer.Invalid:
		return model.ReasonBadConfig
	case consumer.Paused:
		return model.ReasonPaused
	}
	return ""
}

// reloads keeps a stream of messages without consumers from reading the tables without pause.
type reloads struct {
	// withoutConsumers are the names that lacked them in fresh tables. Only again reads those once more.
	withoutConsumers map[string]bool
	again            *rate.Limiter
	// failures counts the reloads in a row that failed although the database answered.
	failures int
}

func newReloads() reloads {
	return reloads{withoutConsumers: map[string]bool{}, again: rate.NewLimiter(1, 5)}
}

// configFor returns the configuration to route messages by. If a name lacks consumers it reads the tables first,
// since another node may be ahead of this one, and have accepted the message for a new row. It is nil if ctx ended.
func (r *Relay) configFor(ctx context.Context, messages []*unacked) *model.Config {
	config := r.currentConfig()
	names := namesWithoutConsumers(config, messages)
	if len(names) == 0 || !r.needsReload(names) {
		return config
	}
	if !r.reload(ctx) {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	const maxNames = 10_000
	if r.config != config || len(r.reloads.withoutConsumers) > maxNames {
		clear(r.reloads.withoutConsumers)
	}
	for _, name := range namesWithoutConsumers(r.config, messages) {
		r.reloads.withoutConsumers[name] = true
	}
	return r.config
}

func namesWithoutConsumers(config *model.Config, messages []*unacked) (names []string) {
	for _, m := range messages {
		if m.Flaw == nil && lacksConsumers(config.Route(m.Name)) {
			names = append(names, m.Name)
		}
	}
	return names
}

func lacksConsumers(route *model.Route) bool { return route == nil || len(route.Consumers) == 0 }

func (r *Relay) needsReload(names []string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(names, func(name string) bool { return !r.reloads.withoutConsumers[name] }) || r.reloads.again.Allow()
}

// reload waits for the tables while the database is away, unless there is a journal to go on with. Tables that cannot be read
// from a database that answers must not hold up the queue, so then the last configuration soon counts. It reports false if ctx ended.
func (r *Relay) reload(ctx context.Context) bool {
	const tries = 20
	for r.options.Journal == nil || r.writable() {
		err := r.options.Reload(ctx)
		unreadable := false
		if err != nil {
			_, away := r.store.Backlog(ctx)
			unreadable = away == nil
		}
		if failures := r.countReload(unreadable); err == nil || failures >= tries {
			return true
		}
		if !waits.Pause(ctx, recorder.RetryPause) {
			return false
		}
	}
	return true
}

func (r *Relay) countReload(unreadable bool) (failures int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.reloads.failures++; !unreadable {
		r.reloads.failures = 0
	}
	return r.reloads.failures
}
