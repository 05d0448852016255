package metrics_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/conf"
	"github.com/jmsg-relay/jmsg/internal/metrics"
	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
	"github.com/jmsg-relay/jmsg/relay"
)

var hostLabel = regexp.MustCompile(`host="[^"]*",`)

// awaitLines scrapes until the answer has each line, which is given without its host label.
func awaitLines(t *testing.T, n nodetest.Node, lines ...string) (scraped string) {
	t.Helper()
	for _, line := range lines {
		testrig.WaitFor(t, line, func() bool {
			scraped = n.Call("GET /metrics", "").Is(200).Body
			return strings.Contains(hostLabel.ReplaceAllString(scraped, ""), "\n"+line+"\n")
		})
	}
	return scraped
}

func TestMetricsAndRatesFollowTheMessages(t *testing.T) {
	nodetest.Each(t, func(t *testing.T, settings conf.Settings) {
		n := nodetest.Start(t, settings)
		n.Subscribe("Order", strings.Replace(testrig.NewConsumer(t).URL, "//", "//me:hush1@", 1)+"/hush2?key=hush3")
		n.Subscribe("Order", testrig.NewConsumer(t).Answer(testrig.Status(500, "")).URL)
		n.Call("PUT /v1/config/messages/lonely", "{}").Is(201)
		n.Send("ORDER", "")
		n.Send("order", "")
		n.Send("order", "", "Jmsg-Delay: 3600")
		n.Send("lonely", "")
		n.Call("POST /v1/send/hush4", "").Is(404)
		n.Call("POST /v1/send/order", "", "Jmsg-Delay: soon").Is(400)

		scraped := awaitLines(t, n,
			`jmsg_sends_total{name="order",outcome="queued"} 3`,
			`jmsg_sends_total{name="order",outcome="refused"} 1`,
			`jmsg_sends_total{name="",outcome="refused"} 1`,
			`jmsg_received_total{name="order"} 3`,
			`jmsg_attempts_total{consumer="1",name="order",outcome="delivered"} 2`,
			`jmsg_attempts_total{consumer="2",name="order",outcome="bad_status"} 2`,
			`jmsg_attempt_duration_seconds_count{consumer="2",name="order"} 2`,
			`jmsg_delivery_delay_seconds_bucket{consumer="1",name="order",le="300"} 2`,
			`jmsg_dead_total{consumer="2",name="order"} 2`,
			`jmsg_dead_total{consumer="none",name=""} 1`,
			`jmsg_dead_deliveries{consumer="2",name="order"} 2`,
			`jmsg_backlog_deliveries{consumer="1",name="order"} 1`,
			`jmsg_backlog_overdue_seconds{consumer="1",name="order"} 0`,
			`jmsg_queue_depth{queue="main.default"} 0`,
			`jmsg_config_problems 0`, `jmsg_broker_up 1`, `jmsg_database_up 1`, `jmsg_nodes 1`)
		assert.NotContains(t, scraped, "hush")
		testrig.WaitFor(t, "the rates", func() bool {
			var sum model.RatePoint
			for _, point := range nodetest.Get[model.Rates](n, "/v1/rates").Points {
				sum.Add(point)
			}
			return sum == model.RatePoint{Sent: 4, Delivered: 2, Failed: 2, Dead: 3, Waiting: 2}
		})

		n.Call("DELETE /v1/config/consumers/2", "").Is(204)
		n.Call("DELETE /v1/config/messages/lonely", "").Is(204)
		scraped = awaitLines(t, n, `jmsg_attempts_total{consumer="1",name="order",outcome="delivered"} 2`)
		assert.NotContains(t, scraped, `consumer="2"`)
		assert.NotContains(t, scraped, "lonely")
	})
}

func TestScrapesGoOnWhileTheBackEndsAreAway(t *testing.T) {
	t.Parallel()
	settings := nodetest.Servers(t)
	var database, broker *testrig.Proxy
	database, settings.MySQLDSN = testrig.ProxyDSN(t, settings.MySQLDSN)
	broker, settings.AMQPURLs[0] = testrig.ProxyURL(t, settings.AMQPURLs[0])
	n := nodetest.Start(t, settings)
	n.Subscribe("order", testrig.NewConsumer(t).URL)
	awaitLines(t, n, `jmsg_queue_depth{queue="main.default"} 0`)

	database.Stall()
	broker.Stall()
	awaitLines(t, n, "jmsg_database_up 0")
	database.Refuse()
	broker.Refuse()
	n.Send("order", "")
	scraped := awaitLines(t, n, "jmsg_broker_up 0", "jmsg_spool_messages 1", `jmsg_sends_total{name="order",outcome="spooled"} 1`)
	assert.NotContains(t, scraped, "jmsg_queue_depth")
	assert.NotContains(t, scraped, "jmsg_backlog_deliveries")
}

const rulesFile, dashboardFile = "../../conf/prometheus-alerts.yaml", "../../conf/grafana-dashboard.json"

