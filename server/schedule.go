package server

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/model"
)

// taskSweepEvery bounds how long the loss of a worker goes unnoticed, where no other worker gets its task at once.
const taskSweepEvery = 4 * time.Second

// holdReviewEvery bounds how long a key stays held after HoldOnDead is switched off.
const holdReviewEvery = 2 * time.Second

// startJobs lists all that a node does periodically.
func (n *Node) startJobs() {
	s, j := n.settings, jobs{life: n.life, running: &n.background, database: n.database, log: n.log}
	pruneEvery := min(s.Retention/4, s.DeadRetention/4, time.Minute)
	ticks := &recurring{ticks: n.store.Ticks, configuration: n.configuration, database: n.database, transport: n.transport, metrics: n.metrics}
	raiser := &eventRaiser{
		store: n.store, configuration: n.configuration, database: n.database, relay: n.relay, metrics: n.metrics, console: cmp.Or(s.PublicURL, n.url),
	}

	j.repeat(time.Second, func() { _ = n.database.check.Do(n.life, 0) }) // it notes its own outcome
	j.repeat(time.Second, func() { n.declarer.awaitRound(n.life) })
	j.everyWithStore(time.Second, n.configuration.readable, n.configuration.reload)
	j.everyWithStore(time.Second, newWatch(n.log, "looking after removed consumers"), n.relay.Maintain)
	j.everyWithStore(time.Second, newWatch(n.log, "the heartbeat"), n.presence.heartbeat)
	j.everyWithStore(time.Second, newWatch(n.log, "ending expired deliveries"), n.endExpired)
	j.everyWithStore(time.Second, newWatch(n.log, "sending the schedules' ticks"), ticks.run)
	j.everyWithStore(time.Second, newWatch(n.log, "raising events"), raiser.run)
	j.everyWithStore(holdReviewEvery, newWatch(n.log, "reviewing held order keys"), n.reviewHolds)
	j.everyWithStore(pruneEvery, newWatch(n.log, "pruning the history"), n.pruneHistory)
	j.everyWithStore(time.Second, newWatch(n.log, "pruning the names that have a Retention"), n.pruneNames)
	j.everyWithStore(holdReviewEvery, newWatch(n.log, "looking for order keys whose head is gone"), n.store.Holds.RepairGroups)
	j.everyWithStore(ratesInterval, newWatch(n.log, "saving the rates"), n.observers.saveRates)
	if s.AdminToken != "" {
		j.everyWithStore(time.Second, newWatch(n.log, "reading the tokens"), n.keyring.Refresh)
		j.everyWithStore(tokenUsesEvery, newWatch(n.log, "noting the use of tokens"), n.saveTokenUses)
	}
	if !s.Embedded() {
		j.repeat(time.Second, func() { n.journal.check(n.life) })
		j.everyWithStore(time.Second, newWatch(n.log, "looking for older nodes"), (&formatCheck{nodes: n.store.Nodes, log: n.log}).run)
		j.everyWithStore(rescueEvery, newWatch(n.log, "replaying the events that an older node ended"), raiser.rescue)
		j.every(time.Second, newWatch(n.log, "saving the last good configuration"), n.lastGood.save)
	}
	if s.SecretsDir != "" {
		j.repeat(time.Second, n.configuration.refreshSecrets)
	}
	if n.certificate != nil {
		j.every(5*time.Second, newWatch(n.log, "reloading the certificate"), n.certificate.reload)
	}
	if n.consumerCertificate != nil {
		j.every(5*time.Second, newWatch(n.log, "reloading the certificate for consumers"), n.consumerCertificate.reload)
	}
	if n.options.OwnsProcess && gcIsOurs() {
		j.repeat(time.Second, tuneGC)
	}
	j.everyWithStore(time.Second, newWatch(n.log, "looking for silent workers"), n.endSilentHolds)
	j.everyWithStore(pruneEvery, newWatch(n.log, "pruning the tasks"), n.pruneTasks)
	if !s.Embedded() {
		j.everyWithStore(time.Second, newWatch(n.log, "publishing tasks"), n.tasks.PublishDue)
		j.everyWithStore(taskSweepEvery, newWatch(n.log, "looking after the tasks"), n.tasks.Sweep)
	}
}

func (n *Node) endExpired(ctx context.Context) error {
	if !n.database.writable() || n.journal != nil && n.journal.MayHoldOutcomes() {
		n.store.Expiry.SpareLeases()
	}
	return n.store.Expiry.Sweep(ctx, n.configuration.LastConfig(ctx), n.metrics.CountDead)
}

func (n *Node) reviewHolds(ctx context.Context) error {
	return n.store.Holds.Review(ctx, func(ctx context.Context) (*model.Config, error) {
		err := n.configuration.reload(ctx)
		return n.configuration.LastConfig(ctx), err
	})
}

func (n *Node) pruneHistory(ctx context.Context) error {
	// Without the tables as they are now, a name's longer Retention would go unnoticed.
	err := n.configuration.reload(ctx)
	if err == nil {
		_, err = n.store.Retention.Prune(ctx, n.settings.Retention, n.settings.DeadRetention, store.OwnRetentions(n.configuration.LastConfig(ctx))...)
	}
	return errors.Join(err, n.store.Deliveries.PruneReservations(ctx), n.store.Deliveries.PruneEarlyCancels(ctx), n.store.Audit.Prune(ctx, n.settings.DeadRetention))
}

func (n *Node) pruneNames(ctx context.Context) error {
	_, err := n.store.Retention.PruneNames(ctx, n.configuration.LastConfig(ctx), n.settings.DeadRetention)
	return err
}

func (n *Node) pruneTasks(ctx context.Context) error {
	now := n.store.Now()
	return n.store.Tasks.Prune(ctx, now.Add(-n.settings.Retention), now.Add(-n.settings.DeadRetention))
}
