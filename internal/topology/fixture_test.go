package topology_test

import (
	"context"
	"database/sql"
	"errors"
	"path/filepath"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/broker/embedded"
	"github.com/jmsg-relay/jmsg/internal/broker/rabbit"
	"github.com/jmsg-relay/jmsg/internal/publish"
	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/internal/topology"
	"github.com/jmsg-relay/jmsg/model"
)

const patience = 30 * time.Second

type broker interface {
	topology.Broker
	Consume(ctx context.Context, source model.Source, prefetch int, take func(model.Received)) error
	Depths(ctx context.Context, sources []model.Source) ([]model.Depth, error)
}

// site is a broker and a database.
type site struct {
	*testing.T
	broker  broker
	store   *store.Store
	db      *sql.DB
	publish func(context.Context, *model.Message) error
	// url and dsn are empty on the embedded back ends.
	url, dsn string
}

func embeddedSite(t *testing.T) *site {
	path := filepath.Join(t.TempDir(), "jmsg.db")
	s := &site{T: t}
	s.store = s.migrated(store.OpenSQLite(path))
	s.openSQL("sqlite", "file:"+filepath.ToSlash(path)+"?_pragma=busy_timeout(30000)")
	s.restartEmbedded()
	return s
}

func (s *site) restartEmbedded() {
	b, err := embedded.Open(s.Context(), s.store.Queues)
	require.NoError(s, err)
	s.Cleanup(func() { require.NoError(s, b.Close()) })
	s.broker, s.publish = b, b.Publish
}

func rabbitSite(t *testing.T) *site {
	s := &site{T: t, url: testrig.AMQP(t), dsn: testrig.MySQL(t)}
	s.store = s.migrated(store.OpenMySQL(s.dsn))
	s.openSQL("mysql", s.dsn)
	pool, err := publish.NewPool(publish.Options{DialOptions: publish.DialOptions{URLs: []string{s.url}}, ReceiveTimeout: patience})
	require.NoError(t, err)
	t.Cleanup(func() { pool.Close(context.Background()) })
	s.broker, s.publish = s.dial(s.url), pool.Publish
	return s
}

func onBoth(t *testing.T, test func(*site)) {
	t.Parallel()
	for name, open := range map[string]func(*testing.T) *site{"embedded": embeddedSite, "rabbit": rabbitSite} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(open(t))
		})
	}
}

func (s *site) dial(url string) broker {
	b, err := rabbit.New(rabbit.Config{URLs: []string{url}})
	require.NoError(s, err)
	s.Cleanup(func() { require.NoError(s, b.Close()) })
	return b
}

func (s *site) migrated(opened *store.Store, err error) *store.Store {
	require.NoError(s, err)
	s.Cleanup(func() { _ = opened.Close() })
	require.NoError(s, opened.Schema.Migrate(s.Context()))
	return opened
}

func (s *site) openSQL(driver, dsn string) {
	db, err := sql.Open(driver, dsn)
	require.NoError(s, err)
	s.Cleanup(func() { _ = db.Close() })
	s.db = db
}

func (s *site) raw() *amqp.Channel {
	conn, err := amqp.Dial(s.url)
	require.NoError(s, err)
	s.Cleanup(func() { _ = conn.Close() })
	channel, err := conn.Channel()
	require.NoError(s, err)
	return channel
}

func (s *site) exec(statement string, args ...any) {
	s.Helper()
	_, err := s.db.ExecContext(s.Context(), statement, args...)
	require.NoError(s, err)
}

func (s *site) addName(name, exchange, priority string) {
	s.exec("INSERT INTO MessageConfig (MessageName, ExchangeName, Priority) VALUES (?, ?, ?)", name, exchange, priority)
}

// noExpressions serves where no consumer has one.
type noExpressions struct{ model.Expressions }

func newConfig(rows model.Rows) *model.Config { return model.NewConfig(rows, noExpressions{}) }

func (s *site) config() *model.Config {
	rows, err := s.store.Config.Load(s.Context())
	require.NoError(s, err)
	return newConfig(rows)
}

// reconciler returns a node's reconciler, for which every Maintain is a repair.
func (s *site) reconciler() *topology.Reconciler {
	return s.reconcilerOn(s.broker, s.store, time.Nanosecond)
}

func (s *site) reconcilerOn(b topology.Broker, st *store.Store, repairEvery time.Duration) *topology.Reconciler {
	return topology.New(topology.Options{Broker: b, Store: st.Topology, NewConfig: newConfig, RepairEvery: repairEvery})
}

func (s *site) sync(r *topology.Reconciler) *topology.Reconciler {
	s.Helper()
	require.NoError(s, r.Sync(s.Context()))
	return r
}

func (s *site) maintain(r *topology.Reconciler) {
	s.Helper()
	require.NoError(s, r.Maintain(s.Context(), s.config()))
}

func (s *site) send(name string) error {
	m := &model.Message{Name: name}
	require.NoError(s, m.Prepare(time.Now(), 0))
	return s.publish(s.Context(), m)
}

func (s *site) depths(sources []model.Source) map[string]int {
	depths, err := s.broker.Depths(s.Context(), sources)
	require.NoError(s, err)
	byName := map[string]int{}
	for _, depth := range depths {
		byName[depth.Source.Name()] = depth.Ready
	}
	return byName
}

// landsIn sends a message, and returns which of the sources it reached.
func (s *site) landsIn(name string, sources []model.Source) (queues []string) {
	s.Helper()
	before := s.depths(sources)
	if err := s.send(name); errors.Is(err, model.ErrUnknownMessage) {
		return nil
	} else {
		require.NoError(s, err)
	}
	after := s.depths(sources)
	for _, source := range sources {
		if after[source.Name()] > before[source.Name()] {
			queues = append(queues, source.Name())
		}
	}
	return queues
}

func names(sources []model.Source) (all []string) {
	for _, source := range sources {
		all = append(all, source.Name())
	}
	return all
}

// watched is a broker that tells of each change to a binding after making it.
type watched struct {
	topology.Broker
	after func(call string, b model.Binding)
}

func (w watched) Bind(ctx context.Context, b model.Binding) error {
	defer w.after("bind", b)
	return w.Broker.Bind(ctx, b)
}

func (w watched) Unbind(ctx context.Context, b model.Binding) error {
	defer w.after("unbind", b)
	return w.Broker.Unbind(ctx, b)
}
