package console_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/oauth2-proxy/mockoidc"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func (w window) texts(selector string) []string {
	return eval[[]string](w, `[...document.querySelectorAll(%s)].map((element) => element.value || element.textContent)`, selector)
}

func TestATeamSeesItsOwnThingsAndOnlyTheControlsOfItsRole(t *testing.T) {
	t.Parallel()
	n := startGuarded(t, nodetest.Embedded(t))
	failing := testrig.NewConsumer(t).Answer(testrig.Status(http.StatusConflict, "the ledger is locked")).URL
	n.Call("POST /v1/config/apply", fmt.Sprintf(`{
		"messages": [{"messageName": "order", "team": "shop", "useDelayRetry": false}, {"messageName": "invoice", "team": "billing"},
			{"messageName": "salary", "team": "billing", "subscribers": "billing"}],
		"consumers": [{"messageName": "order", "team": "shop", "url": "%[1]s/shipping"}, {"messageName": "order", "team": "billing", "url": "%[1]s/books"}]
	}`, failing)).Is(http.StatusOK)
	order := "#/search/" + n.Await(n.Send("order", `{"card": 4711}`).ID, model.StateDead).ID.String()
	w := newWindow(t, n.URL)
	logInAs := func(role string) {
		token := nodetest.Decode[model.Token](n.Call("POST /v1/tokens", fmt.Sprintf(`{"name": "the %s", "role": %[1]q, "team": "shop"}`, role)))
		w.logIn(token.Token)
		w.sees(role + " of shop")
	}
	visit := func(fragment, text string) []string {
		w.open(fragment)
		w.sees(text)
		assert.Empty(t, eval[string](w, `document.querySelector(".banners").innerText`), fragment)
		assert.NotRegexp(t, "books|salary|Queues|Tokens|Nodes", w.text(), fragment)
		return w.texts("main button")
	}

	logInAs("editor")
	visit("#/", "The names and consumers of shop")
	w.inspect("team-overview")
	assert.Equal(t, []string{"Erase…", "Edit consumer", "Replay…", "Copy"}, visit(order, "A consumer of another team"))
	w.sees("4711", "the ledger is locked")
	w.inspect("team-message")
	// Its own name comes first, and the other's can only be subscribed to.
	assert.Equal(t, []string{"New message", "Send a test", "Add consumer", "Edit", "Add consumer"}, visit("#/messages", "invoice"))
	w.inspect("team-messages")
	w.press("Edit")
	w.press("Team and subscribers")
	w.fill("Subscribers", "shop, billing")
	w.save("Save")
	w.sees("Subscribers: shop, billing")
	w.open("#/consumers")
	w.press("New consumer")
	w.fill("Message", "invoice")
	w.fill("URL", failing+"/invoices")
	w.save("Add consumer")
	w.sees("Gets invoice")
	assert.Equal(t, new("shop"), nodetest.Get[model.ConsumerEntry](n, "/v1/config/consumers/3").Team)

	eval[any](w, `document.querySelector("[aria-label='Log out']").click()`)
	logInAs("viewer")
	for fragment, text := range map[string]string{
		order: "A viewer sees no bodies", "#/dead": "1 group", "#/consumers/1": "1 dead", "#/messages": "invoice", "#/search?find=order": "another team",
	} {
		assert.Subset(t, []string{"Search"}, visit(fragment, text), fragment)
		assert.NotRegexp(t, `"card"|ledger|shipping`, w.text(), fragment)
	}
}

func TestSomeoneInSeveralGroupsSeesTheirOwnThingsFirst(t *testing.T) {
	testrig.Slow(t)
	t.Parallel()
	provider, err := mockoidc.Run()
	require.NoError(t, err)
	t.Cleanup(func() { _ = provider.Shutdown() })
	provider.QueueUser(&mockoidc.MockUser{Subject: "7", Email: "dev@example.com", EmailVerified: true, Groups: []string{"staff", "shop", "ads"}})
	settings := nodetest.Embedded(t)
	settings.OIDCIssuer, settings.OIDCClientID, settings.OIDCClientSecret = provider.Issuer(), provider.ClientID, provider.ClientSecret
	settings.OIDCRoles = []model.Grant{{Name: "staff", Role: "viewer"}, {Name: "shop", Role: "editor", Team: "shop"}, {Name: "ads", Role: "editor", Team: "ads"}}
	n := startGuarded(t, settings)
	n.Call("POST /v1/config/apply", fmt.Sprintf(`{
		"messages": [{"messageName": "order", "team": "shop", "useDelayRetry": false}, {"messageName": "bonus", "team": "billing", "subscribers": "billing"}],
		"consumers": [{"messageName": "order", "team": "billing", "url": "%[1]s/books"}, {"messageName": "order", "team": "shop", "url": "%[1]s/shipping"}]
	}`, testrig.NewConsumer(t).Answer(testrig.Status(http.StatusConflict, "")).URL)).Is(http.StatusOK)
	order, bonus := n.Await(n.Send("order", "{}").ID, model.StateDead), n.Await(n.Send("bonus", "9000").ID, model.StateDead)
	w := newWindow(t, n.URL)
	w.until(focusOn, "button", "Log in with single sign-on")
	eval[bool](w, `(document.activeElement.click(), true)`)
	w.awaitPage(n.URL, ".page")

	for _, fragment := range []string{"#/consumers", "#/dead", "#/search/" + order.ID.String()} {
		w.open(fragment)
		w.sees("/shipping", "/xxxxx")
		assert.Regexp(t, "(?s)/shipping.*/xxxxx", w.text(), fragment)
		assert.NotContains(t, w.text(), "books", fragment)
	}
	w.open("#/search/" + bonus.ID.String())
	w.sees("A viewer sees no bodies")
	assert.Empty(t, w.texts("main button"))

	w.open("#/consumers")
	w.press("New consumer")
	w.fill("URL", "http://"+testrig.FreeAddr())
	assert.Contains(t, w.texts("dialog datalist option"), "order")
	assert.NotContains(t, w.texts("dialog datalist option"), "bonus")
	eval[int](w, `document.querySelector("[name=team]").selectedIndex = 1`)
	w.save("Add consumer")
	assert.Equal(t, new("ads"), nodetest.Get[model.ConsumerEntry](n, "/v1/config/consumers/3").Team)
}
