package server

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/jmsg-relay/jmsg/conf"
	"github.com/jmsg-relay/jmsg/internal/access"
	"github.com/jmsg-relay/jmsg/internal/broker/embedded"
	"github.com/jmsg-relay/jmsg/internal/broker/rabbit"
	"github.com/jmsg-relay/jmsg/internal/coalesce"
	"github.com/jmsg-relay/jmsg/internal/metrics"
	"github.com/jmsg-relay/jmsg/internal/publish"
	"github.com/jmsg-relay/jmsg/internal/secrets"
	"github.com/jmsg-relay/jmsg/internal/spool"
	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/internal/topology"
	"github.com/jmsg-relay/jmsg/internal/tracing"
	"github.com/jmsg-relay/jmsg/model"
	"github.com/jmsg-relay/jmsg/relay"
)

// What the data folder holds.
const (
	databaseFile = "jmsg.db"
	lockFile     = "jmsg.lock"
	lastGoodFile = "last-good.json"
	spoolFolder  = "spool"
)

// broker is RabbitMQ or the embedded one.
type broker interface {
	relay.Broker
	topology.Broker
	Depths(ctx context.Context, sources []model.Source) ([]model.Depth, error)
	Err() error
	// Refusal says why a queue cannot be read although the broker is there.
	Refusal() error
	Close() error
}

func (n *Node) lockDataDir() error {
	lock, err := lockFolder(n.settings.DataDir)
	if err == nil {
		n.onClose(func(context.Context) error { return lock.Unlock() })
	}
	return err
}

func lockFolder(dir string) (*flock.Flock, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("making data-dir: %w", err)
	}
	lock := flock.New(filepath.Join(dir, lockFile))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("locking data-dir: %w", err)
	}
	if !locked {
		return nil, fmt.Errorf("data-dir %s is locked by another jmsg: stop that one, or give each node a folder of its own", dir)
	}
	return lock, nil
}

func openStore(settings conf.Settings) (*store.Store, error) {
	if !settings.Embedded() {
		return store.OpenMySQL(settings.MySQLDSN)
	}
	// SQLite would make the file, which holds bodies and secrets, readable by all. It reports any failure here itself.
	path := filepath.Join(settings.DataDir, databaseFile)
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = file.Close()
	}
	return store.OpenSQLite(path)
}

func (n *Node) openDatabase() (err error) {
	if n.store, err = openStore(n.settings); err != nil {
		return err
	}
	n.onClose(func(context.Context) error { return n.store.Close() })
	n.keyring = access.NewKeyring(n.store.Tokens, n.settings.AdminToken)
	n.database = &database{
		store: n.store, kind: "mysql", mayMigrate: n.settings.Migrate, booted: n.booted, fail: n.fail,
		reached: newWatch(n.log, "reaching the database"), writes: newWatch(n.log, "writing to the database"),
	}
	n.database.check = coalesce.New(n.database.runCheck)
	if n.settings.Embedded() {
		n.database.kind = "sqlite"
		// The broker needs its tables, and a file is not worth waiting for.
		if err := n.database.migrate(n.life); err != nil {
			return err
		}
		n.releaseLeases()
	}
	return nil
}

func (n *Node) openObservers() error {
	tracer, err := tracing.New(n.life, n.settings.Node, n.options.Version, n.log)
	if err != nil {
		n.log.Error("the node runs without traces", "error", err)
	}
	n.metrics = metrics.New(n.options.Version, func() metrics.Levels { return n.levels.get() })
	n.observers = &observers{
		metrics: n.metrics, rates: n.metrics.NewRateWriter(n.store.Rates), tracer: tracer, onAttempt: n.options.OnAttempt,
		counts: n.store.Counts, database: n.database,
	}
	for _, last := range []job{tracer.Close, n.observers.saveRates} {
		n.onClose(func(ctx context.Context) error {
			ctx, cancel := context.WithTimeout(ctx, lastWordsWait)
			defer cancel()
			return last(ctx)
		})
	}
	return nil
}

func (n *Node) openConfiguration() error {
	folder, err := secrets.Open(n.settings.SecretsDir)
	if err != nil {
		return err
	}
	n.plan = &plan{current: relay.Plan{Nodes: []string{n.settings.Node}}}
	n.configuration = &configuration{
		store: n.store.Config, events: n.store.Events, database: n.database, metrics: n.metrics, plan: n.plan, secrets: folder, log: n.log,
		readable: newWatch(n.log, "reading the configuration"),
	}
	n.store.Events.NoteDeaths(true) // the journal can be read before the tables are
	n.configuration.reading = coalesce.New(n.configuration.read)
	n.lastGood = &lastGood{
		path: filepath.Join(n.settings.DataDir, lastGoodFile), databaseName: databaseName(n.settings.MySQLDSN),
		configuration: n.configuration, keyring: n.keyring, log: n.log,
	}
	return nil
}

func (n *Node) openBroker() error {
	kind, open := "rabbitmq", n.openRabbitMQ
	if n.settings.Embedded() {
		kind, open = "embedded", n.openEmbeddedBroker
	}
	if err := open(); err != nil {
		return err
	}
	n.declarer = &declarer{
		broker: n.broker, brokerKind: kind, configuration: n.configuration, database: n.database, plan: n.plan, log: n.log,
		reconciler: topology.New(topology.Options{
			Broker: n.broker, Store: n.store.Topology, NewConfig: relay.NewConfig, Trusted: n.settings.TrustedQueues, Logger: n.log,
		}),
		requests: make(chan chan struct{}), brokerReached: newWatch(n.log, "reaching the broker"),
	}
	return nil
}

