package server_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/conf"
	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

// writeCertificate writes a self-signed pair for loopback, and returns a client that trusts only that.
func writeCertificate(t *testing.T, settings conf.Settings) *http.Client {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	certificate, trusted := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), x509.NewCertPool()
	require.True(t, trusted.AppendCertsFromPEM(certificate))
	require.NoError(t, os.WriteFile(settings.TLSCert, certificate, 0o600))
	require.NoError(t, os.WriteFile(settings.TLSKey, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	return &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted}, DisableKeepAlives: true}}
}

func TestHTTPSIsServedTrustedAndRenewed(t *testing.T) {
	t.Parallel()
	settings, dir := nodetest.Embedded(t), t.TempDir()
	settings.TLSCert, settings.TLSKey = filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")
	settings.ConsumerCA = settings.TLSCert
	client := writeCertificate(t, settings)
	n := nodetest.Launch(t, settings)
	n.Client = client
	require.True(t, strings.HasPrefix(n.URL, "https://"))

	// The node is its own HTTPS consumer.
	n.Call("PUT /v1/config/messages/second", "{}").Is(201)
	n.Subscribe("first", n.URL+"/v1/send/second")
	n.Await(n.Send("first", "").ID, model.StateDelivered)

	renewed := writeCertificate(t, settings)
	testrig.WaitFor(t, "the new certificate", func() bool {
		response, err := renewed.Get(n.URL + "/healthz")
		return err == nil && response.Body.Close() == nil
	})
}
