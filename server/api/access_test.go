package api_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/conf"
	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/model"
)

const adminToken = "the-admin-token"

func startGuarded(t *testing.T, settings conf.Settings) nodetest.Node {
	settings.AdminToken = adminToken
	return nodetest.Start(t, settings)
}

func newToken(n nodetest.Node, grant string) model.Token {
	return nodetest.Decode[model.Token](n.Call("POST /v1/tokens", grant).Is(201))
}

func TestTokensAreLimitedAndRevoked(t *testing.T) {
	nodetest.Each(t, func(t *testing.T, settings conf.Settings) {
		n := startGuarded(t, settings)
		n.Call("POST /v1/config/apply", `{"messages": [{"messageName": "order.paid"}, {"messageName": "user.left"}]}`).Is(200)
		token := newToken(n, `{"name": "shop", "role": "sender", "messages": ["Order.*"]}`)
		shop := n.As(token.Token)
		shop.Send("ORDER.paid", "")
		shop.Call("POST /v1/send/user.left", "").Fails(403, model.CodeForbidden)
		shop.Call("POST /v1/send/nobody", "").Fails(403, model.CodeForbidden)
		results := nodetest.Decode[model.BatchResponse](shop.Call("POST /v1/send", `{"messages": [{"name": "user.left"}, {"name": "order.paid"}]}`)).Results
		assert.Equal(t, []model.Code{model.CodeForbidden, ""}, []model.Code{results[0].Code, results[1].Code})
		assert.Equal(t, token.Grant, nodetest.Get[model.Identity](shop, "/v1/whoami").Grant)
		assert.Equal(t, "name", n.Call("POST /v1/tokens", `{"name": " SHOP", "role": "admin"}`).Fails(409, model.CodeConflict).Field)
		listed := n.Call("GET /v1/tokens", "").Body
		assert.Contains(t, listed, `"shop"`)
		assert.NotContains(t, listed+n.Call("GET /v1/audit", "").Body, token.Token)

		n.Call(fmt.Sprint("DELETE /v1/tokens/", token.ID), "").Is(204)
		shop.Call("POST /v1/send/order.paid", "").Fails(401, model.CodeUnauthorized)
		n.Call(fmt.Sprint("DELETE /v1/tokens/", token.ID), "").Fails(404, model.CodeNotFound)
		for grant, field := range map[string]string{
			`{"name": "a", "role": "editor"}`: "team", `{"name": "a", "role": "admin", "team": "shop"}`: "team",
			`{"name": "a", "role": "reader", "team": "../shop"}`: "team", `{"name": "a", "role": "reader", "team": " "}`: "team",
			`{"role": "admin"}`: "name", `{"name": "a", "role": "root"}`: "role",
			`{"name": "a", "role": "reader", "messages": ["a"]}`: "messages", `{"name": "a", "role": "sender", "messages": []}`: "messages",
		} {
			assert.Equal(t, field, n.Call("POST /v1/tokens", grant).Fails(400, model.CodeInvalid).Field)
		}
	})
}

// logIn returns the Cookie header of a new login.
func logIn(t *testing.T, n nodetest.Node, token string) string {
	cookie, err := http.ParseSetCookie(n.As("").Call("POST /v1/login", `{"token": "`+token+`"}`).Is(200).Header.Get("Set-Cookie"))
	require.NoError(t, err)
	assert.True(t, cookie.HttpOnly)
	assert.Equal(t, http.SameSiteStrictMode, cookie.SameSite)
	assert.NotContains(t, cookie.Value, token)
	return "Cookie: " + cookie.Name + "=" + cookie.Value
}

func TestALoginLastsUntilLogoutOrItsTokensEnd(t *testing.T) {
	nodetest.Each(t, func(t *testing.T, settings conf.Settings) {
		n := startGuarded(t, settings)
		browser := n.As("")
		browser.Call("POST /v1/login", `{"token": "wrong"}`).Fails(401, model.CodeUnauthorized)
		browser.Call("POST /v1/login", `{}`).Fails(401, model.CodeUnauthorized)
		viaProxy := browser.Call("POST /v1/login", `{"token": "`+adminToken+`"}`, "Origin: https://jmsg.example", "Sec-Fetch-Site: same-origin")
		assert.Contains(t, viaProxy.Header.Get("Set-Cookie"), "; Secure")

		reader := newToken(n, `{"name": "r", "role": "reader"}`)
		admin, leaving, reading := logIn(t, n, adminToken), logIn(t, n, adminToken), logIn(t, n, reader.Token)
		browser.Call("PUT /v1/config/queues/q", "{}", admin, "Origin: "+n.URL).Is(201)
		browser.Call("PUT /v1/config/queues/q", "{}", reading).Fails(403, model.CodeForbidden)
		for _, foreign := range []string{"Origin: http://127.0.0.1:1", "Origin: null", "Sec-Fetch-Site: same-site", "Sec-Fetch-Site: cross-site"} {
			browser.Call("DELETE /v1/config/queues/q", "", admin, foreign).Fails(403, model.CodeForbidden)
			browser.Call("POST /v1/login", `{"token": "`+adminToken+`"}`, foreign).Fails(403, model.CodeForbidden)
		}

		browser.Call("POST /v1/logout", "", leaving).Is(204)
		browser.Call("GET /v1/status", "", leaving).Is(401)
		browser.Call("GET /v1/status", "", reading).Is(200)
		n.Call(fmt.Sprint("DELETE /v1/tokens/", reader.ID), "").Is(204)
		browser.Call("GET /v1/status", "", reading).Is(401)

		require.NoError(t, n.Stop())
		n = startGuarded(t, settings)
		n.As("").Call("GET /v1/status", "", admin).Is(200)
		require.NoError(t, n.Stop())
		settings.AdminToken = "another-admin-token"
		nodetest.Start(t, settings).As("").Call("GET /v1/status", "", admin).Is(401)
	})
}

func TestWithoutATokenOnlyThisHostGetsIn(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, nodetest.Embedded(t))
	for header, status := range map[string]int{
		"Host: localhost:8080": 200, "Host: [::1]:7480": 200, "Origin: " + n.URL: 200,
		"Host: shop.example": 403, "Host: localhost.shop.example": 403, "Host: 127.0.0.1.shop.example": 403,
		"Origin: http://shop.example": 403, "Origin: http://127.0.0.1:1": 403, "Origin: null": 403,
	} {
		assert.Equal(t, status, n.Call("GET /v1/status", "", header).Status, header)
	}
	n.Call("POST /v1/send/a", "", "Sec-Fetch-Site: cross-site").Fails(403, model.CodeForbidden)
	answer := n.Call("GET /v1/whoami", "")
	assert.True(t, nodetest.Decode[model.Identity](answer).Open)
	assert.Contains(t, answer.Header.Get("Content-Security-Policy"), "default-src 'none'")
	assert.Contains(t, n.Call("GET /debug/pprof/goroutine?debug=1", "").Is(200).Body, "goroutine profile: total")
	n.Call("GET /debug/pprof/cmdline", "").Is(404)
}
