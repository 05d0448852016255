package cli_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/conf"
	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func TestStatusSaysThatTheDatabaseIsReadOnly(t *testing.T) {
	term := terminal{Node: nodetest.Launch(t, nodetest.ReadOnly(t, nodetest.Embedded(t))), t: t}
	term.AwaitStatus("the read-only file", func(s model.Status) bool { return s.Database.ReadOnly })
	assert.Regexp(t, `Database:? +sqlite, read-only since `, term.ok("status"))
}

func TestStatusNamesALostNodeUntilItIsDismissed(t *testing.T) {
	settings := nodetest.Servers(t)
	term := newTerminal(t, func(testing.TB) conf.Settings { return settings })
	term.Subscribe("order", testrig.NewConsumer(t).URL)
	settings.Node, settings.DataDir, settings.AMQPURLs = "node-2", t.TempDir(), []string{"amqp://" + testrig.FreeAddr()}
	other := nodetest.Start(t, settings)
	other.Send("order", "")
	require.NoError(t, other.Stop())
	term.AwaitStatus("the lost node", func(s model.Status) bool { return len(s.LostNodes) == 1 })

	assert.Regexp(t, `LOST NODE.*\nnode-2 .* 1 +stopped\n`, term.ok("status"))
	assert.Contains(t, term.fails("dismiss", "node-1"), `no lost node has the name or ID "node-1"`)
	assert.Contains(t, term.ok("dismiss", "Node-2"), "Dismissed node-2")
	assert.NotContains(t, term.ok("status"), "node-2")
}

func TestStatusShowsNoZerosWhileTheDatabaseIsAway(t *testing.T) {
	settings := nodetest.Servers(t)
	var database *testrig.Proxy
	database, settings.MySQLDSN = testrig.ProxyDSN(t, settings.MySQLDSN)
	term := newTerminal(t, func(testing.TB) conf.Settings { return settings })
	term.Subscribe("order", testrig.NewConsumer(t).URL)
	database.Refuse()
	term.AwaitStatus("the outage", func(s model.Status) bool { return !s.Database.Up })
	assert.Regexp(t, `unknown +unknown +behind: the database is away`, term.ok("status"))
}
