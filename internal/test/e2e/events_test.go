package e2e

import (
	"encoding/json"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

func TestAFloodOfDeathsOnTwoNodesIsTwoEventsThatAddUp(t *testing.T) {
	if !testrig.Full() {
		t.Skip("the second event comes after a minute, so it runs only with JMSG_TEST_FULL=1")
	}
	const flood = 5000
	servers := newServers(t)
	first, second := servers.start(t, "first"), servers.start(t, "second")
	alerts := first.subscribe("jmsg.*", nil)
	first.putMessage(order, nil)
	refusing := first.subscribe(order, fields{"noRetryStatus": "400"}).Answer(testrig.Status(http.StatusBadRequest, "no"))
	servers.awaitReaders(t, orderQueue, 2)

	first.sendMany(flood)
	heard := alerts.Wait(t, 1)[0].At.Sub(refusing.Requests()[0].At)
	requirePrompt(t, heard, 10*time.Second, "the first event")
	deathsOn := map[string]int{}
	testrig.WaitFor(t, "all deaths", func() bool {
		clear(deathsOn)
		for _, d := range list[delivery](first, "/v1/deliveries?state=dead") {
			deathsOn[d.Attempts[0].Node]++
		}
		return deathsOn["first"]+deathsOn["second"] == flood
	})
	require.Len(t, deathsOn, 2)
	second.Kill() // what it has not told must not go with it

	counts := map[string]int{}
	total := func() (sum int) {
		for _, r := range alerts.Requests() {
			var event struct{ Count int }
			require.NoError(t, json.Unmarshal(r.Body, &event))
			counts[r.ID()] = event.Count
		}
		for _, count := range counts {
			sum += count
		}
		return sum
	}
	testrig.WaitFor(t, "the rest", func() bool { return total() >= flood })
	time.Sleep(quietTime)
	assert.Equal(t, flood, total())
	assert.LessOrEqual(t, len(counts), 2)
	t.Logf("deaths %v within %s; first event after %s; counts %v", deathsOn, refusing.Requests()[flood-1].At.Sub(refusing.Requests()[0].At), heard, counts)
}
