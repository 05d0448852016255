package outbox_test

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/client"
	"github.com/jmsg-relay/jmsg/client/outbox"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func (s *shop) exec(statement string) {
	s.Helper()
	_, err := s.db.Exec(statement)
	require.NoError(s, err)
}

// round runs one, and returns what has reached the queue.
func (s *shop) round() []model.Received {
	s.Helper()
	_, err := s.box.ForwardOnce(s.Context(), s.db, s.client)
	require.NoError(s, err)
	return s.arrived()
}

func (s *shop) bodies() (bodies []string) {
	s.Helper()
	for _, m := range s.round() {
		bodies = append(bodies, string(m.Body))
	}
	return bodies
}

func (s *shop) lastError(body string) (reason string) {
	require.NoError(s, s.db.QueryRow("SELECT COALESCE(last_error, '') FROM jmsg_outbox WHERE body = ?", body).Scan(&reason))
	return reason
}

func TestEveryPlainColumnArrives(t *testing.T) {
	s := newShop(t)
	before := time.Now().Truncate(time.Second)
	s.exec(`INSERT INTO jmsg_outbox (name, body, order_key, idempotency_key, content_type, content_encoding, deliver_at, meta, traceparent, tracestate)
VALUES (' A ', X'00FF', ' 🗝', '🔑', 't', 'e', FROM_UNIXTIME(1700000000.25), JSON_OBJECT('Shop', 'köln', 'n', 7, 'none', NULL), 'p', 's')`)
	s.exec(`INSERT INTO jmsg_outbox (name, body, delay_seconds) VALUES ('a', JSON_OBJECT('id', 1), 3600), ('a', 'text', NULL)`)
	got := s.round()
	require.Len(t, got, 3)
	require.Equal(t, model.Message{
		ID: model.KeyedID("a", "🔑"), Name: "A", Body: []byte{0, 255}, ContentType: "t", ContentEncoding: "e", IdempotencyKey: "🔑", OrderKey: "🗝",
		DeliverAt: time.UnixMilli(1700000000250).UTC(), Meta: map[string]string{"shop": "köln", "n": "7"}, TraceParent: "p", TraceState: "s", SentAt: got[0].SentAt,
	}, got[0].Message)
	assert.Equal(t, "application/json", got[1].ContentType)
	assert.WithinRange(t, got[1].DeliverAt, before.Add(time.Hour), time.Now().Add(time.Hour))
	assert.Equal(t, "application/octet-stream", got[2].ContentType)
}

func TestAPlainRowKeepsItsIDAndSharesItWithNoOther(t *testing.T) {
	s := newShop(t)
	const insert = "INSERT INTO jmsg_outbox (name, body) VALUES ('a', 'same'), ('a', 'same')"
	s.exec(insert)
	s.exec("CREATE TABLE kept LIKE jmsg_outbox")
	s.exec("INSERT INTO kept SELECT * FROM jmsg_outbox")
	first := s.forward()
	require.NotEqual(t, first[0], first[1])

	s.exec("INSERT INTO jmsg_outbox SELECT * FROM kept") // as if the forwarder had died before its commit
	require.Equal(t, first, s.forward())

	s.exec("TRUNCATE jmsg_outbox")
	s.exec(insert)
	require.NotContains(t, first, s.forward()[0])
}

func TestAPlainRowThatCannotBeSentSaysWhyAndHoldsOnlyItsKey(t *testing.T) {
	s := newShop(t)
	s.exec(`INSERT INTO jmsg_outbox (name, body, order_key, meta) VALUES
('a', 'bad meta', 'k', 'shop=berlin'), ('a', 'after meta', 'k ', NULL), ('typo', 'bad name', 'l', NULL), ('a', 'after name', 'l', NULL),
('typo', 'no key', '', NULL), ('a', 'free', '', NULL)`)
	require.Equal(t, []string{"free"}, s.bodies())
	assert.Contains(t, s.lastError("bad meta"), "meta must be a JSON object")
	assert.Contains(t, s.lastError("bad name"), "no queue")
	s.exec(`INSERT INTO jmsg_outbox (name, body, order_key) VALUES ('a', 'late', ' k'), ('a', 'free', '')`)
	require.Equal(t, []string{"free"}, s.bodies())
	backlog, err := s.box.Backlog(t.Context(), s.db)
	require.NoError(t, err)
	assert.Equal(t, [2]int64{6, 3}, [2]int64{backlog.Rows, backlog.Failing})
	assert.Positive(t, backlog.Oldest.V)

	s.exec("UPDATE jmsg_outbox SET name = 'a', meta = NULL, retry_at = NULL")
	require.Equal(t, []string{"bad meta", "bad name", "no key", "after meta", "after name", "late"}, s.bodies())
	stats := s.box.Stats()
	assert.Equal(t, [2]int64{8, 3}, [2]int64{stats.Sent, stats.TurnedDown})
}

