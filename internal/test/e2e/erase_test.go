package e2e

import (
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

func onlyAtFullSize(t *testing.T) {
	t.Helper()
	if !testrig.Full() {
		t.Skip("the store's tests have its parts, so it runs only with JMSG_TEST_FULL=1")
	}
}

func (n *node) cancelKey(name, key string) {
	n.t.Helper()
	a := n.request(http.MethodPost, "/v1/cancel", []byte(`{"name": "`+name+`", "key": "`+key+`"}`))
	require.Contains(n.t, []int{http.StatusOK, http.StatusAccepted}, a.code, "%s", a.body)
}

func TestTagsCancelsAndErasuresHoldThroughTheSpoolAndTheJournal(t *testing.T) {
	onlyAtFullSize(t)
	t.Parallel()
	servers, broker, database := proxiedServers(t)
	n := servers.start(t, "first")
	n.putMessage("paid", fields{"tags": fields{"customer": "body.id"}})
	consumer := n.subscribe("paid", nil)
	n.awaitState(n.send("paid", "{}").ID, "delivered")
	n.awaitMetric("jmsg_history_behind 0")

	broker.Refuse()
	spooled := n.send("paid", "{}", "Idempotency-Key: spooled")
	require.Equal(t, "spooled", spooled.Status)
	n.cancelKey("paid", "spooled")
	require.NoError(t, broker.Heal())
	n.awaitState(spooled.ID, "cancelled")

	n.cancelKey("paid", "journaled")
	database.Refuse()
	journaled := n.send("paid", "{}", "Idempotency-Key: journaled").ID
	kept, erased := n.send("paid", `{"id": 1}`).ID, n.send("paid", `{"id": 2}`).ID
	n.awaitMetric("jmsg_history_behind 1")
	consumer.Wait(t, 3)
	testrig.WaitFor(t, "the records to be in the journal", func() bool {
		return !strings.Contains(string(n.request(http.MethodGet, "/metrics", nil).body), "\njmsg_journal_depth 0\n")
	})
	require.NoError(t, database.Heal())
	var erasure answer
	testrig.WaitFor(t, "the database", func() bool {
		erasure = n.request(http.MethodPost, "/v1/erase", []byte(`{"tag": "customer:2"}`))
		return erasure.code == http.StatusOK
	})
	assert.JSONEq(t, `{"erased": 1, "cancelled": 0}`, string(erasure.body))
	n.requireRefusal(n.request(http.MethodGet, "/v1/messages/"+erased+"/body", nil), http.StatusNotFound, "not_found")
	assert.Contains(t, string(n.request(http.MethodGet, "/v1/messages?tag=customer:1", nil).body), kept)
	n.awaitState(journaled, "cancelled")
	assert.Zero(t, consumer.Seen(journaled)+consumer.Seen(spooled.ID))
}

func TestNoTimeoutFiresThatWasCancelledRightAfterItsSend(t *testing.T) {
	onlyAtFullSize(t)
	onBothBackEnds(t, func(t *testing.T, n *node) {
		consumer := n.route()
		var ids []string
		for i := range 200 {
			if key := strconv.Itoa(i); i%2 == 0 {
				ids = append(ids, n.send(order, "", "Jmsg-Delay: 600", "Idempotency-Key: "+key).ID)
				n.cancelKey(order, key)
			} else {
				ids = append(ids, n.send(order, "", "Jmsg-Delay: 600").ID)
				assert.Less(t, n.request(http.MethodDelete, "/v1/messages/"+ids[i], nil).code, http.StatusMultipleChoices)
			}
		}
		for _, id := range ids {
			n.awaitState(id, "cancelled")
		}
		assert.Zero(t, consumer.Count())
	})
}

func TestAnOrderKeyGoesOnAfterItsHeadWasErasedOrDeletedBySQL(t *testing.T) {
	onlyAtFullSize(t)
	onBothBackEnds(t, func(t *testing.T, n *node) {
		n.putMessage("ordered", fields{"ordered": true, "delayTime": 3000})
		n.subscribe("ordered", nil).Answer(func(w http.ResponseWriter, r testrig.Request) {
			if string(r.Body) == "head" {
				w.WriteHeader(http.StatusInternalServerError)
			}
		})
		for key, remove := range map[string]func(id, hex string){
			"erased":  func(id, _ string) { n.call(http.MethodPost, "/v1/erase", fields{"id": id}, nil) },
			"message": func(_, hex string) { n.sql("DELETE FROM jmsg_messages WHERE id = " + hex) },
			"both": func(_, hex string) {
				n.sql("DELETE FROM jmsg_messages WHERE id = "+hex, "DELETE FROM jmsg_deliveries WHERE message_id = "+hex)
			},
		} {
			head, next := n.send("ordered", "head", "Jmsg-Order-Key: "+key).ID, n.send("ordered", "next", "Jmsg-Order-Key: "+key).ID
			n.awaitState(next, "waiting")
			testrig.WaitFor(t, "the head's failure", func() bool { return len(n.awaitState(head, "waiting").Deliveries[0].Attempts) > 0 })
			remove(head, "x'"+strings.ReplaceAll(head, "-", "")+"'")
			n.awaitState(next, "delivered")
		}
	})
}
