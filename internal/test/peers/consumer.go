package peers

import (
	"crypto/tls"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// Consumer describes a server on loopback.
type Consumer struct {
	// HTTP2 makes it speak nothing else.
	HTTP2 bool
	// Authority, if set, makes it speak TLS.
	Authority *Authority
	// ClientAuth says what it asks of a client, whose certificate must be from the same authority.
	ClientAuth tls.ClientAuthType
	// MaxStreams bounds the requests at once on a connection of HTTP/2.
	MaxStreams int
}

// Start serves the handler until the test ends, and returns its URL as a row has it.
func (c Consumer) Start(t testing.TB, handler http.HandlerFunc) string {
	server := httptest.NewUnstartedServer(handler)
	t.Cleanup(server.Close)
	protocols := new(http.Protocols)
	protocols.SetHTTP1(!c.HTTP2)
	protocols.SetHTTP2(c.HTTP2)
	protocols.SetUnencryptedHTTP2(c.HTTP2)
	server.Config.Protocols, server.Config.HTTP2 = protocols, &http.HTTP2Config{MaxConcurrentStreams: c.MaxStreams}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	if c.Authority != nil {
		server.EnableHTTP2 = c.HTTP2
		server.TLS = &tls.Config{Certificates: []tls.Certificate{c.Authority.Issue(t, "consumer")}, ClientAuth: c.ClientAuth, ClientCAs: c.Authority.Roots}
		server.StartTLS()
		return server.URL
	}
	server.Start()
	if c.HTTP2 {
		return strings.Replace(server.URL, "http", "h2c", 1)
	}
	return server.URL
}
