package console_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/security"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func (w window) logOut() {
	w.t.Helper()
	eval[any](w, `document.querySelector("[aria-label='Log out']").click()`)
	w.until(`document.querySelector(".login form")`)
}

// cookiesFor returns the cookies that the browser would send to an address.
func (w window) cookiesFor(address string) []*network.Cookie {
	w.t.Helper()
	result, err := chromedp.Call(w.ctx, network.GetCookies, network.GetCookiesParams{URLs: []string{address}})
	require.NoError(w.t, err)
	return result.Cookies
}

func TestWithTheDatabaseAwayLogoutEndsTheLoginAndLoginSaysWhyItFails(t *testing.T) {
	testrig.Slow(t)
	t.Parallel()
	settings := nodetest.Servers(t)
	other := startGuarded(t, settings).As("")
	var database *testrig.Proxy
	database, settings.MySQLDSN = testrig.ProxyDSN(t, settings.MySQLDSN)
	settings.DataDir, settings.Node = t.TempDir(), "node-2"
	n := startGuarded(t, settings).As("")
	w := newWindow(t, n.URL)
	w.logIn(adminToken)
	var copied string
	for _, cookie := range w.cookiesFor(n.URL) {
		if cookie.Name == "jmsg_login" {
			copied = "Cookie: jmsg_login=" + cookie.Value
		}
	}
	other.Call("GET /v1/whoami", "", copied).Is(http.StatusOK)

	database.Refuse()
	w.logOut()
	n.Call("GET /v1/whoami", "", copied).Is(http.StatusUnauthorized)
	w.fill("Token", adminToken)
	w.press("Log in")
	w.sees("The token is right, but the login cannot be stored")
	w.inspect("login-away")

	require.NoError(t, database.Heal())
	testrig.WaitFor(t, "the other node to refuse the login", func() bool {
		return other.Call("GET /v1/whoami", "", copied).Status == http.StatusUnauthorized
	})
	n.Call("GET /v1/whoami", "", copied).Is(http.StatusUnauthorized)
}

func TestASecondTabFollowsALoginInTheFirst(t *testing.T) {
	testrig.Slow(t)
	n, w := start(t)
	reader := nodetest.Decode[model.Token](n.Call("POST /v1/tokens", `{"name": "night shift", "role": "reader"}`))
	eval[any](w, `window.second = open(location.href); null`)
	t.Cleanup(func() { eval[any](w, "second.close()") })
	shows := func(name string) { w.until(`second.document.querySelector(".who strong")?.textContent === %s`, name) }
	shows("admin-token")
	w.logOut()
	w.logIn(reader.Token)
	shows("night shift")
	assert.NotContains(t, eval[string](w, `second.document.querySelector("nav").textContent`), "Tokens")
}

func TestTwoInstallationsOnOneHostKeepTheirOwnLogins(t *testing.T) {
	testrig.Slow(t)
	first, w := start(t)
	second := startGuarded(t, nodetest.Embedded(t))
	visit := func(n nodetest.Node) { w.do(chromedp.Navigate(n.URL + "/")) }
	visit(second)
	w.logIn(adminToken)
	visit(first)
	w.sees("admin on")
	w.logOut()
	visit(second)
	w.sees("admin on")
	visit(first)
	w.sees("Log in")
}

func TestALoginOverHTTPSBehindAProxy(t *testing.T) {
	testrig.Slow(t)
	t.Parallel()
	n := startGuarded(t, nodetest.Servers(t))
	consumer := testrig.NewConsumer(t)
	n.Subscribe("order", consumer.URL)
	node, err := url.Parse(n.URL)
	require.NoError(t, err)
	// Like nginx by default, it ends TLS, takes its prefix off, and puts the node's address in Host.
	proxy := httptest.NewTLSServer(http.StripPrefix("/jmsg", &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(node) }}))
	t.Cleanup(proxy.Close)
	w := newWindow(t, n.URL)
	trustTestCertificate := func(ctx context.Context, trust bool) {
		_, err := chromedp.Call(ctx, security.SetIgnoreCertificateErrors, security.SetIgnoreCertificateErrorsParams{Ignore: trust})
		require.NoError(t, err)
	}
	trustTestCertificate(w.ctx, true)
	t.Cleanup(func() { trustTestCertificate(w.ctx, false) })
	w.do(chromedp.Navigate(proxy.URL + "/jmsg/#/messages"))
	w.logIn(adminToken)

	secure := func() (cookies []*network.Cookie) {
		for _, cookie := range w.cookiesFor(proxy.URL) {
			if cookie.Secure {
				cookies = append(cookies, cookie)
			}
		}
		return cookies
	}
	require.Len(t, secure(), 2)
	assert.Empty(t, eval[string](w, "document.cookie"))
	w.press("Edit")
	w.fill("Retries", "5")
	w.save("Save")
	assert.Equal(t, new(int64(5)), nodetest.Get[model.MessageEntry](n, "/v1/config/messages/order").MaxRetryCount)
	w.press("Send a test")
	w.save("Send")
	consumer.Wait(t, 1)

	w.logOut()
	assert.Empty(t, secure())
}
