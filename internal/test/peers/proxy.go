package peers

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/elazarl/goproxy"
	"github.com/stretchr/testify/require"
)

const (
	// HiddenHost is a name that no DNS has, and that a proxy takes for loopback.
	HiddenHost = "hidden.invalid"
	// ProxyPassword needs escapes in a URL.
	ProxyPassword = "pr0xy/p@ss"
)

// Hidden returns the URL of a server on loopback, so that only a proxy finds it.
func Hidden(url string) string { return strings.Replace(url, "127.0.0.1", HiddenHost, 1) }

// NewProxy starts goproxy, which demands a password and reaches only HiddenHost. With an authority it speaks TLS.
// It returns its URL, with the password.
func NewProxy(t testing.TB, authority *Authority) *url.URL {
	proxy := goproxy.NewProxyHttpServer()
	proxy.Logger = log.New(io.Discard, "", 0)
	proxy.Tr, proxy.ConnectDial = &http.Transport{DialContext: dialHidden}, nil
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") != "Basic "+base64.StdEncoding.EncodeToString([]byte("jmsg:"+ProxyPassword)) {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	if authority == nil {
		server.Start()
	} else {
		server.TLS = &tls.Config{Certificates: []tls.Certificate{authority.Issue(t, "proxy")}}
		server.StartTLS()
	}
	t.Cleanup(server.Close)
	t.Cleanup(proxy.Tr.CloseIdleConnections)
	at, err := url.Parse(server.URL)
	require.NoError(t, err)
	at.User = url.UserPassword("jmsg", ProxyPassword)
	return at
}

func dialHidden(ctx context.Context, network, address string) (net.Conn, error) {
	port, isHidden := strings.CutPrefix(address, HiddenHost+":")
	if !isHidden {
		return nil, errors.New("this proxy does not know " + address)
	}
	return new(net.Dialer).DialContext(ctx, network, "127.0.0.1:"+port)
}
