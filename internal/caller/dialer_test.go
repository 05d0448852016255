package caller

import (
	"crypto/tls"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jmsg-relay/jmsg/internal/test/peers"
	"github.com/jmsg-relay/jmsg/model"
)

// way is one way to reach a consumer.
type way struct {
	consumer peers.Consumer
	options  Options
}

// eachWay runs a test on every way but forwarding, where the proxy's own HTTP would be tested.
func eachWay(t *testing.T, test func(*testing.T, way)) {
	t.Parallel()
	authority := peers.NewAuthority(t)
	direct := Options{Roots: authority.Roots}
	proxied := Options{Roots: authority.Roots, Proxy: peers.NewProxy(t, nil)}
	for name, w := range map[string]way{
		"http":                   {peers.Consumer{}, direct},
		"https":                  {peers.Consumer{Authority: authority}, direct},
		"h2":                     {peers.Consumer{Authority: authority, HTTP2: true}, direct},
		"h2c":                    {peers.Consumer{HTTP2: true}, direct},
		"https by proxy":         {peers.Consumer{Authority: authority}, proxied},
		"h2c by proxy":           {peers.Consumer{HTTP2: true}, proxied},
		"h2 by a proxy with TLS": {peers.Consumer{Authority: authority, HTTP2: true}, Options{Roots: authority.Roots, Proxy: peers.NewProxy(t, authority)}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, w)
		})
	}
}

// to starts a consumer, and returns a new caller and a call to it.
func (w way) to(t *testing.T, handler http.HandlerFunc) (*Caller, Call) {
	url := w.consumer.Start(t, handler)
	if w.options.Proxy != nil {
		url = peers.Hidden(url)
	}
	return callerWith(t, w.options), callTo(t, model.ConsumerRow{URL: url})
}

func (w way) post(t *testing.T, handler http.HandlerFunc) Answer {
	caller, call := w.to(t, handler)
	return caller.Post(t.Context(), call)
}

func TestEachWayCarriesTheSameRequest(t *testing.T) {
	eachWay(t, func(t *testing.T, w way) {
		got := w.post(t, func(answer http.ResponseWriter, r *http.Request) {
			assert.Equal(t, w.consumer.HTTP2, r.ProtoMajor == 2)
			assert.Equal(t, "a", r.Header.Get("Jmsg-Meta-Tenant"))
			assert.Empty(t, r.Header.Get("Proxy-Authorization"))
			assert.Empty(t, r.Header.Get("Accept-Encoding"))
			assert.EqualValues(t, 9, r.ContentLength)
			_, _ = io.Copy(answer, r.Body)
		})
		assert.Equal(t, Answer{Status: 200, Body: []byte(`{"id":42}`)}, got)
	})
}

func TestEachWayKeepsAConnectionUntilItIsOld(t *testing.T) {
	eachWay(t, func(t *testing.T, w way) {
		caller, call := w.to(t, func(answer http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(answer, r.RemoteAddr) })
		first := caller.Post(t.Context(), call)
		assert.Equal(t, first, caller.Post(t.Context(), call))
		caller.pool.maxAge = time.Nanosecond
		later := caller.Post(t.Context(), call)
		assert.Empty(t, later.Failure)
		assert.NotEqual(t, first.Body, later.Body)
	})
}

func TestAConsumerMayDemandACertificate(t *testing.T) {
	eachWay(t, func(t *testing.T, w way) {
		if w.consumer.Authority == nil {
			return
		}
		w.consumer.ClientAuth = tls.RequireAndVerifyClientCert
		greet := func(answer http.ResponseWriter, r *http.Request) {
			for _, certificate := range r.TLS.PeerCertificates {
				_, _ = io.WriteString(answer, certificate.Subject.CommonName)
			}
		}
		refused := w.post(t, greet)
		assert.True(t, refused.Down())
		assert.Contains(t, refused.Detail, "consumer-cert")

		w.options.Certificate = func() *tls.Certificate { return new(w.consumer.Authority.Issue(t, "node")) }
		assert.Equal(t, Answer{Status: 200, Body: []byte("node")}, w.post(t, greet))

		// One that can do without gets none that it would refuse.
		w.consumer.ClientAuth = tls.VerifyClientCertIfGiven
		w.options.Certificate = func() *tls.Certificate { return new(peers.NewAuthority(t).Issue(t, "stranger")) }
		assert.Equal(t, Answer{Status: 200}, w.post(t, greet))
	})
}
