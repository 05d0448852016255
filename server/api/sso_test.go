package api_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/oauth2-proxy/mockoidc"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/conf"
	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/model"
)

const consolePage = "https://jmsg.example/prefix/?old=1#/search?name=a%20b"

func stayPut(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

// withProvider starts a provider, and names it in the settings.
func withProvider(t *testing.T, settings *conf.Settings) *mockoidc.MockOIDC {
	provider, err := mockoidc.Run()
	require.NoError(t, err)
	t.Cleanup(func() { _ = provider.Shutdown() })
	settings.OIDCIssuer, settings.OIDCClientID, settings.OIDCClientSecret = provider.Issuer(), provider.ClientID, provider.ClientSecret
	settings.OIDCRoles = []model.Grant{{Name: "support", Role: "reader", Team: "billing"}, {Name: "shop", Role: "editor", Team: "shop"}, {Name: "ops", Role: "admin"}}
	return provider
}

// visitProvider returns the query that the provider sends the browser back with, and the attempt's cookie.
func visitProvider(t *testing.T, browser nodetest.Node, change func(url.Values)) (url.Values, string) {
	started := browser.Call("POST /v1/sso/start", fmt.Sprintf(`{"page": %q}`, consolePage)).Is(200)
	target, err := url.Parse(nodetest.Decode[struct{ URL string }](started).URL)
	require.NoError(t, err)
	query := target.Query()
	require.Equal(t, "S256", query.Get("code_challenge_method"))
	require.Equal(t, "https://jmsg.example/prefix/v1/sso/callback", query.Get("redirect_uri"))
	if change != nil {
		change(query)
	}
	target.RawQuery = query.Encode()
	answer, err := browser.Client.Get(target.String())
	require.NoError(t, err)
	require.NoError(t, answer.Body.Close())
	back, err := answer.Location()
	require.NoError(t, err)
	cookie, _, _ := strings.Cut(started.Header.Get("Set-Cookie"), ";")
	return back.Query(), "Cookie: " + cookie
}

// comeBack returns where the callback leads, and the login's cookie if there is one.
func comeBack(t *testing.T, browser nodetest.Node, query url.Values, attempt string) (place, login string) {
	answer := browser.Call("GET /v1/sso/callback?"+query.Encode(), "", attempt).Is(303)
	for _, line := range answer.Header.Values("Set-Cookie") {
		if cookie, err := http.ParseSetCookie(line); assert.NoError(t, err) && cookie.Name == "jmsg_login" {
			assert.True(t, cookie.Secure && cookie.HttpOnly)
			login = "Cookie: jmsg_login=" + cookie.Value
		}
	}
	return answer.Header.Get("Location"), login
}

func TestSingleSignOn(t *testing.T) {
	nodetest.Each(t, func(t *testing.T, settings conf.Settings) {
		settings.AdminToken = adminToken
		provider := withProvider(t, &settings)
		admin := nodetest.Start(t, settings)
		admin.Client.CheckRedirect = stayPut
		browser := admin.As("")
		visit := func(change func(url.Values), groups ...string) (url.Values, string) {
			provider.QueueUser(&mockoidc.MockUser{Subject: "7", Email: "dev@example.com", EmailVerified: true, Groups: groups})
			return visitProvider(t, browser, change)
		}
		refused := func(why string, query url.Values, attempt string) {
			t.Helper()
			place, login := comeBack(t, browser, query, attempt)
			assert.Contains(t, place, "../../?sso="+why)
			assert.Empty(t, login)
		}

		query, attempt := visit(nil, "other", "support", "shop")
		_, strangers := visit(nil, "ops")
		refused("stale", query, strangers)
		name, _, _ := strings.Cut(attempt, "=")
		_, value, _ := strings.Cut(strangers, "=")
		refused("stale", query, name+"="+value)
		place, login := comeBack(t, browser, query, attempt)
		assert.Equal(t, "../../#/search?name=a%20b", place)
		refused("failed", query, attempt) // a code is good once

		who := nodetest.Decode[model.Identity](browser.Call("GET /v1/whoami", "", login).Is(200))
		assert.Equal(t, "dev@example.com", who.Name)
		assert.Equal(t, []model.Grant{settings.OIDCRoles[1], settings.OIDCRoles[0]}, who.Grants)
		browser.Call("PUT /v1/config/messages/order", `{}`, login).Is(201)
		browser.Call("PUT /v1/config/messages/invoice", `{"team": "billing"}`, login).Is(403)
		browser.Call("GET /v1/tokens", "", login).Is(403)
		audit := nodetest.Get[model.Page[model.AuditEntry]](admin, "/v1/audit").Items
		assert.Equal(t, []string{"dev@example.com", "dev@example.com"}, []string{audit[0].Actor, audit[1].Actor})
		assert.Equal(t, "single sign-on, as editor of shop, reader of billing; subject 7", audit[1].Detail)

		query, attempt = visit(nil, "other", "OPS")
		refused("no_role", query, attempt)
		refused("denied", url.Values{"state": query["state"], "error": {"access_denied"}}, attempt)
		for _, parameter := range []string{"nonce", "code_challenge"} {
			query, attempt = visit(func(q url.Values) { q.Set(parameter, "another") }, "ops")
			refused("failed", query, attempt)
		}
		assert.NotContains(t, admin.Log(), provider.ClientSecret)

		require.NoError(t, admin.Stop())
		require.NoError(t, provider.Shutdown())
		settings.OIDCRoles = settings.OIDCRoles[:1]
		browser = nodetest.Start(t, settings).As("")
		var after model.Identity
		require.NoError(t, json.Unmarshal([]byte(browser.Call("GET /v1/whoami", "", login).Is(200).Body), &after))
		assert.Equal(t, settings.OIDCRoles, after.Grants, "an open login follows oidc-roles, also without the provider")
		browser.Call("POST /v1/sso/start", `{"page": "https://jmsg.example/"}`).Fails(503, model.CodeUnavailable)
		browser.Call("POST /v1/logout", "", login).Is(204)
		browser.Call("GET /v1/whoami", "", login).Is(401)
	})
}
