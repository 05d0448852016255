package server_test

import (
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
	"github.com/jmsg-relay/jmsg/server"
)

func isReadOnly(s model.Status) bool { return s.Database.ReadOnly }

func isWritable(s model.Status) bool { return s.Database.Up && s.Database.Error == "" }

// The cases take turns on one private server, which is slow to start.
func TestAReadOnlyDatabase(t *testing.T) {
	t.Parallel()
	database := testrig.NewSwitchableDatabase(t)
	for name, test := range map[string]func(*testing.T, testrig.SwitchableDatabase){
		"is shown while sends and reads go on":  readOnlyIsShown,
		"is left when its address has moved":    readOnlyIsLeft,
		"is waited for if it lacks a migration": readOnlyCannotBeMigrated,
	} {
		database.SetReadOnly(false)
		t.Run(name, func(t *testing.T) { test(t, database) })
	}
}

func readOnlyIsShown(t *testing.T, database testrig.SwitchableDatabase) {
	settings := nodetest.Servers(t)
	settings.MySQLDSN = database.DSN()
	n := nodetest.Start(t, settings)
	n.Subscribe("order", testrig.NewConsumer(t).URL)
	earlier := n.Await(n.Send("order", "").ID, model.StateDelivered)
	assert.JSONEq(t, `{"status": "ready"}`, n.Call("GET /readyz", "").Is(200).Body)
	assert.Contains(t, n.Call("GET /metrics", "").Body, "\njmsg_database_read_only 0\n")

	database.SetReadOnly(true)
	assert.Contains(t, n.Call("PUT /v1/config/messages/other", "{}").Fails(503, model.CodeUnavailable).Detail, "the database is read-only")
	n.AwaitStatus("the read-only database", isReadOnly)
	// A node that starts now has no spool, so it is ready only once it has declared the queues.
	settings.DataDir, settings.MaxSpoolBytes = t.TempDir(), 0
	late := nodetest.Start(t, settings)
	var sent []model.SendResult
	for _, node := range []nodetest.Node{n, late} {
		status := node.AwaitStatus("the read-only database", isReadOnly)
		assert.True(t, status.Database.Up)
		assert.Contains(t, status.Consumers[0].Diagnosis, "the database is read-only")
		require.Len(t, status.Problems, 1)
		assert.Contains(t, status.Problems[0].Detail, "the database is read-only")
		assert.JSONEq(t, `{"status": "ready", "database": "read-only"}`, node.Call("GET /readyz", "").Is(200).Body)
		assert.Contains(t, node.Call("GET /metrics", "").Body, "\njmsg_database_read_only 1\n")
		node.Await(earlier.ID, model.StateDelivered)
		node.Call("GET /v1/config/messages/order", "").Is(200)
		sent = append(sent, node.Send("order", ""))
	}

	database.SetReadOnly(false)
	for _, result := range sent {
		n.Await(result.ID, model.StateDelivered)
	}
	for _, node := range []nodetest.Node{n, late} {
		assert.Empty(t, node.AwaitStatus("writes", isWritable).Problems)
		assert.Equal(t, 1, strings.Count(node.Log(), "writing to the database fails"))
		assert.NotContains(t, node.Log(), "the heartbeat fails")
	}
}

// The shared server stands for the new primary. It has the same database, with another name configured.
func readOnlyIsLeft(t *testing.T, database testrig.SwitchableDatabase) {
	settings, consumer := nodetest.Servers(t), testrig.NewConsumer(t)
	primary, err := mysql.ParseDSN(settings.MySQLDSN)
	require.NoError(t, err)
	_, err = server.Migrate(t.Context(), settings)
	require.NoError(t, err)
	run := openSQL(t, settings)
	run("INSERT INTO MessageConsumersConfig (MessageName, URL) VALUES ('moved', '" + consumer.URL + "')")
	run("INSERT INTO MessageConfig (MessageName, ExchangeName) VALUES ('moved', 'shop')")

	database.AsAdmin("CREATE DATABASE " + primary.DBName)
	var address *testrig.Proxy
	address, settings.MySQLDSN = testrig.ProxyDSN(t, database.DSN())
	settings.MySQLDSN = strings.TrimSuffix(settings.MySQLDSN, "jmsg") + primary.DBName
	n := nodetest.Start(t, settings)
	database.SetReadOnly(true)
	n.AwaitStatus("the read-only database", isReadOnly)

	address.MoveTo(primary.Addr)
	n.AwaitStatus("the new primary", func(s model.Status) bool { return isWritable(s) && len(s.Consumers) == 1 })
	n.Await(n.Send("moved", "").ID, model.StateDelivered)
}

func readOnlyCannotBeMigrated(t *testing.T, database testrig.SwitchableDatabase) {
	settings := nodetest.Servers(t)
	settings.MySQLDSN = database.DSN() + "_empty"
	database.AsAdmin("CREATE DATABASE jmsg_empty")
	database.SetReadOnly(true)
	n := nodetest.Launch(t, settings)
	status := n.AwaitStatus("the read-only database", isReadOnly)
	assert.False(t, status.Database.Up)
	assert.Contains(t, status.Database.Error, "migrating the database: the database is read-only")
	n.Call("GET /readyz", "").Is(503)

	database.SetReadOnly(false)
	n.AwaitStatus("the migration", isWritable)
}

func TestAFileThatCannotBeWrittenIsShown(t *testing.T) {
	t.Parallel()
	settings := nodetest.Embedded(t)
	n := nodetest.Start(t, settings)
	n.Subscribe("order", testrig.NewConsumer(t).URL)
	earlier := n.Await(n.Send("order", "").ID, model.StateDelivered)
	require.NoError(t, n.Stop())

	n = nodetest.Launch(t, nodetest.ReadOnly(t, settings))
	n.AwaitStatus("the read-only file", isReadOnly)
	n.Call("GET /readyz", "").Is(503)
	n.Call("POST /v1/send/order", "").Fails(503, model.CodeUnavailable)
	n.Await(earlier.ID, model.StateDelivered)
}
