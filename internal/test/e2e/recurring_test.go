package e2e

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

func TestEachTickArrivesUnderOneIDWhateverTheNodesDo(t *testing.T) {
	if !testrig.Full() {
		t.Skip("it builds the binary from scratch and runs for a minute, so it runs only with JMSG_TEST_FULL=1")
	}
	servers := newServers(t)
	options := testrig.NodeOptions{AMQPURL: servers.amqpURL, MySQLDSN: servers.dsn, Name: "ahead", Binary: buildWithWrongClock(t, clockAhead)}
	ahead := &node{testrig.NewNode(t, options), servers, t}
	first, doomed := servers.start(t, "first"), servers.start(t, "doomed")
	asked := time.Now()
	date, err := time.Parse(time.RFC1123, ahead.request(http.MethodGet, "/healthz", nil).header.Get("Date"))
	require.NoError(t, err)
	require.Greater(t, date.Sub(asked), time.Second, "its wall clock is ahead")

	consumer := first.route()
	first.call(http.MethodPut, "/v1/config/schedules/pulse", fields{"messageName": order, "cron": "@every 2s"}, nil)
	ticks := func() map[time.Time]map[string]bool {
		ids := map[time.Time]map[string]bool{}
		for _, r := range consumer.Requests() {
			tick, err := time.Parse(time.RFC3339, r.Header.Get("Jmsg-Meta-Scheduled-For"))
			require.NoError(t, err)
			require.False(t, r.At.Before(tick), "the tick of %s came early", tick)
			if ids[tick] == nil {
				ids[tick] = map[string]bool{}
			}
			ids[tick][r.ID()] = true
		}
		return ids
	}
	began, err := time.Parse(time.RFC3339, consumer.Wait(t, 1)[0].Header.Get("Jmsg-Meta-Scheduled-For"))
	require.NoError(t, err)
	consumer.Wait(t, 10)
	doomed.Kill()
	for tick := began; tick.Sub(began) <= time.Minute; tick = tick.Add(2 * time.Second) {
		testrig.WaitFor(t, "the tick of "+tick.String(), func() bool { return ticks()[tick] != nil })
	}
	for tick, ids := range ticks() {
		assert.Len(t, ids, 1, "the tick of %s", tick)
		assert.Zero(t, tick.Unix()%2)
	}
	t.Logf("%d ticks arrived in %d requests", len(ticks()), consumer.Count())
}
