package testrig_test

import (
	"database/sql"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

func channelOn(t *testing.T, url string) *amqp.Channel {
	t.Helper()
	conn, err := amqp.Dial(url)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	channel, err := conn.Channel()
	require.NoError(t, err)
	return channel
}

func TestVirtualHostsShareNothing(t *testing.T) {
	t.Parallel()
	_, err := channelOn(t, testrig.AMQP(t)).QueueDeclare("mine", true, false, false, false, nil)
	require.NoError(t, err)
	_, err = channelOn(t, testrig.AMQP(t)).QueueDeclarePassive("mine", true, false, false, false, nil)
	require.ErrorContains(t, err, "NOT_FOUND")
}

func TestDatabasesShareNothing(t *testing.T) {
	t.Parallel()
	for range 2 {
		db, err := sql.Open("mysql", testrig.MySQL(t))
		require.NoError(t, err)
		_, err = db.Exec("CREATE TABLE mine (id int)")
		require.NoError(t, err)
		require.NoError(t, db.Close())
	}
}
