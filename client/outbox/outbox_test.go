package outbox_test

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"strconv"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"
	"gorm.io/driver/mysql"
	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/client"
	"github.com/jmsg-relay/jmsg/client/outbox"
	"github.com/jmsg-relay/jmsg/internal/publish"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

// shop is an application with a database, and a broker that knows the name "a".
type shop struct {
	*testing.T
	db      *sql.DB
	box     *outbox.Outbox
	client  *client.Client
	channel *amqp.Channel
	proxy   *testrig.Proxy
}

func newShop(t *testing.T) *shop {
	t.Parallel()
	s, broker, quiet := &shop{T: t}, testrig.AMQP(t), slog.New(slog.DiscardHandler)
	conn, err := amqp.Dial(broker)
	require.NoError(t, err)
	s.channel, err = conn.Channel()
	require.NoError(t, err)
	_, err = s.channel.QueueDeclare("q", true, false, false, false, nil)
	require.NoError(t, errors.Join(err, s.channel.ExchangeDeclare(model.EntryExchange, "direct", true, false, false, false, nil)))
	s.bind("a")
	s.db, err = sql.Open("mysql", testrig.MySQL(t))
	require.NoError(t, err)
	s.proxy, broker = testrig.ProxyURL(t, broker)
	s.client, err = client.New(client.Config{URLs: []string{broker}, Logger: quiet, SendTimeout: time.Minute, ReceiveTimeout: time.Minute})
	require.NoError(t, err)
	s.box, err = outbox.New(outbox.Options{PollInterval: 10 * time.Millisecond, RetryInterval: time.Hour, Logger: quiet})
	require.NoError(t, err)
	require.NoError(t, s.box.CreateTable(t.Context(), s.db))
	t.Cleanup(func() { _ = errors.Join(s.client.Close(context.Background()), s.db.Close(), conn.Close()) })
	return s
}

func (s *shop) bind(name string) {
	require.NoError(s, s.channel.QueueBind("q", name, model.EntryExchange, false, nil))
}

func (s *shop) begin() *sql.Tx {
	tx, err := s.db.BeginTx(s.Context(), nil)
	require.NoError(s, err)
	return tx
}

func (s *shop) write(tx outbox.Execer, name, orderKey string) string {
	id, err := s.box.Write(s.Context(), tx, client.Message{Name: name, OrderKey: orderKey})
	require.NoError(s, err)
	return id
}

// forward runs one round, and returns the IDs that have reached the queue.
func (s *shop) forward() (ids []string) {
	_, err := s.box.ForwardOnce(s.Context(), s.db, s.client)
	require.NoError(s, err)
	for _, m := range s.arrived() {
		ids = append(ids, m.ID.String())
	}
	return ids
}

func (s *shop) arrived() (messages []model.Received) {
	for {
		d, found, err := s.channel.Get("q", true)
		require.NoError(s, err)
		if !found {
			return messages
		}
		messages = append(messages, publish.Decode(&d, time.Now()))
	}
}

func TestOnlyCommittedMessagesAreSentWhateverTheOrderOfCommits(t *testing.T) {
	s := newShop(t)
	slow, undone := s.begin(), s.begin()
	late := s.write(slow, "a", "")
	s.write(undone, "a", "")
	early := s.write(s.db, "a", "")
	require.Equal(t, []string{early}, s.forward())
	require.NoError(t, errors.Join(slow.Commit(), undone.Rollback()))
	require.Equal(t, []string{late}, s.forward())
	require.Empty(t, s.forward())
}

func TestEveryFieldOfAMessageWrittenThroughGormArrives(t *testing.T) {
	s := newShop(t)
	orm, err := gorm.Open(mysql.New(mysql.Config{Conn: s.db}))
	require.NoError(t, err)
	m := client.Message{
		Name: "A", Body: make([]byte, 65536), ContentType: "t", ContentEncoding: "e", IdempotencyKey: "🔑", OrderKey: "🗝",
		DeliverAt: time.Now().UTC().Truncate(time.Second), Meta: map[string]string{"m": "v"}, TraceParent: "p", TraceState: "s",
	}
	require.NoError(t, orm.Transaction(func(tx *gorm.DB) error {
		_, err := s.box.Write(t.Context(), tx.Statement.ConnPool, m)
		return err
	}))
	_, err = s.box.ForwardOnce(t.Context(), s.db, s.client)
	require.NoError(t, err)
	got := s.arrived()[0].Message
	require.Equal(t, model.Message{
		ID: model.KeyedID("a", "🔑"), Name: "a", Body: m.Body, ContentType: "t", ContentEncoding: "e", IdempotencyKey: "🔑", OrderKey: "🗝",
		DeliverAt: m.DeliverAt, Meta: m.Meta, TraceParent: "p", TraceState: "s", SentAt: got.SentAt,
	}, got)

	_, err = s.box.Write(t.Context(), s.db, client.Message{Name: "a", Body: make([]byte, 65537)})
	require.ErrorIs(t, err, client.ErrTooLarge)
	_, err = s.box.Write(t.Context(), s.db, client.Message{})
	require.ErrorIs(t, err, client.ErrInvalid)
}

