package e2e

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

func TestConcurrencyFollowsTheTableUnderLoad(t *testing.T) {
	onBothBackEnds(t, func(t *testing.T, n *node) {
		consumer := n.route().Answer(testrig.After(200 * time.Millisecond))
		n.putQueue(fields{"qos": 20, "parallelCount": 2})
		waiting := n.sendMany(300) // so that every place is taken, however slowly the senders run
		stop := n.startTraffic(20)
		awaitConcurrency(t, consumer, 2)

		for _, change := range []struct{ qos, parallel int }{{50, 8}, {10, 2}} {
			n.sql(fmt.Sprintf("UPDATE QueueSetting SET QOS = %d, ParallelCount = %d", change.qos, change.parallel))
			took := awaitConcurrency(t, consumer, change.parallel)
			requirePrompt(t, took, 5*time.Second, "a changed row takes effect")
		}
		consumer.Answer(nil)
		n.putQueue(fields{"qos": 100, "parallelCount": 16})
		awaitEachOnce(t, consumer, append(waiting, stop()...)...)
	})
}

// awaitConcurrency waits for a second in which the most requests at once were just so many,
// and returns how long it was until that second began.
func awaitConcurrency(t *testing.T, consumer *testrig.Consumer, want int) (took time.Duration) {
	t.Helper()
	began := time.Now()
	var peaks []int
	reached := testrig.Reached(func() bool {
		took = time.Since(began)
		consumer.TakePeak()
		time.Sleep(time.Second)
		peaks = append(peaks, consumer.TakePeak())
		return peaks[len(peaks)-1] == want
	})
	require.True(t, reached, "the consumer saw %v requests at once, not %d", peaks, want)
	return took
}

func TestPrefetchChangesUnderLoadLoseAndRepeatNothing(t *testing.T) {
	onBothBackEnds(t, func(t *testing.T, n *node) {
		consumer := n.route().Answer(testrig.After(20 * time.Millisecond))
		stop := n.startTraffic(scaled(50, 500))
		for _, qos := range []int{1, 100, 3, 0, 10} {
			awaitMore(t, consumer, 30)
			n.putQueue(fields{"qos": qos})
		}
		awaitEachOnce(t, consumer, stop()...)
	})
}

func TestAHeldQueueDeliversNothingUntilReleased(t *testing.T) {
	onBothBackEnds(t, func(t *testing.T, n *node) {
		consumer := n.route()
		n.putQueue(fields{"parallelCount": 0})
		ids := n.sendMany(20)
		time.Sleep(quietTime)
		require.Zero(t, consumer.Count())
		n.sql("UPDATE QueueSetting SET ParallelCount = 4")
		awaitEachOnce(t, consumer, ids...)
	})
}

func TestOnlyTheNamedNodeServesAQueue(t *testing.T) {
	t.Parallel()
	servers := newServers(t)
	first := servers.start(t, "first")
	first.putQueue(fields{"nodes": "second"})
	consumer := first.route()
	servers.start(t, "second")

	requireServedBy := func(name string) {
		t.Helper()
		for _, id := range first.sendMany(20) {
			require.Equal(t, name, first.deliveryTo(first.awaitState(id, "delivered"), consumer).Attempts[0].Node)
		}
	}
	requireServedBy("second")

	first.sql("UPDATE QueueSetting SET Nodes = 'nobody'")
	servers.awaitReaders(t, orderQueue, 0)
	testrig.WaitFor(t, "a report of the unserved queue", func() bool { return len(first.status().Problems) == 1 })

	first.sql("UPDATE QueueSetting SET Nodes = ' First , third'")
	requireServedBy("first")
	require.Equal(t, 40, consumer.Count())
}

