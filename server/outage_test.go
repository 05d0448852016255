package server_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func TestSendsGoOnWhileTheDatabaseIsAway(t *testing.T) {
	t.Parallel()
	settings, consumer := nodetest.Servers(t), testrig.NewConsumer(t)
	var database *testrig.Proxy
	database, settings.MySQLDSN = testrig.ProxyDSN(t, settings.MySQLDSN)
	settings.AdminToken = "the-admin-token"
	n := nodetest.Start(t, settings)
	n.Subscribe("order", consumer.URL)
	token := nodetest.Decode[model.Token](n.Call("POST /v1/tokens", `{"name": "shop", "role": "sender"}`)).Token
	testrig.WaitFor(t, "the last good configuration", func() bool {
		saved, _ := os.ReadFile(filepath.Join(settings.DataDir, "last-good.json"))
		return strings.Contains(string(saved), `"order"`) && strings.Contains(string(saved), `"shop"`)
	})

	database.Refuse()
	status := n.AwaitStatus("the outage", func(s model.Status) bool { return !s.Database.Up })
	assert.Contains(t, status.Consumers[0].Diagnosis, "the database is away")
	assert.True(t, status.Consumers[0].CountsUnknown)
	assert.Nil(t, status.LostNodes)
	assert.NotRegexp(t, `(?m)^jmsg_(nodes|lost_nodes|backlog_deliveries|dead_deliveries)\b`, n.Call("GET /metrics", "").Body)
	assert.JSONEq(t, `{"status": "ready", "database": "away"}`, n.Call("GET /readyz", "").Is(200).Body)
	n.Call("POST /v1/send/nobody", "").Fails(404, model.CodeUnknownMessage)
	assert.NotEmpty(t, n.Call("GET /v1/messages", "").Is(503).Header.Get("Retry-After"))
	n.Call("GET /v1/config/messages/order", "").Is(200)
	n.As(token).Call("GET /v1/whoami", "").Is(200)

	// A node that starts now has its folder, or else only the broker, to go by.
	require.NoError(t, n.Stop())
	restarted := nodetest.Start(t, settings)
	settings.DataDir = t.TempDir()
	fresh := nodetest.Launch(t, settings)
	fresh.Call("GET /healthz", "").Is(200)
	fresh.Call("GET /readyz", "").Is(503)
	fresh.Call("POST /v1/send/nobody", "").Fails(503, model.CodeUnavailable)
	fresh.As(token).Call("POST /v1/send/order", "").Fails(503, model.CodeUnavailable)
	batch := nodetest.Decode[model.BatchResponse](restarted.Call("POST /v1/send",
		`{"messages": [{"name": "nobody", "orderKey": "k", "body": 1}, {"name": "order", "orderKey": "k", "body": 2}]}`))
	assert.Equal(t, model.CodeUnavailable, batch.Results[1].Code, "it must not overtake one that is to be sent again")
	sent := []model.SendResult{restarted.As(token).Send("order", ""), fresh.Send("order", "")}
	time.Sleep(2500 * time.Millisecond) // for the jobs to fail again, which they must not log
	assert.Equal(t, 1, strings.Count(restarted.Log(), "level=WARN"))

	require.NoError(t, database.Heal())
	for _, result := range sent {
		restarted.Await(result.ID, model.StateDelivered)
	}
	assert.Contains(t, restarted.Log(), "reaching the database works again")
	restarted.AwaitStatus("the counts", func(s model.Status) bool { return !s.Consumers[0].CountsUnknown })
}

func TestSendsAreSpooledWhileTheBrokerIsAway(t *testing.T) {
	t.Parallel()
	settings, consumer := nodetest.Servers(t), testrig.NewConsumer(t)
	var broker *testrig.Proxy
	broker, settings.AMQPURLs[0] = testrig.ProxyURL(t, settings.AMQPURLs[0])
	broker.Refuse()
	n := nodetest.Start(t, settings)
	settings.DataDir, settings.MaxSpoolBytes = t.TempDir(), 0
	spoolless := nodetest.Launch(t, settings)

	n.Subscribe("order", consumer.URL)
	sent := n.Send("order", "")
	assert.Equal(t, model.SendSpooled, sent.Status)
	n.Call("POST /v1/send/order", "", "Jmsg-Order-Key: 1").Fails(503, model.CodeUnavailable)
	n.Call("POST /v1/send/nobody", "").Fails(404, model.CodeUnknownMessage)
	spoolless.Call("POST /v1/send/order", "").Fails(503, model.CodeUnavailable)
	spoolless.Call("GET /readyz", "").Is(503)
	status := spoolless.AwaitStatus("the other node's spool", func(s model.Status) bool {
		return slices.ContainsFunc(s.Nodes, func(node model.NodeStatus) bool { return node.Sender.SpoolMessages == 1 })
	})
	assert.False(t, status.Broker.Up)
	assert.Nil(t, status.Queues[0].Depth)

	require.NoError(t, broker.Heal())
	testrig.WaitFor(t, "a ready node", func() bool { return spoolless.Call("GET /readyz", "").Status == 200 })
	spoolless.Send("order", "")
	n.Await(sent.ID, model.StateDelivered)
	n.AwaitStatus("the broker", func(s model.Status) bool { return s.Broker.Up })
	assert.Equal(t, 1, strings.Count(n.Log(), "reaching the broker fails"))
}