func TestRowsThatAreAlwaysDueAndAlwaysFailHoldUpOnlyTheirKeys(t *testing.T) {
	s := newShop(t)
	// Each is due again long before the others have been tried. Their key's later rows would fill a round too.
	s.exec("INSERT INTO jmsg_outbox (name, body, order_key) VALUES ('', 'x', 'k')" + strings.Repeat(", ('', 'x', NULL)", 300) +
		strings.Repeat(", ('a', 'behind', 'k')", 100) + ", ('a', 'retried', NULL), ('a', 'new', 'l')")
	s.exec("UPDATE jmsg_outbox SET retry_at = UTC_TIMESTAMP(), refused = TRUE WHERE name = '' OR body = 'retried'")
	box, err := outbox.New(outbox.Options{PollInterval: 10 * time.Millisecond, RetryInterval: time.Millisecond, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var forwarder sync.WaitGroup
	forwarder.Go(func() { box.Forward(ctx, s.db, s.client) })
	testrig.WaitFor(t, "two rows to be sent", func() bool { return box.Stats().Sent >= 2 })
	stop()
	forwarder.Wait()
	arrived := s.arrived()
	require.Len(t, arrived, 2)
	assert.ElementsMatch(t, []string{"new", "retried"}, []string{string(arrived[0].Body), string(arrived[1].Body)})
}

func TestARowShowsAnOutageAndStaysDue(t *testing.T) {
	s := newShop(t)
	s.exec("INSERT INTO jmsg_outbox (name, body) VALUES ('a', 'x')")
	s.proxy.Refuse()
	_, err := s.box.ForwardOnce(t.Context(), s.db, s.client)
	require.ErrorIs(t, err, client.ErrUnavailable)
	assert.Equal(t, err.Error(), s.lastError("x"))
	assert.Equal(t, err.Error(), s.box.Stats().Trouble)
	require.NoError(t, s.proxy.Heal())
	require.Equal(t, []string{"x"}, s.bodies())
	assert.Empty(t, s.box.Stats().Trouble)
}

func TestWhatAnOlderForwarderPutsOffIsSentAtOnce(t *testing.T) {
	s := newShop(t)
	s.exec("INSERT INTO jmsg_outbox (name, body, order_key) VALUES ('a', '1', 'k'), ('a', '2', 'k')")
	s.exec(`UPDATE jmsg_outbox SET retry_at = UTC_TIMESTAMP() + INTERVAL 1 HOUR,
last_error = 'the headers column cannot be read: unexpected end of JSON input' WHERE id = 1`)
	require.Equal(t, []string{"1", "2"}, s.bodies())
}

const releasedSchema = `CREATE TABLE jmsg_outbox (
  id BIGINT UNSIGNED NOT NULL AUTO_INCREMENT PRIMARY KEY, name VARBINARY(255) NOT NULL, order_key VARBINARY(255) NULL,
  headers MEDIUMBLOB NOT NULL, body MEDIUMBLOB NOT NULL, retry_at DATETIME(6) NULL, last_error VARBINARY(1000) NULL,
  refused BOOLEAN NOT NULL DEFAULT FALSE, KEY by_order_key (order_key, retry_at))`

func TestAReleasedTableWorksAsItIsAndCanBeExtended(t *testing.T) {
	s := newShop(t)
	describe := func() (definition string) {
		require.NoError(t, s.db.QueryRow(`SELECT GROUP_CONCAT(CONCAT_WS(' ', column_name, column_type, is_nullable) ORDER BY ordinal_position)
FROM information_schema.columns WHERE table_schema = DATABASE()`).Scan(&definition))
		return definition
	}
	fresh := describe()
	s.exec("DROP TABLE jmsg_outbox")
	s.exec(releasedSchema)
	id := s.write(s.db, "a", "k")
	backlog, err := s.box.Backlog(t.Context(), s.db)
	require.NoError(t, err)
	assert.False(t, backlog.Oldest.Valid)
	require.Equal(t, []string{id}, s.forward())

	id = s.write(s.db, "a", "k")
	var starting sync.WaitGroup
	for range 3 {
		starting.Go(func() { assert.NoError(t, s.box.Migrate(t.Context(), s.db)) })
	}
	starting.Wait()
	require.Equal(t, fresh, describe())
	s.exec("INSERT INTO jmsg_outbox (name, body, order_key) VALUES ('a', 'plain', 'k')")
	ids := s.forward()
	require.Len(t, ids, 2)
	require.Equal(t, id, ids[0])

	s.exec("ALTER TABLE jmsg_outbox DROP COLUMN refused")
	require.ErrorContains(t, s.box.Migrate(t.Context(), s.db), "is not an outbox")
}

func TestDeletingWaitsForNoOpenTransaction(t *testing.T) {
	s := newShop(t)
	var want []string
	for i := range 20 {
		if i%10 == 5 {
			open := s.begin()
			defer func() { require.NoError(t, open.Rollback()) }()
			s.write(open, "a", "")
		}
		want = append(want, s.write(s.db, "a", ""))
	}
	s.exec("ANALYZE TABLE jmsg_outbox")
	require.Equal(t, want, s.forward())
}
