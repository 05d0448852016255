package console_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func TestATokenIsMadeAndRevokedAndTheAdminLogsOut(t *testing.T) {
	n, w := start(t)
	w.open("#/tokens")
	w.press("New token")
	w.fill("Name", "shop")
	w.fill("Limit to", "order.*, ")
	w.fill("Messages a second", "2.5")
	eval[int](w, `document.querySelector("[name=expiresAt]").selectedIndex = 1`)
	w.press("Create token")
	w.sees("Copy it now")
	token := eval[string](w, `document.querySelector("dialog pre").textContent`)
	w.save("Done")
	assert.Equal(t, []string{"order.*"}, nodetest.Get[model.Identity](n.As(token), "/v1/whoami").Messages)
	w.rows(1)
	made := nodetest.Get[model.Page[model.Token]](n, "/v1/tokens").Items[0]
	assert.Equal(t, 2.5, made.RateLimit)
	assert.WithinDuration(t, made.CreatedAt.Add(7*24*time.Hour), made.ExpiresAt, time.Hour)
	w.inspect("tokens-with-terms")

	w.press("Revoke…")
	w.save("Revoke token")
	n.As(token).Call("GET /v1/whoami", "").Is(http.StatusUnauthorized)

	eval[any](w, `document.querySelector("[aria-label='Log out']").click()`)
	w.fill("Token", token)
	assert.Equal(t, http.StatusUnauthorized, eval[int](w, `fetch("v1/status").then((answer) => answer.status)`))
	w.press("Log in")
	assert.Contains(t, w.errorAt("token"), "revoked")
}

func TestASenderGetsOneFormUntilItsTokenIsRevoked(t *testing.T) {
	t.Parallel()
	n := startGuarded(t, nodetest.Embedded(t))
	consumer := testrig.NewConsumer(t)
	n.Subscribe("order.paid", consumer.URL)
	token := nodetest.Decode[model.Token](n.Call("POST /v1/tokens", `{"name": "shop", "role": "sender", "messages": ["order.*"]}`))
	w := newWindow(t, n.URL)
	w.logIn(token.Token)
	w.inspect("sender")
	w.fill("Message", "user.left")
	w.press("Send")
	assert.Contains(t, w.errorAt("name"), "may not send")
	w.fill("Message", "order.paid")
	w.press("Send")
	consumer.Wait(t, 1)

	n.Call(fmt.Sprint("DELETE /v1/tokens/", token.ID), "").Is(http.StatusNoContent)
	w.press("Send")
	w.sees("Your login has ended.")
}

func TestAReaderSeesNoControlThatWouldBeRefused(t *testing.T) {
	t.Parallel()
	n := startGuarded(t, nodetest.Servers(t))
	reader := nodetest.Decode[model.Token](n.Call("POST /v1/tokens", `{"name": "night shift", "role": "reader"}`))
	w := newWindow(t, n.URL)
	w.logIn(reader.Token)
	controls := func() []string {
		return eval[[]string](w, `[...document.querySelectorAll("main button")].map((button) => button.textContent)`)
	}
	assert.Subset(t, []string{"Copy"}, controls())
	for _, page := range fill(t, n) {
		w.open(page.fragment)
		assert.Subset(t, []string{"Copy", "Search"}, controls(), page.name)
		assert.Empty(t, eval[string](w, `document.querySelector(".banners").innerText`), page.name)
		assert.Equal(t, page.name == "tokens", eval[bool](w, `document.title.startsWith("No such page")`), page.name)
	}
	assert.NotContains(t, eval[string](w, `document.querySelector("nav").innerText`), "Tokens")
}