// busyScrape has every metric, and a name that needs escapes.
func busyScrape(t *testing.T) string {
	settings := nodetest.Servers(t)
	settings.AdminToken = "the-admin-token"
	n := nodetest.Start(t, settings)
	n.Call("POST /v1/tokens", `{"name": "shop", "role": "sender", "expiresAt": "`+time.Now().AddDate(1, 0, 0).Format(time.RFC3339)+`"}`).Is(201)
	n.Subscribe(`é"\`, testrig.NewConsumer(t).URL)
	n.Call("PATCH /v1/config/consumers/1", `{"adaptive": true, "label": "a \"label\""}`).Is(200)
	n.Call("POST /v1/config/consumers", `{"messageName": "jmsg.config.invalid", "url": "`+testrig.NewConsumer(t).URL+`"}`).Is(201)
	n.Call("PUT /v1/config/schedules/yearly", `{"messageName": "é\"\\", "cron": "@yearly", "paused": true}`).Is(201)
	n.Send("é%22%5C", "")
	n.Call("POST /v1/tasks", `{"mission": "export"}`).Is(202)
	settings.Node, settings.DataDir, settings.AMQPURLs = "lost", t.TempDir(), []string{"amqp://" + testrig.FreeAddr()}
	lost := nodetest.Start(t, settings)
	lost.Send("é%22%5C", "")
	require.NoError(t, lost.Stop())
	return awaitLines(t, n, `jmsg_lost_nodes 1`, `jmsg_lost_node_spool_messages{node="lost"} 1`, `jmsg_delivery_delay_seconds_count{consumer="1",name="é\"\\"} 1`,
		`jmsg_tasks{mission="export",state="queued"} 1`,
		`jmsg_consumer_paused{consumer="1",name="é\"\\"} 0`, `jmsg_dead_deliveries{consumer="none",name=""} 0`, `jmsg_queue_depth{queue="main.default"} 0`)
}

func readFile(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

func TestEveryMetricThatIsNamedExists(t *testing.T) {
	t.Parallel()
	scraped, manual := busyScrape(t), readFile(t, "../../docs/monitoring.md")
	for _, text := range []string{readFile(t, rulesFile), readFile(t, dashboardFile), manual} {
		names := regexp.MustCompile(`jmsg_\w+`).FindAllString(text, -1)
		require.NotEmpty(t, names)
		for _, name := range names {
			assert.True(t, strings.Contains(scraped, "# TYPE "+strings.TrimSuffix(name, "_bucket")+" "), "there is no %s", name)
		}
	}
	for _, match := range regexp.MustCompile(`# TYPE (jmsg_\w+)`).FindAllStringSubmatch(scraped, -1) {
		assert.True(t, strings.Contains(manual, "`"+match[1]+"`"), "the manual lacks %s", match[1])
	}
}

func TestPromtoolAcceptsMetricsRulesAndDashboard(t *testing.T) {
	t.Parallel()
	cache, _ := os.UserCacheDir()
	program, err := exec.LookPath("promtool")
	if err != nil {
		if program, err = exec.LookPath(filepath.Join(cache, "jmsg", "bin", "promtool")); err != nil {
			testrig.Missing(t, "promtool, which .ci/install promtool installs")
		}
	}
	promtool := func(input string, args ...string) {
		command := exec.CommandContext(t.Context(), program, args...)
		command.Stdin = strings.NewReader(input)
		output, err := command.CombinedOutput()
		assert.NoError(t, err, "promtool %s: %s", args, output)
	}
	promtool(busyScrape(t), "check", "metrics")
	promtool("", "check", "rules", rulesFile, dashboardAsRules(t))
	promtool("", "test", "rules", "testdata/alerts.yaml")
}

// dashboardAsRules writes the dashboard's queries to a file that promtool can check.
func dashboardAsRules(t *testing.T) string {
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	require.NoError(t, json.Unmarshal([]byte(readFile(t, dashboardFile)), &dashboard))
	require.NotEmpty(t, dashboard.Panels)
	rules := "groups:\n- name: dashboard\n  rules:\n"
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			rules += "  - record: " + "r" + strings.ReplaceAll(model.NewID().String(), "-", "") +
				"\n    expr: |\n      " + strings.ReplaceAll(target.Expr, "$__rate_interval", "1m") + "\n"
		}
	}
	path := filepath.Join(t.TempDir(), "dashboard.yaml")
	require.NoError(t, os.WriteFile(path, []byte(rules), 0o600))
	return path
}

func countingAttempts() func() {
	m := metrics.New("test", nil)
	config := relay.NewConfig(model.Rows{
		Messages:  []model.MessageRow{{ID: 1, MessageName: "order", ExchangeName: "main"}},
		Consumers: []model.ConsumerRow{{ID: 1, MessageName: "order", URL: "http://127.0.0.1/"}},
	})
	m.Configure(config)
	message := &model.Message{Name: "order", SentAt: time.Now()}
	attempted := relay.Attempted{Message: message, Delivery: model.NewDelivery(message, config.Consumers[0], time.Now()), Duration: time.Millisecond}
	return func() {
		m.Sent(message.Name, model.SendResult{Status: model.SendQueued})
		m.Attempted(attempted)
	}
}

func TestCountingAllocatesNothing(t *testing.T) {
	assert.Zero(t, testing.AllocsPerRun(1000, countingAttempts()))
}

func BenchmarkCounting(b *testing.B) {
	count := countingAttempts()
	for b.Loop() {
		count()
	}
}
