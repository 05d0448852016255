package store

import (
	"database/sql"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

// makeOldTables makes the tables as another program may have left them: in lower case, with short
// utf8mb3 columns, one of its own, and no transactions.
func makeOldTables(t *testing.T, s *Store) {
	t.Helper()
	id, options := "id INTEGER PRIMARY KEY", ""
	if s.server != nil {
		id, options = "id int NOT NULL AUTO_INCREMENT PRIMARY KEY", " ENGINE=MyISAM DEFAULT CHARSET=utf8"
	}
	runSQL(t, s,
		"CREATE TABLE messageconfig ("+id+", messagename varchar(20) NOT NULL UNIQUE, EXCHANGENAME varchar(20) NOT NULL, priority varchar(10), "+
			"usedelayretry bit(1), delaytime int, maxretrycount int DEFAULT 3, owner varchar(10))"+options,
		"CREATE TABLE messageconsumersconfig ("+id+", messagename varchar(20) NOT NULL, url varchar(40) NOT NULL, timeout int DEFAULT 10)"+options,
		"CREATE TABLE QUEUESETTING ("+id+", queuename varchar(20), qos int, parallelcount int, lastupdatetime datetime, lastupdateusername varchar(50))"+options,
		"INSERT INTO messageconfig VALUES (4, '订单', 'shop', 'high', 0, 5, 0, 'sales')",
		"INSERT INTO messageconsumersconfig (id, messagename, url) VALUES (9, '订单', 'http://billing/')",
		"INSERT INTO QUEUESETTING VALUES (2, 'shop.high', 10, 2, '0000-00-00 00:00:00', 'ops')")
}

var oldRows = model.Rows{
	Messages: []model.MessageRow{{
		ID: 4, MessageName: "订单", ExchangeName: "shop", Priority: "high", UseDelayRetry: new(false), DelayTime: new(int64(5)), MaxRetryCount: new(int64(0)),
	}},
	Consumers: []model.ConsumerRow{{ID: 9, MessageName: "订单", URL: "http://billing/", TimeOut: new(int64(10))}},
	Queues:    []model.QueueRow{{ID: 2, QueueName: "shop.high", QOS: new(int64(10)), ParallelCount: new(int64(2)), LastUpdateUserName: "ops"}},
}

func loadRows(t *testing.T, s *Store) model.Rows {
	t.Helper()
	rows, err := s.Config.Load(t.Context())
	require.NoError(t, err)
	return rows
}

func listTables(t *testing.T, s *Store) tableNames {
	t.Helper()
	tables, err := s.listTables(t.Context())
	require.NoError(t, err)
	return tables
}

func TestAdoptionKeepsTablesRowsAndColumns(t *testing.T) {
	t.Parallel()
	eachBareStore(t, func(t *testing.T, s *Store) {
		assert.Empty(t, loadRows(t, s))
		makeOldTables(t, s)
		assert.Equal(t, oldRows, loadRows(t, s))
		require.ErrorIs(t, s.Schema.Check(t.Context()), ErrSchema)
		assert.Len(t, listTables(t, s), 3, "looking changes nothing")

		require.NoError(t, s.Schema.Migrate(t.Context()))
		require.NoError(t, s.Schema.Check(t.Context()))
		assert.Equal(t, oldRows, loadRows(t, s))
		assert.NotContains(t, listTables(t, s), model.TableMessages)
		runSQL(t, s, "UPDATE messageconsumersconfig SET Paused = 1, Filter = '😀' WHERE messagename = (SELECT messagename FROM messageconfig WHERE owner = 'sales')")
		assert.Equal(t, "😀", loadRows(t, s).Consumers[0].Filter)

		_, err := s.Config.Change(t.Context(), ConfigChange{DryRun: true, Edit: func(rows *model.Rows) error {
			rows.Messages = nil
			return nil
		}})
		require.NoError(t, err)
		assert.Len(t, loadRows(t, s).Messages, 1, "the tables have transactions now")
	})
}

func TestThePrintedScriptDoesWhatMigrateWould(t *testing.T) {
	t.Parallel()
	eachBareStore(t, func(t *testing.T, s *Store) {
		makeOldTables(t, s)
		runSQL(t, s, "DROP TABLE messageconsumersconfig")
		script, err := s.Schema.PendingSQL(t.Context())
		require.NoError(t, err)
		assert.Len(t, listTables(t, s), 2)
		runScript(t, s, script)

		require.NoError(t, s.Schema.Check(t.Context()))
		script, err = s.Schema.PendingSQL(t.Context())
		require.NoError(t, err)
		assert.Empty(t, script)
		assert.Equal(t, oldRows.Queues, loadRows(t, s).Queues)

		// Goose goes on from the script's version table.
		runSQL(t, s, "DROP TABLE jmsg_messages", "DROP TABLE jmsg_deliveries", "DROP TABLE jmsg_order_lines", "DROP TABLE jmsg_order_places",
			"DROP TABLE jmsg_order_members", "DELETE FROM jmsg_migrations WHERE version_id = 2")
		require.ErrorContains(t, s.Schema.Check(t.Context()), "0002_history.sql")
		require.NoError(t, s.Schema.Migrate(t.Context()))
		assert.Contains(t, listTables(t, s), "jmsg_messages")
	})
}

// runScript uses a session with the server's own settings.
func runScript(t *testing.T, s *Store, script string) {
	t.Helper()
	pool := poolOf(s.db)
	if s.server != nil {
		server := s.server.Clone()
		server.MultiStatements, server.ReadTimeout = true, 0
		var err error
		pool, err = sql.Open("mysql", server.FormatDSN())
		require.NoError(t, err)
		defer pool.Close()
	}
	_, err := pool.ExecContext(t.Context(), script)
	require.NoError(t, err)
}

func TestATableWithoutItsKeyColumnIsRefused(t *testing.T) {
	t.Parallel()
	eachBareStore(t, func(t *testing.T, s *Store) {
		runSQL(t, s, "CREATE TABLE MessageConsumersConfig (ID int, MessageName text, Address text)")
		err := s.Schema.Migrate(t.Context())
		require.ErrorIs(t, err, ErrSchema)
		assert.ErrorContains(t, err, "MessageConsumersConfig has no column URL")
		assert.Len(t, listTables(t, s), 1)
	})
}

func TestAReloadedTableIsNeverTakenForEmptyAndIsAdoptedAgain(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *Store) {
		assert.Empty(t, loadRows(t, s))
		runSQL(t, s, "DROP TABLE MessageConfig", "DROP TABLE MessageConsumersConfig", "DROP TABLE QueueSetting")
		for range 2 {
			_, err := s.Config.Load(t.Context())
			require.ErrorContains(t, err, "MessageConfig")
		}
		makeOldTables(t, s)
		assert.Equal(t, oldRows, loadRows(t, s))
		require.NoError(t, s.Schema.Migrate(t.Context()))
		runSQL(t, s, "UPDATE QUEUESETTING SET Nodes = 'a'")
	})
}

