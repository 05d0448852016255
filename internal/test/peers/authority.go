// Package peers starts what stands between a node and a consumer in a company: an authority for
// certificates, a proxy and an OAuth server. The last two are other people's, so they are kept out of testrig.
package peers

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Authority is a private certificate authority.
type Authority struct {
	Roots *x509.CertPool
	own   tls.Certificate
}

// NewAuthority makes one with a name of its own.
func NewAuthority(t testing.TB) *Authority {
	own := sign(t, &x509.Certificate{Subject: pkix.Name{CommonName: rand.Text()}, IsCA: true, BasicConstraintsValid: true}, nil)
	a := &Authority{Roots: x509.NewCertPool(), own: own}
	a.Roots.AddCert(own.Leaf)
	return a
}

// Issue makes a certificate for a client of that name, and for a server on loopback or at HiddenHost.
func (a *Authority) Issue(t testing.TB, name string) tls.Certificate {
	return sign(t, &x509.Certificate{Subject: pkix.Name{CommonName: name}, DNSNames: []string{HiddenHost}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}, &a.own)
}

// WriteRoot writes the authority's own certificate as PEM.
func (a *Authority) WriteRoot(t testing.TB, path string) {
	writePEM(t, path, "CERTIFICATE", a.own.Leaf.Raw)
}

// WritePair issues a certificate, and writes it and its key as PEM.
func (a *Authority) WritePair(t testing.TB, name, certFile, keyFile string) {
	pair := a.Issue(t, name)
	key, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	require.NoError(t, err)
	writePEM(t, certFile, "CERTIFICATE", pair.Leaf.Raw)
	writePEM(t, keyFile, "PRIVATE KEY", key)
}

func writePEM(t testing.TB, path, kind string, der []byte) {
	require.NoError(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
}

// sign makes a key and its certificate, which without a parent signs itself.
func sign(t testing.TB, template *x509.Certificate, parent *tls.Certificate) tls.Certificate {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	if parent == nil {
		parent = &tls.Certificate{Leaf: template, PrivateKey: private}
	}
	template.NotAfter = time.Now().Add(time.Hour)
	der, err := x509.CreateCertificate(rand.Reader, template, parent.Leaf, public, parent.PrivateKey)
	require.NoError(t, err)
	leaf, err := x509.ParseCertificate(der)
	require.NoError(t, err)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private, Leaf: leaf}
}
