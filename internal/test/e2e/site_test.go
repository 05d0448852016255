package e2e

import (
	"database/sql"
	"path/filepath"
	"testing"

	_ "github.com/glebarez/go-sqlite" // registers the driver
	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

// backEnds says where nodes keep things. The zero value is the embedded back ends.
type backEnds struct{ amqpURL, dsn string }

func newServers(t *testing.T) backEnds {
	t.Helper()
	return backEnds{testrig.AMQP(t), testrig.MySQL(t)}
}

// onBothBackEnds runs a test twice, each time with a node that is ready.
func onBothBackEnds(t *testing.T, test func(*testing.T, *node)) {
	t.Parallel()
	t.Run("embedded", func(t *testing.T) {
		t.Parallel()
		test(t, backEnds{}.start(t, "first"))
	})
	t.Run("servers", func(t *testing.T) {
		t.Parallel()
		test(t, newServers(t).start(t, "first"))
	})
}

// node is a running binary, and the test that talks to it.
type node struct {
	*testrig.Node
	backEnds
	t *testing.T
}

func (b backEnds) launch(t *testing.T, name string, flags ...string) *node {
	t.Helper()
	return &node{testrig.LaunchNode(t, testrig.NodeOptions{AMQPURL: b.amqpURL, MySQLDSN: b.dsn, Name: name, Flags: flags}), b, t}
}

func (b backEnds) start(t *testing.T, name string, flags ...string) *node {
	t.Helper()
	n := b.launch(t, name, flags...)
	require.NoError(t, n.WaitReady())
	return n
}

// sql changes the node's database behind its back, in one transaction.
func (n *node) sql(statements ...string) {
	n.t.Helper()
	if n.dsn == "" {
		runSQL(n.t, "sqlite", filepath.Join(n.DataDir, "jmsg.db")+"?_pragma=busy_timeout(60000)&_txlock=immediate", statements...)
		return
	}
	runSQL(n.t, "mysql", n.dsn, statements...)
}

func runSQL(t *testing.T, driver, dsn string, statements ...string) {
	t.Helper()
	db, err := sql.Open(driver, dsn)
	require.NoError(t, err)
	defer db.Close()
	tx, err := db.Begin()
	require.NoError(t, err)
	for _, statement := range statements {
		_, err := tx.Exec(statement)
		require.NoError(t, err, statement)
	}
	require.NoError(t, tx.Commit())
}

// channel is another program's way to the broker.
func (b backEnds) channel(t *testing.T) *amqp.Channel {
	t.Helper()
	conn, err := amqp.Dial(b.amqpURL)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	channel, err := conn.Channel()
	require.NoError(t, err)
	return channel
}

// awaitReaders waits until so many nodes read a queue, which must exist.
func (b backEnds) awaitReaders(t *testing.T, queue string, count int) {
	t.Helper()
	channel := b.channel(t)
	testrig.WaitFor(t, "the readers of "+queue, func() bool {
		state, err := channel.QueueDeclarePassive(queue, true, false, false, false, nil)
		require.NoError(t, err)
		return state.Consumers == count
	})
}