func TestNodesMigrateTogetherAndRepeatAStepThatWasCutShort(t *testing.T) {
	t.Parallel()
	dsn := testrig.MySQL(t)
	s := openMySQL(t, dsn)
	makeOldTables(t, s)
	runSQL(t, s, s.Schema.createVersionTable())
	var nodes errgroup.Group
	for range 4 {
		node := openMySQL(t, dsn)
		nodes.Go(func() error { return node.Schema.Migrate(t.Context()) })
	}
	require.NoError(t, nodes.Wait())
	repeated, err := selectColumn[int64](s.db.WithContext(t.Context()), "SELECT version_id FROM jmsg_migrations GROUP BY version_id HAVING COUNT(*) > 1")
	require.NoError(t, err)
	assert.Empty(t, repeated)

	runSQL(t, s, "DELETE FROM jmsg_migrations")
	require.NoError(t, s.Schema.Migrate(t.Context()), "every migration can run twice")
	require.NoError(t, s.Schema.Check(t.Context()))
}

func TestAValueThatAnAdoptedColumnCannotHoldIsRefusedByName(t *testing.T) {
	t.Parallel()
	s := openMySQL(t, testrig.MySQL(t)+"?sql_mode=''")
	makeOldTables(t, s)
	require.NoError(t, s.Schema.Migrate(t.Context()))
	emoji := model.Rows{Messages: []model.MessageRow{{MessageName: "📦", ExchangeName: "shop"}}}
	long := model.Rows{Queues: []model.QueueRow{{QueueName: strings.Repeat("q", 200)}}}
	for field, rows := range map[string]model.Rows{
		"messageName":  emoji,
		"queueName":    long,
		"url":          {Consumers: []model.ConsumerRow{{MessageName: "a", URL: "http://user:hunter2@host/" + strings.Repeat("x", 40)}}},
		"qos":          {Queues: []model.QueueRow{{QueueName: "q", QOS: new(int64(1 << 40))}}},
		"exchangeName": {Messages: []model.MessageRow{{MessageName: "a"}}},
	} {
		_, err := s.Config.Change(t.Context(), adding(rows))
		var refusal *model.Error
		require.ErrorAs(t, err, &refusal, field)
		assert.Equal(t, model.CodeInvalid, refusal.Code)
		assert.Equal(t, field, refusal.Field)
		assert.NotContains(t, refusal.Detail, "hunter2")
	}
	assert.Equal(t, oldRows, loadRows(t, s))

	runSQL(t, s, "ALTER TABLE messageconfig CONVERT TO CHARACTER SET utf8mb4 COLLATE utf8mb4_bin", "ALTER TABLE QUEUESETTING MODIFY QueueName varchar(255)")
	for _, rows := range []model.Rows{emoji, long} {
		change := adding(rows)
		change.User = strings.Repeat("🔑", 60)
		_, err := s.Config.Change(t.Context(), change)
		require.NoError(t, err)
	}
}
