package broker_test

import (
	"context"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/jmsg-relay/jmsg/internal/broker/embedded"
	"github.com/jmsg-relay/jmsg/internal/broker/rabbit"
	"github.com/jmsg-relay/jmsg/internal/publish"
	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/internal/topology"
	"github.com/jmsg-relay/jmsg/model"
)

const patience = 30 * time.Second

var (
	plain = model.Source{Queue: "shop.default"}
	twin  = model.Source{Queue: "shop.default", Ordered: true}
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("net/http.(*persistConn).readLoop"), goleak.IgnoreAnyFunction("net/http.(*persistConn).writeLoop"))
}

type broker interface {
	topology.Broker
	Consume(ctx context.Context, source model.Source, prefetch int, take func(model.Received)) error
	Depths(ctx context.Context, sources []model.Source) ([]model.Depth, error)
	Err() error
	Close() error
}

type publisher interface {
	Publish(ctx context.Context, m *model.Message) error
	PublishBatch(ctx context.Context, messages []*model.Message) []error
}

// fixture is a broker on which the name "order" leads to one source.
type fixture struct {
	*testing.T
	broker
	publisher
	source model.Source
	// connect makes broker and publisher anew, over the same queues.
	connect func()
}

func onEmbedded(t *testing.T, source model.Source) *fixture {
	return onStore(t, openStore(t, filepath.Join(t.TempDir(), "jmsg.db")), source)
}

func openStore(t testing.TB, path string) *store.Store {
	s, err := store.OpenSQLite(path)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	require.NoError(t, s.Schema.Migrate(t.Context()))
	return s
}

func onStore(t *testing.T, s *store.Store, source model.Source) *fixture {
	f := &fixture{T: t, source: source}
	f.connect = func() {
		b, err := embedded.Open(t.Context(), s.Queues)
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, b.Close()) })
		f.broker, f.publisher = b, b
		f.bind("order", source)
	}
	f.connect()
	return f
}

func onRabbit(t *testing.T, source model.Source) *fixture {
	url := testrig.AMQP(t)
	return onRabbitAt(t, url, rabbit.Config{URLs: []string{url}}, source)
}

// onRabbitAt publishes to direct, and does all else as config says.
func onRabbitAt(t *testing.T, direct string, config rabbit.Config, source model.Source) *fixture {
	pool, err := publish.NewPool(publish.Options{DialOptions: publish.DialOptions{URLs: []string{direct}}, ReceiveTimeout: patience})
	require.NoError(t, err)
	t.Cleanup(func() { pool.Close(context.Background()) })
	f := &fixture{T: t, source: source, publisher: pool}
	f.connect = func() {
		b, err := rabbit.New(config)
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, b.Close()) })
		f.broker = b
	}
	f.connect()
	f.bind("order", source)
	return f
}

// onBoth runs a test against each broker.
func onBoth(t *testing.T, source model.Source, test func(f *fixture)) {
	t.Parallel()
	for name, open := range map[string]func(*testing.T, model.Source) *fixture{"embedded": onEmbedded, "rabbit": onRabbit} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(open(t, source))
		})
	}
}

func rawChannel(t *testing.T, url string) *amqp.Channel {
	conn, err := amqp.Dial(url)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	channel, err := conn.Channel()
	require.NoError(t, err)
	return channel
}

func entry(name string, source model.Source) model.Binding {
	return model.Binding{Exchange: model.EntryExchange, Key: name, Source: source}
}

func (f *fixture) bind(name string, source model.Source) {
	_, err := f.DeclareExchange(f.Context(), model.EntryExchange)
	require.NoError(f, err)
	_, err = f.DeclareQueue(f.Context(), source)
	require.NoError(f, err)
	require.NoError(f, f.Bind(f.Context(), entry(name, source)))
}

func prepared(t testing.TB, m model.Message) *model.Message {
	require.NoError(t, m.Prepare(time.Now(), model.MaxMessageBytes))
	return &m
}

// send publishes the numbers from first up to end.
func (f *fixture) send(first, end int) {
	var messages []*model.Message
	for _, n := range numbers(first, end) {
		messages = append(messages, prepared(f, model.Message{Name: "order", Body: []byte(strconv.Itoa(n))}))
	}
	for _, err := range f.PublishBatch(f.Context(), messages) {
		require.NoError(f, err)
	}
}

func (f *fixture) awaitDepth(ready, readers int) {
	f.Helper()
	want := model.Depth{Source: f.source, Ready: ready, Readers: readers}
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		depths, err := f.Depths(f.Context(), []model.Source{f.source})
		require.NoError(f, err)
		if depths[0] == want || time.Now().After(deadline) {
			require.Equal(f, want, depths[0])
			return
		}
	}
}

// reader is a running Consume.
type reader struct {
	t        *testing.T
	received chan model.Received
	stop     context.CancelFunc
	ended    chan error
}

func (f *fixture) read(prefetch int) *reader { return f.readFrom(f.source, prefetch) }

func (f *fixture) readFrom(source model.Source, prefetch int) *reader {
	ctx, stop := context.WithCancel(context.Background())
	r := &reader{t: f.T, received: make(chan model.Received, 4096), stop: stop, ended: make(chan error, 1)}
	go func(b broker) {
		r.ended <- b.Consume(ctx, source, prefetch, func(m model.Received) { r.received <- m })
	}(f.broker)
	return r
}

func await[T any](t *testing.T, c <-chan T) T {
	t.Helper()
	select {
	case value := <-c:
		return value
	case <-time.After(patience):
		require.FailNow(t, "nothing came")
		panic("unreachable")
	}
}

func (r *reader) take(count int) []model.Received {
	r.t.Helper()
	taken := make([]model.Received, count)
	for i := range taken {
		taken[i] = await(r.t, r.received)
	}
	return taken
}

func (r *reader) leave() {
	r.t.Helper()
	r.stop()
	require.NoError(r.t, await(r.t, r.ended))
}

func ackAll(messages []model.Received) []model.Received {
	for _, m := range messages {
		m.Ack()
	}
	return messages
}

func numbersOf(messages []model.Received) []int {
	found := make([]int, len(messages))
	for i, m := range messages {
		found[i], _ = strconv.Atoi(string(m.Body))
	}
	return found
}

func numbers(first, end int) []int {
	var all []int
	for n := first; n < end; n++ {
		all = append(all, n)
	}
	return all
}
