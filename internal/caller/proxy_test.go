package caller

import (
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/peers"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func TestPlainHTTPIsForwardedToTheURLsHost(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		_, _ = io.WriteString(w, user+password+r.RequestURI+r.Header.Get("Proxy-Authorization"))
	})
	caller := callerWith(t, Options{Proxy: peers.NewProxy(t, nil)})
	for path, want := range map[string]string{"": "/", "?a=b": "/?a=b", "/a%2Fb//c?d=%20": "/a%2Fb//c?d=%20"} {
		to := strings.Replace(peers.Hidden(server.URL), "//", "//me:pw@", 1) + path
		got := caller.Post(t.Context(), callTo(t, model.ConsumerRow{URL: to, Headers: `{"Host": "other.invalid"}`}))
		assert.Equal(t, Answer{Status: 200, Body: []byte("mepw" + want)}, got)
	}
}

func TestAProxyInTheWayMakesTheConsumerDown(t *testing.T) {
	t.Parallel()
	wrongPassword := peers.NewProxy(t, nil)
	wrongPassword.User = url.UserPassword("jmsg", "SECRET")
	gone := serve(t, nil)
	gone.Close()
	withPassword := func(at string) *url.URL {
		return &url.URL{Scheme: "http", User: wrongPassword.User, Host: strings.TrimPrefix(at, "http://")}
	}
	for _, scheme := range []string{"http", "https", "h2c"} {
		call := callTo(t, model.ConsumerRow{URL: scheme + "://" + peers.HiddenHost})
		for proxy, want := range map[*url.URL]string{wrongPassword: "answered 407 Proxy Authentication Required", withPassword(gone.URL): "dial tcp"} {
			got := callerWith(t, Options{Proxy: proxy}).Post(t.Context(), call)
			assert.True(t, got.Down() && FailedOnTheWay(got.Detail), got)
			assert.Contains(t, got.Detail, "consumer-proxy: "+want)
			assert.NotContains(t, got.Detail, "SECRET")
		}
	}

	call := callTo(t, model.ConsumerRow{URL: "https://" + peers.HiddenHost})
	call.Deadline = time.Now().Add(200 * time.Millisecond)
	got := callerWith(t, Options{Proxy: withPassword(strings.TrimSuffix(testrig.NewConsumer(t).Answer(testrig.Hang).URL, "/"))}).Post(t.Context(), call)
	assert.Equal(t, Answer{Failure: model.ReasonTimeout, Detail: "consumer-proxy: no whole answer within 10s"}, got)
}

// Nothing is dialled here: this is the rule alone.
func TestLoopbackAndExceptionsAreNotProxied(t *testing.T) {
	p := newProxy(&url.URL{Scheme: "http", Host: "proxy.invalid:3128"}, []string{"a.invalid", ".b.invalid", "c.invalid:443", "192.0.2.0/24"})
	for to, proxied := range map[string]bool{
		"http://localhost": false, "https://127.0.0.1": false, "h2c://[::1]:1": false,
		"http://a.invalid": false, "h2c://x.a.invalid": false, "http://xa.invalid": true,
		"http://b.invalid": true, "https://x.b.invalid": false,
		"https://c.invalid": false, "http://c.invalid": true,
		"http://192.0.2.7:81": false, "http://198.51.100.7": true,
	} {
		parsed, err := model.ParseConsumerURL(to)
		require.NoError(t, err)
		assert.Equal(t, proxied, p.serves(parsed), to)
	}
}

func TestBehindAProxyTheGuardJudgesAddressesButNotTheProxy(t *testing.T) {
	denied := []netip.Prefix{netip.MustParsePrefix("192.0.2.0/24"), netip.MustParsePrefix("127.0.0.0/8")}
	// This proxy passes nothing on.
	proxy := testrig.NewConsumer(t)
	at, err := url.Parse(proxy.URL)
	require.NoError(t, err)
	caller := callerWith(t, Options{Proxy: at, Denied: denied})
	for _, to := range []string{"http://192.0.2.1", "https://192.0.2.1", "h2c://[::ffff:192.0.2.1]", proxy.URL} {
		assert.Equal(t, model.ReasonDenied, caller.Post(t.Context(), callTo(t, model.ConsumerRow{URL: to})).Failure, to)
	}
	assert.Zero(t, proxy.Count())
	assert.Empty(t, caller.Post(t.Context(), callTo(t, model.ConsumerRow{URL: "http://" + peers.HiddenHost})).Failure)

	for host, refused := range map[string]bool{
		"3221225985": true, "0xC0000201": true, "192.0.513": true, "0300.0.2.1": true, "192.0.2.1.": true,
		"198.51.100.1": false, "web1": false, "1.invalid": false,
	} {
		assert.Equal(t, refused, checkUnresolved(host, denied) != nil, host)
	}
}
