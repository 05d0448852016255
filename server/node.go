// Package server is a node: it joins store, broker, sender, relay and API, runs their
// periodic jobs, and shuts them down in order.
package server

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/jmsg-relay/jmsg/conf"
	"github.com/jmsg-relay/jmsg/internal/access"
	"github.com/jmsg-relay/jmsg/internal/metrics"
	"github.com/jmsg-relay/jmsg/internal/publish"
	"github.com/jmsg-relay/jmsg/internal/spool"
	"github.com/jmsg-relay/jmsg/internal/sso"
	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/internal/tasks"
	"github.com/jmsg-relay/jmsg/relay"
)

// grace is how long open requests, to the API and to consumers, may go on once the node stops.
const grace = 20 * time.Second

// Options say how a node runs.
type Options struct {
	Settings conf.Settings
	Version  string
	Logger   *slog.Logger
	// OnAttempt is as in relay.Options.
	OnAttempt func(relay.Attempted)
	// OwnsProcess lets the node tune the garbage collector.
	OwnsProcess bool
}

// Node is one running gateway. It opens its parts, joins them and closes them, and they do the work.
type Node struct {
	options  Options
	settings conf.Settings
	log      *slog.Logger
	url      string

	// The exported methods of these four are most of api.Node.
	*database
	*configuration
	*sending
	*overview
	declarer  *declarer
	presence  *presence
	lastGood  *lastGood
	plan      *plan
	observers *observers
	levels    *levels
	journal   *journaling

	store     *store.Store
	keyring   *access.Keyring
	sso       *sso.Provider
	metrics   *metrics.Metrics
	broker    broker
	transport spool.Transport
	pool      *publish.Pool // nil on the embedded broker
	relay     *relay.Relay
	tasks     *tasks.Service
	listener  net.Listener
	http      *http.Server
	// These are nil without their settings.
	certificate, consumerCertificate *certificate
	// closers undo the start, last first.
	closers []func(context.Context) error

	// life ends once nothing needs the periodic jobs. background counts the goroutines that live as long.
	life       context.Context
	end        context.CancelFunc
	background sync.WaitGroup
	booted     booted
	// fatal takes the error that the node cannot go on after.
	fatal chan error
}

// Start opens the node's parts and serves. It does not wait for RabbitMQ or MySQL. The caller must call Wait.
func Start(options Options) (*Node, error) {
	if err := options.Settings.Check(); err != nil {
		return nil, err
	}
	startedAt := time.Now().UTC()
	n := &Node{options: options, settings: options.Settings, log: options.Logger, booted: make(booted), fatal: make(chan error, 1)}
	n.life, n.end = context.WithCancel(context.Background())
	for _, open := range []func() error{
		n.lockDataDir, n.listen, n.openDatabase, n.openObservers, n.openAccess, n.openConfiguration, n.openBroker, n.openSender, n.openTasks,
		n.openJournal, n.openRelay,
	} {
		if err := open(); err != nil {
			n.end()
			return nil, errors.Join(err, n.close())
		}
	}
	n.joinReports(startedAt)
	n.serve()
	n.background.Go(func() { n.declarer.run(n.life) })
	n.background.Go(n.boot)
	n.background.Go(func() { n.levels.gather(n.life) })
	if n.journal != nil {
		n.background.Go(func() { n.journal.Run(n.life) })
	}
	n.startJobs()
	n.log.Info("serving", "url", n.url, "node", n.settings.Node, "version", options.Version, "broker", n.declarer.brokerKind, "database", n.database.kind)
	return n, nil
}

// Enforce implements api.Node.
func (n *Node) Enforce(ctx context.Context) {
	_ = n.configuration.reload(ctx) // the change is made; the job tries again, and reports a failure
	n.declarer.declare(ctx)
}

// Wake implements api.Node.
func (n *Node) Wake() { n.relay.Wake() }

// URL is where this host reaches the API.
func (n *Node) URL() string { return n.url }

// Wait runs until ctx ends or the node cannot go on, and shuts the node down. It returns only the latter's cause.
func (n *Node) Wait(ctx context.Context) (cause error) {
	select {
	case <-ctx.Done():
	case cause = <-n.fatal:
	}
	n.log.Info("stopping")
	n.finishRequests()
	n.end()
	n.background.Wait()
	if err := n.close(); err != nil {
		n.log.Warn("not everything closed in good order", "error", err)
	}
	n.log.Info("stopped")
	return cause
}

func (n *Node) fail(err error) {
	select {
	case n.fatal <- err:
	default:
	}
}

// finishRequests stops intake and lets open requests end. The jobs go on meanwhile, to renew their leases.
func (n *Node) finishRequests() {
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	n.plan.freeze()
	var stopping sync.WaitGroup
	stopping.Go(func() { n.presence.leave(n.life) })
	stopping.Go(func() {
		if n.http.Shutdown(ctx) != nil {
			_ = n.http.Close() // only the listener can fail to close, and Shutdown has closed it
		}
	})
	if err := n.relay.Stop(ctx); err != nil {
		n.log.Warn("some outcomes are not recorded, so those deliveries will be repeated", "error", err)
	}
	stopping.Wait()
}

func (n *Node) onClose(closer func(context.Context) error) { n.closers = append(n.closers, closer) }

func (n *Node) close() (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	for _, closer := range slices.Backward(n.closers) {
		err = errors.Join(err, closer(ctx))
	}
	return err
}
