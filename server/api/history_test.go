package api_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jmsg-relay/jmsg/conf"
	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func TestADeadDeliveryIsFoundMendedAndReplayed(t *testing.T) {
	nodetest.Each(t, func(t *testing.T, settings conf.Settings) {
		n := nodetest.Start(t, settings)
		broken, mended := testrig.NewConsumer(t).Answer(testrig.Status(500, "out of paper")), testrig.NewConsumer(t)
		row := n.Subscribe("order", broken.URL)
		id := n.Send("order", "{}", "Idempotency-Key: 42").ID
		assert.Equal(t, "out of paper", n.Await(id, model.StateDead).Deliveries[0].Attempts[0].Response)

		since := url.QueryEscape(time.Now().Add(-time.Hour).In(time.FixedZone("", 7200)).Format(time.RFC3339))
		for query, count := range map[string]int{
			"messages?key=42": 1, "messages?key=43": 0, "messages?name=ORDER&state=dead": 1, "messages?until=" + since: 0,
			"messages?since=" + strings.Replace(since, "%2B", "+", 1): 1, "deliveries?state=delivered": 0,
			"deliveries?consumer=" + url.QueryEscape(broken.URL): 1, "deliveries?reason=timeout": 0, "dead": 1,
		} {
			assert.Len(t, nodetest.Get[model.Page[json.RawMessage]](n, "/v1/"+query).Items, count, query)
		}
		status := n.AwaitStatus("the dead delivery", func(s model.Status) bool { return s.Consumers[0].Dead == 1 })
		assert.Regexp(t, `^answering 500 Internal Server Error since \d\d:\d\d UTC; 1 dead$`, status.Consumers[0].Diagnosis)

		n.Call(fmt.Sprint("PATCH /v1/config/consumers/", row.ID), `{"url": "`+mended.URL+`"}`).Is(200)
		assert.JSONEq(t, `{"replayed": 1}`, n.Call("POST /v1/replay", `{"name": "order", "dryRun": true}`).Body)
		assert.JSONEq(t, `{"replayed": 1}`, n.Call("POST /v1/replay", fmt.Sprintf(`{"consumer": %d}`, row.ID)).Body)
		assert.Equal(t, "1", mended.Wait(t, 1)[0].Header.Get(model.HeaderReplay))
		n.Await(id, model.StateDelivered)

		later := n.Await(n.Send("order", "", "Jmsg-Delay: 600").ID, model.StateWaiting).ID
		assert.JSONEq(t, `{"cancelled": 1}`, n.Call("POST /v1/cancel", `{"name": "order", "dryRun": true}`).Body)
		assert.JSONEq(t, `{"cancelled": 1}`, n.Call("DELETE /v1/messages/"+later.String(), "").Body)
		n.Await(later, model.StateCancelled)
		n.Call("DELETE /v1/messages/"+model.NewID().String(), "").Fails(404, model.CodeNotFound)

		var audit []string
		for _, e := range nodetest.Get[model.Page[model.AuditEntry]](n, "/v1/audit?limit=3").Items {
			audit = append(audit, strings.Join([]string{e.Actor, e.From, e.Action, e.Target, e.Detail}, "|"))
		}
		assert.Equal(t, []string{
			"local|127.0.0.1|cancel|message " + later.String() + "|deliveries: 1",
			fmt.Sprintf("local|127.0.0.1|replay|consumer %d order %s|deliveries: 1", row.ID, mended.URL),
			fmt.Sprintf("local|127.0.0.1|update|consumer %d order %s|url: %q → %[2]q", row.ID, mended.URL, broken.URL),
		}, audit)
	})
}
