package console_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jmsg-relay/jmsg/internal/nodetest"
	"github.com/jmsg-relay/jmsg/internal/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func TestATokenIsMadeUsedBySenderAndRevoked(t *testing.T) {
	n, admin := start(t)
	consumer := testrig.NewConsumer(t)
	n.Subscribe("order.paid", consumer.URL)
	n.Subscribe("user.left", consumer.URL)
	admin.open("#/tokens")
	admin.press("New token")
	admin.fill("Name", "shop")
	admin.fill("Limit to", "order.*, ")
	admin.press("Create token")
	admin.sees("Copy it now")
	token := eval[string](admin, `document.querySelector("dialog pre").textContent`)
	admin.save("Done")

	shop := newWindow(t, n.URL)
	shop.fill("Token", "wrong")
	shop.press("Log in")
	assert.Contains(t, shop.errorAt("token"), "not known")
	shop.logIn(token)
	shop.fill("Message", "user.left")
	shop.press("Send")
	assert.Contains(t, shop.errorAt("name"), "may not send")
	shop.fill("Message", "order.paid")
	shop.press("Send")
	consumer.Wait(t, 1)

	admin.press("Revoke…")
	admin.save("Revoke token")
	shop.press("Send")
	shop.sees("Your login has ended.")

	eval[any](admin, `document.querySelector("[aria-label='Log out']").click()`)
	admin.sees("Log in")
	assert.Equal(t, http.StatusUnauthorized, eval[int](admin, `fetch("v1/status").then((answer) => answer.status)`))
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
