package testrig_test

import (
	"database/sql"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

func skipUnlessFull(t *testing.T) {
	t.Helper()
	if !testrig.Full() {
		t.Skip("starts several servers: set JMSG_TEST_FULL=1")
	}
}

func TestBrokerKeepsQueuesUntilWiped(t *testing.T) {
	skipUnlessFull(t)
	rabbit := testrig.PrivateRabbit(t, testrig.RabbitOptions{})
	_, err := channelOn(t, rabbit.URL()).QueueDeclare("kept", true, false, false, false, nil)
	require.NoError(t, err)

	require.NoError(t, rabbit.Restart())
	queues, err := rabbit.Ctl("list_queues", "name")
	require.NoError(t, err)
	require.Contains(t, queues, "kept")

	require.NoError(t, rabbit.Wipe())
	require.NoError(t, rabbit.Start())
	_, err = channelOn(t, rabbit.URL()).QueueDeclarePassive("kept", true, false, false, false, nil)
	require.ErrorContains(t, err, "NOT_FOUND")
}

func TestClusterNodesShareQueues(t *testing.T) {
	skipUnlessFull(t)
	cluster, err := testrig.StartCluster(2, testrig.RabbitOptions{})
	require.NoError(t, err)
	defer cluster.Close()
	_, err = channelOn(t, cluster[0].URL()).QueueDeclare("shared", true, false, false, false, nil)
	require.NoError(t, err)
	_, err = channelOn(t, cluster[1].URL()).QueueDeclarePassive("shared", true, false, false, false, nil)
	require.NoError(t, err)
}

func TestDatabaseKeepsRowsWhenKilled(t *testing.T) {
	skipUnlessFull(t)
	database := testrig.PrivateDatabase(t, testrig.DatabaseOptions{})
	db, err := sql.Open("mysql", database.DSN())
	require.NoError(t, err)
	defer db.Close()
	_, err = db.Exec("CREATE TABLE kept AS SELECT 7 AS n")
	require.NoError(t, err)

	database.Kill()
	require.NoError(t, database.Start())
	var n int
	require.NoError(t, db.QueryRow("SELECT n FROM kept").Scan(&n))
	require.Equal(t, 7, n)
}
