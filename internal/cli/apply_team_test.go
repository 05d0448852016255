package cli_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/conf"
	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

// Both teams use the same label, and the same reference as a URL.
const (
	shopFile = `
messages: [{messageName: order}, {messageName: cart}]
consumers:
  - {messageName: order, label: main, url: "http://shop.invalid/orders"}
  - {messageName: order, label: chat, url: "${secret:chat}"}
schedules: [{scheduleName: sweep, messageName: cart, cron: "0 3 29 2 *"}]`
	billingFile = `
messages: [{messageName: invoice}]
consumers:
  - {messageName: order, label: main, url: "http://billing.invalid/orders", id: 1}
  - {messageName: order, label: chat, url: "${secret:chat}"}
schedules: [{scheduleName: dunning, messageName: invoice, cron: "0 3 29 2 *"}]`
)

func TestTwoTeamsApplyTheirOwnFilesByTurns(t *testing.T) {
	for name, settings := range map[string]func(testing.TB) conf.Settings{"embedded": nodetest.Embedded, "servers": nodetest.Servers} {
		t.Run(name, func(t *testing.T) {
			term := newTerminal(t, settings)
			term.apply("{messages: [{messageName: audit}], queues: [{queueName: main.default, qos: 64}]}")
			editor := strings.TrimSpace(term.ok("token", "create", "billing-ci", "--role", "editor", "--team", "billing"))
			shop := func(file string) string { return term.apply(file, "--prune", "--team", " Shop") }
			billing := func(file string) string { return term.apply(file, "--prune", "--token", editor) }

			assert.Contains(t, shop(shopFile), "Created 5, changed 0, deleted 0.")
			ofShop := term.ok("export", "--team", "shop")
			assert.Contains(t, billing(billingFile), "Created 4, changed 0, deleted 0.")
			all, ofBilling := term.ok("export"), term.ok("export", "--token", editor)
			assert.NotRegexp(t, "billing|audit|main.default|id:", ofShop)
			assert.NotRegexp(t, "shop|audit|main.default", ofBilling)
			for _, files := range [][2]string{{shopFile, billingFile}, {ofShop, ofBilling}} {
				assert.Contains(t, shop(files[0]), "Nothing to change.")
				assert.Contains(t, billing(files[1]), "Nothing to change.")
			}
			assert.Contains(t, term.apply(all, "--prune"), "Nothing to change.")
			term.apply(strings.Replace(shopFile, "cron:", "paused: true, cron:", 1), "--team", "shop")
			assert.Contains(t, term.apply(shopFile, "--team", "shop", "--keep-pauses"), "Nothing to change.")
			assert.Contains(t, shop(shopFile), "paused: true -> null")

			for file, want := range map[string]string{
				"messages: [{messageName: order}]":                "belongs to the team shop",
				"messages: [{messageName: audit}]":                "belongs to the admins",
				"messages: [{messageName: new, team: shop}]":      "must be billing",
				"messages: [{messageName: new, subscribers: []}]": "line 1: messages[0].subscribers is an empty list",
				"queues: [{queueName: main.default}]":             "belongs to the admins",
			} {
				assert.Contains(t, term.piping(file).fails("apply", "-f", "-", "--team", "billing"), want)
			}
			assert.Contains(t, term.piping("messages: []").fails("apply", "-f", "-", "--prune", "--team", "shop", "--token", editor), "forbidden")
			assert.Contains(t, term.fails("export", "--team", "shop", "--token", editor), "forbidden")
			assert.Contains(t, term.fails("token", "create", "all", "--role", "reader", "--team", ""), "empty")
			assert.Contains(t, term.piping("messages: []").fails("apply", "-f", "-", "--prune", "--team", ""), "empty")
			assert.Contains(t, term.piping("messages: []").fails("apply", "-f", "-", "--prune", "--team", "shop"), "would break")
			assert.Equal(t, all, term.ok("export"))

			assert.Contains(t, billing("messages: []"), "Created 0, changed 0, deleted 4.")
			assert.Equal(t, ofShop, term.ok("export", "--team", "shop"))
			assert.Regexp(t, "(?s)audit.*main.default", term.ok("export"))
		})
	}
}

func TestALabelFollowsItsURLAndAPauseIsKept(t *testing.T) {
	term, moved := newTerminal(t, nodetest.Embedded), testrig.NewConsumer(t)
	file := func(url string) string {
		return fmt.Sprintf("messages: [{messageName: order}]\nconsumers: [{messageName: order, label: billing, url: %q}]", url)
	}
	term.apply(file("http://old.invalid/"))
	term.ok("pause", "Billing")
	waiting := term.Await(term.Send("order", "{}").ID, model.StateWaiting)

	assert.Contains(t, term.apply(file(moved.URL), "--prune", "--keep-pauses"), "Created 0, changed 1, deleted 0.")
	assert.Regexp(t, `1 \(billing\) .*paused`, term.ok("status"))
	assert.Contains(t, term.Call("GET /metrics", "").Body, `jmsg_consumer_info{consumer="1",label="billing",name="order",team=""} 1`)
	assert.Equal(t, "consumer 1 (billing) order "+moved.URL, nodetest.Get[model.Page[model.AuditEntry]](term.Node, "/v1/audit").Items[0].Target)
	assert.Contains(t, term.apply(file(moved.URL)), "paused: true -> null")
	assert.Equal(t, waiting.ID.String(), moved.Wait(t, 1)[0].ID())

	twin := `{"messageName": "order", "label": "BILLING", "url": "http://other.invalid/"}`
	assert.Equal(t, "label", term.Call("POST /v1/config/consumers", twin).Fails(http.StatusBadRequest, model.CodeInvalid).Field)
	assert.Contains(t, term.piping(file(moved.URL)+"\n---\nconsumers: ["+twin+"]").fails("apply", "-f", "-"), "repeats the entry")
}

func TestAPlaceholderThatNothingReplacesGetsAWarning(t *testing.T) {
	term := newTerminal(t, nodetest.Embedded)
	var out, notes strings.Builder
	require.NoError(t, term.execute(t.Context(), strings.NewReader(`messages: [{messageName: order}]
consumers:
  - messageName: order
    url: http://me:pw@billing.invalid/${STAGE}
    headers: {A: "hush${hush}", B: "${secret:key}"}
    filter: name == "${secret:name}"`), &out, &notes, "apply", "-f", "-", "--dry-run"))
	assert.Contains(t, out.String(), "Would create 2")
	for _, want := range []string{
		"line 4: consumers[0].url has ${STAGE}, which nothing will replace", "line 5: consumers[0].headers has a ${…}, which nothing",
		"line 6: consumers[0].filter has ${secret:name}, which nothing", "line 5: consumers[0].headers has ${secret:key}, whose file cannot be read: the node has no secrets-dir",
	} {
		assert.Contains(t, notes.String(), want)
	}
	assert.NotContains(t, out.String()+notes.String(), "hush")
}
