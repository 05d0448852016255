package server_test

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/conf"
	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
	"github.com/jmsg-relay/jmsg/server"
)

// openSQL reaches a node's tables as an administrator would.
func openSQL(t *testing.T, settings conf.Settings) func(statement string) {
	driver, dsn := "mysql", settings.MySQLDSN
	if settings.Embedded() {
		driver, dsn = "sqlite", filepath.Join(settings.DataDir, "jmsg.db")+"?_pragma=busy_timeout(20000)"
	}
	db, err := sql.Open(driver, dsn)
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return func(statement string) {
		_, err := db.Exec(statement)
		require.NoError(t, err)
	}
}

func TestRowsWrittenWithSQLAreInForce(t *testing.T) {
	nodetest.Each(t, func(t *testing.T, settings conf.Settings) {
		n, consumer, run := nodetest.Start(t, settings), testrig.NewConsumer(t), openSQL(t, settings)
		for i, name := range []string{"first", "second", "third"} {
			run("INSERT INTO MessageConsumersConfig (MessageName, URL) VALUES ('" + name + "', '" + consumer.URL + "')")
			run("INSERT INTO MessageConfig (MessageName, ExchangeName) VALUES ('" + name + "', 'shop')")
			n.Send(name, "") // at once, with no 404
			consumer.Wait(t, i+1)
		}

		run("UPDATE MessageConsumersConfig SET TimeOut = -5 WHERE MessageName = 'first'")
		status := n.AwaitStatus("the bad row", func(s model.Status) bool { return len(s.Problems) == 1 && s.Problems[0].Column == "TimeOut" })
		assert.Equal(t, model.ConditionBlocked, status.Consumers[0].Condition)
		assert.Contains(t, status.Consumers[0].Diagnosis, "TimeOut is -5")
		found, err := server.Check(t.Context(), settings)
		require.NoError(t, err)
		assert.Equal(t, status.Problems, found.Problems)

		// The row can be paused while it is broken, and that rebuilds the configuration.
		n.Call(fmt.Sprint("PATCH /v1/config/consumers/", status.Consumers[0].ID), `{"paused": true}`).Is(200)
		n.Await(n.Send("second", "").ID, model.StateDelivered)
		assert.Equal(t, 1, strings.Count(n.Log(), "TimeOut is -5"))
	})
}

func TestStoppingLetsAnOpenRequestFinishAndRecordsIt(t *testing.T) {
	nodetest.Each(t, func(t *testing.T, settings conf.Settings) {
		n, release := nodetest.Start(t, settings), make(chan struct{})
		consumer := testrig.NewConsumer(t).Answer(func(_ http.ResponseWriter, r testrig.Request) {
			select {
			case <-release:
			case <-r.Done:
			}
		})
		n.Subscribe("order", consumer.URL)
		id := n.Send("order", "").ID
		consumer.Wait(t, 1)
		stopped := make(chan error)
		go func() { stopped <- n.Stop() }()
		testrig.WaitFor(t, "the end of intake", func() bool { return testrig.Listening(strings.TrimPrefix(n.URL, "http://")) != nil })
		close(release)
		require.NoError(t, <-stopped)
		assert.NotContains(t, n.Log(), "level=WARN")

		nodetest.Start(t, settings).Await(id, model.StateDelivered)
		assert.Equal(t, 1, consumer.Count())
	})
}

func TestRetentionPrunesHistoryAndAuditLog(t *testing.T) {
	nodetest.Each(t, func(t *testing.T, settings conf.Settings) {
		n := nodetest.Start(t, settings)
		n.Subscribe("order", testrig.NewConsumer(t).URL)
		done := n.Await(n.Send("order", "").ID, model.StateDelivered)
		waiting := n.Await(n.Send("order", "", "Jmsg-Delay: 600").ID, model.StateWaiting)
		require.NotEmpty(t, nodetest.Get[model.Page[model.AuditEntry]](n, "/v1/audit").Items)
		require.NoError(t, n.Stop())

		settings.Retention, settings.DeadRetention = time.Second, time.Second
		n = nodetest.Start(t, settings)
		testrig.WaitFor(t, "pruning", func() bool {
			return n.Call("GET /v1/messages/"+done.ID.String(), "").Status == 404 && len(nodetest.Get[model.Page[model.AuditEntry]](n, "/v1/audit").Items) == 0
		})
		n.Await(waiting.ID, model.StateWaiting)
	})
}

func TestAnOlderSchemaStopsANodeThatMayNotMigrate(t *testing.T) {
	nodetest.Each(t, func(t *testing.T, settings conf.Settings) {
		settings.Migrate = false
		node, err := server.Start(server.Options{Settings: settings, Logger: slog.New(slog.DiscardHandler)})
		if err == nil {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			err = node.Wait(ctx)
		}
		require.ErrorContains(t, err, "jmsg migrate")
		changed, err := server.Migrate(t.Context(), settings)
		require.NoError(t, err)
		assert.True(t, changed)
		nodetest.Start(t, settings)
	})
}

func TestOtherUsersCannotReadTheDatabaseFiles(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no permission bits")
	}
	t.Parallel()
	settings := nodetest.Embedded(t)
	nodetest.Start(t, settings)
	for _, name := range []string{"jmsg.db", "jmsg.db-wal"} {
		info, err := os.Stat(filepath.Join(settings.DataDir, name))
		require.NoError(t, err)
		assert.Equal(t, os.FileMode(0o600), info.Mode(), name)
	}
}

func TestAStartThatFailsSaysWhyAndHoldsNothing(t *testing.T) {
	t.Parallel()
	busy, free := nodetest.Embedded(t), nodetest.Embedded(t)
	running := nodetest.Start(t, busy)
	for cause, change := range map[string]func(*conf.Settings){
		"locked by another jmsg": func(s *conf.Settings) { s.DataDir = busy.DataDir },
		"--listen":               func(s *conf.Settings) { s.Listen = strings.TrimPrefix(running.URL, "http://") },
		"--admin-token":          func(s *conf.Settings) { s.Listen = ":0" },
		"consumer-ca":            func(s *conf.Settings) { s.ConsumerCA = "node_test.go" },
		"consumer-cert":          func(s *conf.Settings) { s.ConsumerCert, s.ConsumerKey = "node_test.go", "missing" },
		"tls-cert":               func(s *conf.Settings) { s.TLSCert, s.TLSKey = "missing", "missing" },
		"DSN":                    func(s *conf.Settings) { s.AMQPURLs, s.MySQLDSN = []string{"amqp://127.0.0.1:1"}, "nonsense" },
	} {
		settings := free
		change(&settings)
		_, err := server.Start(server.Options{Settings: settings, Logger: slog.New(slog.DiscardHandler)})
		assert.ErrorContains(t, err, cause)
	}
	nodetest.Start(t, free)
}
