package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/jmsg-relay/jmsg/server/api"
)

// The limits of the HTTP server. Those of bodies are the API's.
const (
	maxConnections = 10_000
	maxHeaderBytes = 32 << 10
	headerTimeout  = 10 * time.Second
	readTimeout    = 30 * time.Second
	writeTimeout   = time.Minute
	// idleTimeout is above that of common clients and proxies, so that they are the ones to close.
	idleTimeout = 2 * time.Minute
)

// ErrListen is in the chain of the error of a node that cannot have its address.
var ErrListen = errors.New("cannot listen")

func (n *Node) listen() error {
	s := n.settings
	n.http = &http.Server{
		MaxHeaderBytes: maxHeaderBytes, ReadHeaderTimeout: headerTimeout, ReadTimeout: readTimeout, IdleTimeout: idleTimeout,
		WriteTimeout: writeTimeout + s.SendTimeout + s.ReceiveTimeout,
		// What the server logs is its clients' mistakes, which anyone can make at any rate.
		ErrorLog: slog.NewLogLogger(n.log.Handler(), slog.LevelDebug),
	}
	scheme := "http://"
	var err error
	if n.certificate, err = loadCertificate("tls-cert and tls-key", s.TLSCert, s.TLSKey); err != nil {
		return err
	}
	if n.certificate != nil {
		scheme, n.http.TLSConfig = "https://", &tls.Config{GetCertificate: n.certificate.get, MinVersion: tls.VersionTLS12}
	}
	listener, err := net.Listen("tcp", s.Listen)
	if err != nil {
		return fmt.Errorf("%w on %s: %w; choose another address with --listen", ErrListen, s.Listen, err)
	}
	n.listener, n.url = listener, scheme+localAddress(listener.Addr().(*net.TCPAddr))
	n.onClose(func(context.Context) error {
		_ = listener.Close() // a server that ran has closed it
		return nil
	})
	return nil
}

func localAddress(address *net.TCPAddr) string {
	if address.IP.IsUnspecified() {
		return net.JoinHostPort("127.0.0.1", strconv.Itoa(address.Port))
	}
	return address.String()
}

func (n *Node) serve() {
	n.http.Handler = api.New(api.Options{
		Settings: n.settings, Version: n.options.Version, Node: n, Store: n.store, Keyring: n.keyring, SSO: n.sso,
		Secrets: n.configuration.secrets.Read, Tasks: n.tasks,
		JournalBehind: n.journal.isBehind, OnErased: n.metrics.CountErased,
		DatabaseTrouble: n.database.trouble, TeamOf: n.teamOf, Metrics: n.metrics, NarrowedMetrics: n.metrics.Narrowed, Logger: n.log,
	})
	limitConnections(n.http, maxConnections)
	n.background.Go(func() {
		var err error
		if n.settings.TLSCert != "" {
			err = n.http.ServeTLS(n.listener, "", "")
		} else {
			err = n.http.Serve(n.listener)
		}
		if !errors.Is(err, http.ErrServerClosed) {
			n.fail(fmt.Errorf("serving HTTP: %w", err))
		}
	})
}
