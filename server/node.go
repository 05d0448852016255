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
	"sync/atomic"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/jmsg-relay/jmsg/conf"
	"github.com/jmsg-relay/jmsg/internal/access"
	"github.com/jmsg-relay/jmsg/internal/coalesce"
	"github.com/jmsg-relay/jmsg/internal/publish"
	"github.com/jmsg-relay/jmsg/internal/spool"
	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/internal/tasks"
	"github.com/jmsg-relay/jmsg/internal/topology"
	"github.com/jmsg-relay/jmsg/model"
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

// Node is one running gateway.
type Node struct {
	options   Options
	settings  conf.Settings
	log       *slog.Logger
	id        model.ID
	startedAt time.Time
	url       string

	store       *store.Store
	keyring     *access.Keyring
	broker      broker
	transport   spool.Transport
	pool        *publish.Pool // nil on the embedded broker
	sender      *spool.Sender
	keeper      *topology.Keeper
	relay       *relay.Relay
	tasks       *tasks.Service // nil on the embedded broker
	listener    net.Listener
	http        *http.Server
	cron        *cron.Cron
	certificate certificate
	// closers undo the start, last first.
	closers []func(context.Context) error

	// life ends once nothing needs the periodic jobs. background counts the goroutines that live as long.
	life       context.Context
	end        context.CancelFunc
	background sync.WaitGroup
	// booted is closed after the first try at the database and the broker, whatever came of it.
	booted chan struct{}
	// fatal takes the error that the node cannot go on after.
	fatal chan error

	migrated                      atomic.Bool
	database, brokerState, tables *watch
	databaseCheck, reload         *coalesce.Job
	// config is nil until the tables have been read. declared is the last one that the keeper has worked on.
	config, declared atomic.Pointer[model.Config]
	declareRequests  chan chan struct{}
	lastGood         lastGood
	plan             plan
	presence         presence
	figures          figures
	observers
}

// Start opens the node's parts and serves. It does not wait for RabbitMQ or MySQL. The caller must call Wait.
func Start(options Options) (*Node, error) {
	if err := options.Settings.Check(); err != nil {
		return nil, err
	}
	n := &Node{
		options: options, settings: options.Settings, log: options.Logger, id: model.NewID(), startedAt: time.Now().UTC(),
		booted: make(chan struct{}), fatal: make(chan error, 1), declareRequests: make(chan chan struct{}),
		database:    newWatch(options.Logger, "reaching the database"),
		brokerState: newWatch(options.Logger, "reaching the broker"),
		tables:      newWatch(options.Logger, "reading the configuration"),
	}
	n.life, n.end = context.WithCancel(context.Background())
	n.databaseCheck, n.reload, n.figures.job = coalesce.New(n.checkDatabase), coalesce.New(n.readConfig), coalesce.New(n.gatherFigures)
	n.plan.Nodes = []string{n.settings.Node}
	for _, open := range []func() error{n.lockDataDir, n.listen, n.openStore, n.openObservers, n.openBroker, n.openSender, n.openTasks, n.openRelay} {
		if err := open(); err != nil {
			n.end()
			return nil, errors.Join(err, n.close())
		}
	}
	n.serve()
	n.background.Go(n.keepTopology)
	n.background.Go(n.boot)
	n.background.Go(n.gatherLevels)
	n.startJobs()
	n.log.Info("serving", "url", n.url, "node", n.settings.Node, "version", options.Version, "broker", n.brokerKind(), "database", n.databaseKind())
	return n, nil
}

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
	<-n.cron.Stop().Done()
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
	stopping.Go(n.leave)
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