// embeddedTransport lets the sender write to the embedded broker.
type embeddedTransport struct{ *embedded.Broker }

func (t embeddedTransport) Ping(context.Context) error { return t.Err() }

func (n *Node) openEmbeddedBroker() error {
	b, err := embedded.Open(n.life, n.store.Queues)
	if err != nil {
		return err
	}
	n.broker, n.transport = b, embeddedTransport{b}
	n.onClose(func(context.Context) error { return b.Close() })
	return nil
}

func (n *Node) openRabbitMQ() (err error) {
	s := n.settings
	if n.broker, err = rabbit.New(rabbit.Config{URLs: s.AMQPURLs, Heartbeat: s.Heartbeat, Node: s.Node}); err != nil {
		return err
	}
	n.onClose(func(context.Context) error { return n.broker.Close() })
	n.pool, err = publish.NewPool(publish.Options{
		DialOptions: publish.DialOptions{URLs: s.AMQPURLs, Name: "jmsg " + s.Node + " send", Heartbeat: s.Heartbeat, SendTimeout: s.SendTimeout},
		MaxPoolSize: s.MaxPoolSize, ReceiveTimeout: s.ReceiveTimeout,
	})
	if err != nil {
		return err
	}
	n.transport = n.pool
	n.onClose(func(ctx context.Context) error {
		n.pool.Close(ctx)
		return nil
	})
	return nil
}

func (n *Node) openSender() (err error) {
	n.sending = &sending{
		transport: n.transport, spoolless: n.settings.MaxSpoolBytes == 0, booted: n.booted, database: n.database,
		configuration: n.configuration, declarer: n.declarer, lastGood: n.lastGood, metrics: n.metrics, tracer: n.observers.tracer,
	}
	options := spool.Options{SendLogDir: n.settings.SendLogDir, Known: n.sending.expectedRoutable, NeverSpoolOrdered: true, Logger: n.log}
	// The embedded broker is on the same disk that a spool would be.
	if !n.settings.Embedded() {
		options.Dir, options.MaxBytes = filepath.Join(n.settings.DataDir, spoolFolder), n.settings.MaxSpoolBytes
	}
	// This runs once the sender has closed, and so tells what stays in the spool.
	n.onClose(func(ctx context.Context) error {
		if n.presence != nil {
			n.presence.leave(ctx)
		}
		return nil
	})
	if n.sending.sender, err = spool.NewSender(n.transport, options); err == nil {
		n.onClose(n.sending.sender.Close)
	}
	return err
}

// openRelay is the last step that can fail, so Wait is the one to stop the relay.
func (n *Node) openRelay() error {
	authorities, err := loadAuthorities(n.settings.ConsumerCA)
	if err != nil {
		return fmt.Errorf("reading consumer-ca: %w", err)
	}
	n.consumerCertificate, err = loadCertificate("consumer-cert and consumer-key", n.settings.ConsumerCert, n.settings.ConsumerKey)
	if err != nil {
		return err
	}
	var clientCertificate func() *tls.Certificate
	if n.consumerCertificate != nil {
		clientCertificate = n.consumerCertificate.current.Load
	}
	options := relay.Options{
		Broker: n.metrics.Broker(n.broker), Store: n.metrics.Store(n.store.Deliveries),
		Node: n.settings.Node, RootCAs: authorities, DenyNetworks: n.settings.DenyNetworks,
		ClientCertificate: clientCertificate, Proxy: n.settings.ConsumerProxy, NoProxy: n.settings.ConsumerNoProxy,
		MaxBodyBytes: n.settings.MaxInflightBytes, Writable: n.database.writable, LostLeases: n.store.Deliveries.LostLeases,
		Reserve: n.store.Deliveries.Reserve,
		Reload:  n.configuration.reload, OnAttempt: n.observers.attempted, Logger: n.log,
	}
	if n.journal != nil {
		options.Journal, options.JournalBehind = n.journal.Append, n.journal.MayHoldOutcomes
	}
	n.relay = relay.New(options)
	n.plan.relay = n.relay
	return nil
}

// joinReports makes the parts that tell of all the others.
func (n *Node) joinReports(startedAt time.Time) {
	n.presence = &presence{
		id: model.NewID(), alone: n.settings.Embedded(),
		identity: model.NodeStatus{Name: n.settings.Node, Version: n.options.Version, URL: n.url, StartedAt: startedAt},
		store:    n.store.Nodes, database: n.database, declarer: n.declarer, plan: n.plan, relay: n.relay, sender: n.sending.sender, pool: n.pool,
		journal: n.journal,
	}
	if !n.presence.alone {
		n.presence.folder = folderID(n.settings.DataDir)
	}
	n.overview = &overview{
		life: n.life, counts: n.store.Counts, nodes: n.store.Nodes, booted: n.booted,
		database: n.database, configuration: n.configuration, declarer: n.declarer, presence: n.presence,
	}
	n.overview.gathering = coalesce.New(n.overview.gatherFigures)
	n.levels = &levels{overview: n.overview, presence: n.presence, database: n.database, tasks: n.store.Tasks, requests: make(chan chan struct{})}
}

// loadAuthorities returns the system's together with those in the file, or nil if there is no file.
func loadAuthorities(path string) (*x509.CertPool, error) {
	if path == "" {
		return nil, nil
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	pool, err := x509.SystemCertPool()
	if err == nil && !pool.AppendCertsFromPEM(content) {
		err = fmt.Errorf("%s holds no certificate in PEM form", path)
	}
	return pool, err
}
