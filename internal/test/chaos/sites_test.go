package main

import (
	"database/sql"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

// site is a broker, a database, a node and a consumer.
type site struct {
	broker   *testrig.Rabbit
	node     *testrig.Node
	consumer *testrig.Consumer
	db       *sql.DB
}

func TestSites(t *testing.T) {
	if !testrig.Full() {
		t.Skip("starts brokers of its own: run make sites")
	}
	for link, plugin := range map[string]string{"shovel": "rabbitmq_shovel", "federation": "rabbitmq_federation"} {
		t.Run(link, func(t *testing.T) {
			a, b := newSite(t), newSite(t, plugin)
			line := testrig.NewProxy(t, a.broker.Addr)
			a.importDefinitions(t, "source.json")
			b.importDefinitions(t, link+".json", "user:password@site-a.example.com:5672", testrig.User+":"+testrig.Password+"@"+line.Addr)

			a.exec(t, `INSERT INTO MessageConfig (MessageName, ExchangeName) VALUES ('order.created', 'main'), ('stays.home', 'main')`)
			a.exec(t, `INSERT INTO QueueSetting (QueueName, ParallelCount) VALUES ('to.site-b', 0)`)
			a.exec(t, `INSERT INTO MessageConfig (MessageName, ExchangeName, Priority) VALUES ('invoice.due', 'to', 'site-b'), ('not.known', 'to', 'site-b')`)
			b.exec(t, `INSERT INTO MessageConfig (MessageName, ExchangeName, Priority)
				VALUES ('order.created', 'from', 'site-a'), ('invoice.due', 'from', 'site-a'), ('stays.home', 'from', 'site-a')`)
			a.subscribe(t, "order.created", "stays.home")
			b.subscribe(t, "order.created", "invoice.due", "stays.home")

			home, both := a.send(t, "stays.home"), a.send(t, "order.created")
			away, unknown := a.send(t, "invoice.due"), a.send(t, "not.known")
			a.awaitDelivery(t, home, both)
			b.awaitDelivery(t, both, away)
			for _, request := range b.consumer.Requests() {
				require.Equal(t, request.Header.Get(model.HeaderName), string(request.Body))
				require.Equal(t, "kept", request.Header.Get(model.HeaderMetaPrefix+"Note"))
			}
			testrig.WaitFor(t, "the unknown name to be kept as dead", func() bool {
				text, _ := call(t.Context(), http.MethodGet, b.node.URL+"/v1/messages/"+unknown, nil, nil)
				return strings.Contains(string(text), `"unknown_message"`)
			})

			// The link loses its acks for these, and so carries them twice.
			line.StallRequests()
			var twice []string
			for range 20 {
				twice = append(twice, a.send(t, "invoice.due"))
			}
			b.awaitDelivery(t, twice...)
			line.Refuse()
			later := a.send(t, "invoice.due")
			require.NoError(t, line.Heal())
			b.awaitDelivery(t, later)

			require.NoError(t, b.node.Stop()) // which finishes whatever it has begun
			require.Zero(t, b.consumer.Seen(home))
			require.Zero(t, a.consumer.Seen(away))
			require.Equal(t, len(twice)+3, b.consumer.Count())
		})
	}
}

func newSite(t *testing.T, plugins ...string) *site {
	servers, err := testrig.StartServers(testrig.RabbitOptions{Plugins: plugins}, testrig.DatabaseOptions{Relaxed: true})
	require.NoError(t, err)
	t.Cleanup(servers.Close)
	s := &site{broker: servers.Rabbit, consumer: testrig.NewConsumer(t)}
	s.node = testrig.NewNode(t, testrig.NodeOptions{AMQPURL: s.broker.URL(), MySQLDSN: servers.Database.DSN(), Flags: []string{"--admin-token", adminToken}})
	s.db, err = sql.Open("mysql", servers.Database.DSN())
	require.NoError(t, err)
	t.Cleanup(func() { _ = s.db.Close() })
	return s
}

func (s *site) importDefinitions(t *testing.T, name string, places ...string) {
	text, err := readConf("sites/"+name, places...)
	require.NoError(t, err)
	file := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
	_, err = s.broker.Ctl("import_definitions", file)
	require.NoError(t, err)
}

func (s *site) exec(t *testing.T, statement string, args ...any) {
	_, err := s.db.Exec(statement, args...)
	require.NoError(t, err)
}

// subscribe returns once the node has all the rows in force.
func (s *site) subscribe(t *testing.T, names ...string) {
	for _, name := range names {
		row := struct {
			MessageName string `json:"messageName"`
			URL         string `json:"url"`
		}{name, s.consumer.URL}
		require.NoError(t, postJSON(t.Context(), s.node.URL+"/v1/config/consumers", row, nil))
	}
}

// send returns the ID of a message whose body is its name.
func (s *site) send(t *testing.T, name string) string {
	text, err := call(t.Context(), http.MethodPost, s.node.URL+"/v1/send/"+name, http.Header{model.HeaderMetaPrefix + "Note": {"kept"}}, []byte(name))
	require.NoError(t, err)
	var result model.SendResult
	require.NoError(t, json.Unmarshal(text, &result))
	return result.ID.String()
}

func (s *site) awaitDelivery(t *testing.T, ids ...string) {
	t.Helper()
	for _, id := range ids {
		testrig.WaitFor(t, "the delivery of "+id, func() bool { return s.consumer.Seen(id) > 0 })
	}
}