func TestABadRowIsReportedAndHarmsNoOther(t *testing.T) {
	onBothBackEnds(t, func(t *testing.T, n *node) {
		healthy, mended := n.route(), testrig.NewConsumer(t)
		n.sql("INSERT INTO MessageConsumersConfig (ID, MessageName, URL) VALUES (77, 'order.created', 'ftp://127.0.0.1/billing')")
		testrig.WaitFor(t, "a report of the bad row", func() bool { return len(n.status().Problems) > 0 })
		problem := n.status().Problems[0]
		require.Equal(t, "MessageConsumersConfig", problem.Table)
		require.Equal(t, 77, problem.ID)
		require.Contains(t, problem.Detail, "URL")

		id := n.send(order, "42").ID
		awaitEachOnce(t, healthy, id)
		n.awaitState(id, "waiting")
		n.putMessage("another", nil) // loads the tables again
		require.Equal(t, 1, strings.Count(n.Log(), "MessageConsumersConfig"), n.Log())

		n.sql("UPDATE MessageConsumersConfig SET URL = '" + mended.URL + "' WHERE ID = 77")
		awaitAll(t, mended, id)
		require.Empty(t, n.status().Problems)
	})
}

func TestANameMovesToAnotherQueueWithoutLoss(t *testing.T) {
	onBothBackEnds(t, func(t *testing.T, n *node) {
		consumer := n.route()
		n.putQueue(fields{"parallelCount": 0}) // so the old queue still has messages after the move
		stop := n.startTraffic(scaled(30, 500))
		left := n.sendMany(20)

		n.sql("UPDATE MessageConfig SET ExchangeName = 'shop', Priority = 'high'")
		awaitMore(t, consumer, 30)
		require.Zero(t, consumer.Seen(left[0]))

		n.sql("UPDATE QueueSetting SET ParallelCount = 8")
		awaitAll(t, consumer, append(left, stop()...)...)
	})
}

func TestHistoryOfFailuresKeepsOnlyThose(t *testing.T) {
	onBothBackEnds(t, func(t *testing.T, n *node) {
		n.putMessage(order, fields{"history": "failures", "useDelayRetry": false})
		consumer := n.subscribe(order, nil)
		// A first attempt that takes over a second is recorded, which a busy machine can bring about.
		testrig.WaitFor(t, "a delivered message that leaves no record", func() bool {
			consumer.Answer(nil)
			taken := n.send(order, "taken").ID
			awaitAll(t, consumer, taken)
			consumer.Answer(testrig.Status(500, "no"))
			n.awaitState(n.send(order, "refused").ID, "dead")
			return n.request(http.MethodGet, "/v1/messages/"+taken, nil).code == http.StatusNotFound
		})
	})
}

func TestFilledBaseTablesAreAdopted(t *testing.T) {
	t.Parallel()
	servers, consumer := newServers(t), testrig.NewConsumer(t)
	installation, err := os.ReadFile("testdata/installation.sql")
	require.NoError(t, err)
	runSQL(t, "mysql", servers.dsn+"?multiStatements=true", strings.ReplaceAll(string(installation), "http://consumer", consumer.URL))

	report, err := testrig.Jmsg(t, "check", "--amqp-url", servers.amqpURL, "--mysql-dsn", servers.dsn).CombinedOutput()
	require.NoError(t, err, "%s", report)
	require.Contains(t, string(report), "Shop.high")

	n := servers.start(t, "first")
	require.Empty(t, n.status().Problems)
	awaitEachOnce(t, consumer, n.send("OrderPaid", "paid").ID, n.send("usersignedup", "welcome").ID)
	servers.awaitReaders(t, "Shop.high", 1)
	servers.awaitReaders(t, "Crm.default", 1)

	var queue struct {
		QOS                int
		LastUpdateUserName string
	}
	n.call(http.MethodGet, "/v1/config/queues/Shop.high", nil, &queue)
	require.Equal(t, 30, queue.QOS)
	require.Equal(t, "ops", queue.LastUpdateUserName)
	n.sql("UPDATE messageconsumersconfig SET Paused = 1") // a column that adoption adds
}