func TestRowsOutliveAnOutage(t *testing.T) {
	s := newShop(t)
	id := s.write(s.db, "a", "")
	s.proxy.Refuse()
	_, err := s.box.ForwardOnce(t.Context(), s.db, s.client)
	require.ErrorIs(t, err, client.ErrUnavailable)
	require.NoError(t, s.proxy.Heal())
	require.Equal(t, []string{id}, s.forward())
}

func TestAnUnknownNameWaitsAndKeepsItsOrder(t *testing.T) {
	s := newShop(t)
	first := s.write(s.db, "new", "k")
	require.Empty(t, s.forward())
	s.bind("new")
	second, other := s.write(s.db, "new", "k"), s.write(s.db, "a", "k")
	require.Equal(t, []string{other}, s.forward())
	_, err := s.db.Exec("UPDATE jmsg_outbox SET retry_at = NULL WHERE last_error LIKE '%no queue%'")
	require.NoError(t, err)
	require.Equal(t, []string{first, second}, s.forward())
}

func TestAFullQueueHoldsUpOnlyItsRowsAndTheirOrderKeys(t *testing.T) {
	s := newShop(t)
	_, err := s.channel.QueueDeclare("full", true, false, false, false, amqp.Table{"x-max-length": 0, "x-overflow": "reject-publish"})
	require.NoError(t, errors.Join(err, s.channel.QueueBind("full", "b", model.EntryExchange, false, nil)))
	tx := s.begin()
	first := s.write(tx, "b", "k")
	for range 99 {
		s.write(tx, "b", "")
	}
	second, free := s.write(tx, "a", "k"), s.write(tx, "a", "other")
	require.NoError(t, tx.Commit())
	require.Equal(t, []string{free}, append(s.forward(), s.forward()...))

	require.NoError(t, s.channel.QueueUnbind("full", "b", model.EntryExchange, nil))
	s.bind("b")
	_, err = s.db.Exec("UPDATE jmsg_outbox SET retry_at = UTC_TIMESTAMP() WHERE refused AND order_key = 'k'")
	require.NoError(t, err)
	require.Equal(t, []string{first, second}, s.forward())
}

func TestARowThatAnotherForwarderHoldsIsNotOvertaken(t *testing.T) {
	s := newShop(t)
	first, second, free := s.write(s.db, "a", "k"), s.write(s.db, "a", "k"), s.write(s.db, "a", "other")
	holder := s.begin()
	_, err := holder.Exec("SELECT id FROM jmsg_outbox WHERE id = 1 FOR UPDATE")
	require.NoError(t, err)
	require.Equal(t, []string{free}, s.forward())
	require.NoError(t, holder.Rollback())
	require.Equal(t, []string{first, second}, s.forward())
}

func TestSeveralForwardersSendEachRowOnceAndInOrder(t *testing.T) {
	s := newShop(t)
	want, got, tx := map[string][]string{}, map[string][]string{}, s.begin()
	for i := range 350 {
		key := strconv.Itoa(i % 130)
		want[key] = append(want[key], s.write(tx, "a", key))
	}
	require.NoError(t, tx.Commit())
	ctx, stop := context.WithCancel(t.Context())
	var forwarders sync.WaitGroup
	for range 3 {
		forwarders.Go(func() { s.box.Forward(ctx, s.db, s.client) })
	}
	testrig.WaitFor(t, "an empty table", func() bool {
		left := 1
		return s.db.QueryRow("SELECT COUNT(*) FROM jmsg_outbox").Scan(&left) == nil && left == 0
	})
	stop()
	forwarders.Wait()
	for _, m := range s.arrived() {
		got[m.OrderKey] = append(got[m.OrderKey], m.ID.String())
	}
	require.Equal(t, want, got)
}
