package server

import (
	"context"
	"crypto/tls"
	"fmt"
	"sync/atomic"
)

// certificate is the last pair of files that could be read.
type certificate struct {
	// settings names the two that give the files.
	settings          string
	certFile, keyFile string
	current           atomic.Pointer[tls.Certificate]
}

// loadCertificate returns nil if there is no file.
func loadCertificate(settings, certFile, keyFile string) (*certificate, error) {
	if certFile == "" {
		return nil, nil
	}
	c := &certificate{settings: settings, certFile: certFile, keyFile: keyFile}
	return c, c.reload(context.Background())
}

func (c *certificate) reload(context.Context) error {
	pair, err := tls.LoadX509KeyPair(c.certFile, c.keyFile)
	if err != nil {
		return fmt.Errorf("reading %s: %w", c.settings, err)
	}
	c.current.Store(&pair)
	return nil
}

func (c *certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	return c.current.Load(), nil
}
