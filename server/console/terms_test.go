package console_test

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
	"github.com/jmsg-relay/jmsg/relay"
)

func TestAConsumerIsTriedAndSavedOnItsOwnTerms(t *testing.T) {
	n, w := start(t)
	url := testrig.NewConsumer(t).URL
	n.Call("POST /v1/config/apply", `{"messages": [{"messageName": "order.created", "ordered": true}, {"messageName": "order.paid"}, {"messageName": "refund"}]}`).Is(http.StatusOK)
	n.Await(n.Send("order.paid", `{"order": 7}`).ID, model.StateDead)
	const offersHold = `!document.querySelector("[data-name=holdOnDead]").hidden`

	w.open("#/consumers")
	w.press("New consumer")
	w.fill("Message", "refund")
	assert.False(t, eval[bool](w, offersHold))
	w.fill("Message", "Order.*")
	w.sees("Matches order.created, order.paid.")
	assert.True(t, eval[bool](w, offersHold))
	w.fill("URL", url)
	w.inspect("consumer-form")
	w.press("Transform, and try before saving")
	w.fill("Transform", "{text:")
	w.press("Try it")
	assert.Contains(t, w.errorAt("transform"), "Transform is not a valid expression")
	w.fill("Transform", `{text: "Order " + string(body.order)}`)
	w.press("Try it")
	w.sees("The latest message, order.paid", `{"text":"Order 7"}`)
	w.inspect("consumer-trial")
	w.fill("A body to try", "<xml/>")
	assert.NotContains(t, w.text(), "Order 7")
	w.press("Try it")
	w.sees("would be dead", "the body is not JSON")
	w.fill("A body to try", `{"order": 8}`)
	eval[string](w, `document.querySelector("[name=triedName]").value = "order.paid"`)
	w.press("Try it")
	w.sees("This body, as order.paid,", `{"text":"Order 8"}`)
	w.inspect("consumer-trial-name")

	w.press("Its own retries and expiry")
	w.fill("Retries", "2")
	w.sees("2 retries over 20 s")
	w.fill("Expire after (s)", "60")
	w.press("Batches and pace")
	w.fill("Messages in a request", "50")
	w.press("Login with OAuth")
	w.fill("Token URL", url+"/token")
	w.fill("Client ID", "shop")
	w.press("Add consumer")
	w.sees("OAuth ", "clientSecret")
	w.fill("Client secret", "hunter2")
	w.inspect("consumer-terms")
	w.save("Add consumer")
	w.sees("Gets Order.*, which today is order.created, order.paid", "2 retries over 20 s", "After 1 min", "Up to 50, filled for at most 1 s", "shop at")
	w.inspect("consumer-pattern")

	w.press("Edit")
	w.press("Login with OAuth")
	assert.Equal(t, model.Masked, w.valueOf("clientSecret"))
	w.fill("Scopes", "orders")
	w.save("Save")
	saved := nodetest.Get[model.ConsumerEntry](n, "/v1/config/consumers/1").OAuth.Value
	assert.Equal(t, model.OAuth{TokenURL: url + "/token", ClientID: "shop", ClientSecret: model.Masked, Scopes: "orders"}, saved)
}

func TestABrokenOAuthCellStaysUntilItIsErasedOnPurpose(t *testing.T) {
	testrig.Slow(t)
	t.Parallel()
	settings := nodetest.Embedded(t)
	n := nodetest.Start(t, settings)
	n.Subscribe("order", testrig.NewConsumer(t).URL)
	runSQL(t, "sqlite", filepath.Join(settings.DataDir, "jmsg.db")+"?_pragma=busy_timeout(5000)",
		`UPDATE MessageConsumersConfig SET OAuth = '{"clientSecret": "hunter2",}'`)
	w := newWindow(t, n.URL)
	w.open("#/consumers/1")
	w.press("Edit")
	w.fill("Timeout (s)", "20")
	w.save("Save")
	w.sees("Saved, but the row has a problem. OAuth")

	w.press("Edit")
	w.tick("Erase the stored OAuth")
	w.inspect("consumer-broken-oauth")
	w.save("Save")
	assert.Empty(t, nodetest.Get[model.Status](n, "/v1/status").Problems)
}

func TestTheFormMatchesPatternsAsTheRelayDoes(t *testing.T) {
	_, w := start(t)
	var rows model.Rows
	var entries []model.MessageEntry
	for i, name := range []string{"Order.Created", "order.paid", "order", "jmsg.dead", "a*b", "a-b", "ab", "aba"} {
		rows.Messages = append(rows.Messages, model.MessageRow{ID: int64(i + 1), MessageName: name, ExchangeName: "e"})
		entries = append(entries, model.MessageEntry{MessageName: name})
	}
	for _, pattern := range []string{"*", " ORDER.* ", "o*.*d", "jmsg*", "jmsg.*", "a*b", "a**b", "ab*ba", "order", "orde"} {
		rows.Consumers = []model.ConsumerRow{{ID: 1, MessageName: pattern, URL: "http://all/"}}
		want := []string{}
		for _, consumer := range relay.NewConfig(rows).Consumers {
			if consumer.Route != nil {
				want = append(want, consumer.Route.Name)
			}
		}
		assert.Equal(t, want, eval[[]string](w, `import("/assets/lib/names.js").then(({ messagesMatching }) =>
			messagesMatching(%s, %s).map(({ messageName }) => messageName))`, pattern, entries), pattern)
	}
}

func TestALabelAndAReferenceToASecretAreShownAndKept(t *testing.T) {
	n, w := start(t)
	n.Call("POST /v1/config/apply", `{"messages": [{"messageName": "order"}], "consumers": [
		{"messageName": "order", "url": "http://billing.invalid/${secret:path}", "secret": "whsec_b2xk ${secret:new}", "headers": {"A": "Bearer ${secret:a}", "B": "hush"}}]}`).Is(http.StatusOK)
	before := n.Call("GET /v1/config/consumers/1", "").Body
	w.open("#/consumers/1")
	w.sees("xxxxx ${secret:new}", "A: Bearer ${secret:a}, B", "the node has no secrets-dir")
	w.press("Edit")
	w.fill("Label", "billing")
	w.save("Save")
	w.sees("billing · billing.invalid/${secret:path}")
	w.inspect("consumer-with-references")
	assert.JSONEq(t, strings.Replace(before, `"label":null`, `"label":"billing"`, 1), n.Call("GET /v1/config/consumers/1", "").Body)
}
