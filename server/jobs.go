package server

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/robfig/cron/v3"
)

// job is a piece of periodic work.
type job func(context.Context) error

// startJobs runs each job on its own, so that one that waits for a back end holds up no other.
func (n *Node) startJobs() {
	logger := cron.PrintfLogger(slog.NewLogLogger(n.log.Handler(), slog.LevelError))
	n.cron = cron.New(cron.WithLogger(logger), cron.WithChain(cron.SkipIfStillRunning(logger), cron.Recover(logger)))
	s := n.settings

	n.schedule(time.Second, func() { _ = n.databaseCheck.Do(n.life, 0) }) // it notes its own outcome
	n.schedule(time.Second, func() { n.awaitTopologyRound(n.life) })
	n.everyWithStore(time.Second, n.tables, func(ctx context.Context) error { return n.reload.Do(ctx, 0) })
	n.everyWithStore(time.Second, newWatch(n.log, "renewing leases"), n.relay.Maintain)
	n.everyWithStore(time.Second, newWatch(n.log, "the heartbeat"), n.heartbeat)
	n.everyWithStore(min(s.Retention/4, s.DeadRetention/4, time.Minute), newWatch(n.log, "pruning the history"), n.prune)
	if s.AdminToken != "" {
		n.everyWithStore(time.Second, newWatch(n.log, "reading the tokens"), n.keyring.Refresh)
	}
	if !s.Embedded() {
		n.every(time.Second, newWatch(n.log, "saving the last good configuration"), n.saveLastGood)
	}
	if s.TLSCert != "" {
		n.every(5*time.Second, newWatch(n.log, "reloading the certificate"), func(context.Context) error { return n.certificate.load(s.TLSCert, s.TLSKey) })
	}
	if n.options.OwnsProcess && gcIsOurs() {
		n.schedule(time.Second, tuneGC)
	}
	n.everyWithStore(ratesInterval, newWatch(n.log, "saving the rates"), n.saveRates)
	n.scheduleTasks()
	n.cron.Start()
}

func (n *Node) schedule(interval time.Duration, run func()) {
	n.cron.Schedule(cron.Every(interval), cron.FuncJob(run))
}

// every runs a job at an interval of a second or more.
func (n *Node) every(interval time.Duration, outcome *watch, run job) {
	n.schedule(interval, func() {
		if err := run(n.life); n.life.Err() == nil {
			outcome.note(err)
		}
	})
}

// everyWithStore is every for a job that needs the database's tables.
func (n *Node) everyWithStore(interval time.Duration, outcome *watch, run job) {
	n.schedule(interval, func() {
		if n.migrated.Load() {
			n.report(outcome, run(n.life))
		}
	})
}

// report notes an outcome, unless it only follows from the database being away, which is logged once for all.
func (n *Node) report(outcome *watch, err error) {
	if err == nil || n.databaseUp() && n.databaseCheck.Do(n.life, 0) == nil {
		outcome.note(err)
	}
}

func (n *Node) prune(ctx context.Context) error {
	_, err := n.store.Prune(ctx, n.settings.Retention, n.settings.DeadRetention)
	return errors.Join(err, n.store.PruneAudit(ctx, n.settings.DeadRetention))
}
