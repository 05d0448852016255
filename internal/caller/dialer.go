package caller

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/url"
	"sync/atomic"

	"github.com/jmsg-relay/jmsg/model"
)

// dialer opens the way to a consumer: past the guard, through the proxy, and into TLS.
type dialer struct {
	options Options
	guarded net.Dialer
	proxy   proxy
}

func newDialer(options Options) *dialer {
	return &dialer{options: options, guarded: net.Dialer{Control: dialGuard(options.Denied)}, proxy: newProxy(options.Proxy, options.NoProxy)}
}

// link is a connection on which no request was made yet. It has the deadline of its dial.
type link struct {
	// socket lies under any TLS, and stream above it.
	socket *net.TCPConn
	stream net.Conn
	http2  bool
	// forwarder is the proxy, if it reads the requests and passes them on. It is nil for a tunnel.
	forwarder *proxy
	// lacksCertificate says that the other side asked for one, and got none.
	lacksCertificate atomic.Bool
}

func (d *dialer) dial(ctx context.Context, to *url.URL, offerHTTP2 bool) (*link, error) {
	l, err := d.reach(ctx, to)
	if err != nil {
		return nil, err
	}
	l.http2 = to.Scheme == model.SchemeH2C
	if to.Scheme != "https" {
		return l, nil
	}
	config := d.tlsConfig(l, to)
	if offerHTTP2 {
		config.NextProtos = []string{"h2", "http/1.1"}
	}
	return l, l.secure(ctx, config)
}

// reach connects to the consumer, or to the proxy that stands for it.
func (d *dialer) reach(ctx context.Context, to *url.URL) (*link, error) {
	if !d.proxy.serves(to) {
		return connect(ctx, &d.guarded, to)
	}
	if err := checkUnresolved(to.Hostname(), d.options.Denied); err != nil {
		return nil, err
	}
	// The operator chose the proxy, and it may well stand in a network that consumers may not.
	l, err := connect(ctx, &net.Dialer{}, d.proxy.url)
	if err == nil && d.proxy.url.Scheme == "https" {
		err = l.secure(ctx, d.tlsConfig(l, d.proxy.url))
	}
	if err == nil {
		err = d.proxy.enter(ctx, l, to)
	}
	if err != nil {
		return nil, &stepError{stepProxy, err}
	}
	return l, nil
}

func (d *dialer) tlsConfig(l *link, to *url.URL) *tls.Config {
	return &tls.Config{
		ServerName: to.Hostname(), RootCAs: d.options.Roots, MinVersion: tls.VersionTLS12,
		// IIS renegotiates once it has seen the path.
		Renegotiation: tls.RenegotiateFreelyAsClient,
		GetClientCertificate: func(wanted *tls.CertificateRequestInfo) (*tls.Certificate, error) {
			if d.options.Certificate != nil {
				if certificate := d.options.Certificate(); wanted.SupportsCertificate(certificate) == nil {
					return certificate, nil
				}
			}
			l.lacksCertificate.Store(true)
			return &tls.Certificate{}, nil
		},
	}
}

func connect(ctx context.Context, with *net.Dialer, to *url.URL) (*link, error) {
	socket, err := with.DialContext(ctx, "tcp", addressOf(to))
	if err != nil {
		return nil, err
	}
	deadline, _ := ctx.Deadline()
	l := &link{socket: socket.(*net.TCPConn), stream: socket}
	return l, l.closeOn(socket.SetDeadline(deadline))
}

func addressOf(to *url.URL) string {
	port := "80"
	if to.Scheme == "https" {
		port = "443"
	}
	return net.JoinHostPort(to.Hostname(), cmp.Or(to.Port(), port))
}

// secure adds a layer of TLS. An error closes the link.
func (l *link) secure(ctx context.Context, config *tls.Config) error {
	stream := tls.Client(l.stream, config)
	err := stream.HandshakeContext(ctx)
	l.stream, l.http2 = stream, stream.ConnectionState().NegotiatedProtocol == "h2"
	return l.closeOn(l.explain(err))
}

// explain adds the likely cause to the failure of a link's first use. In TLS 1.3, a refusal can show as a mere broken pipe.
func (l *link) explain(err error) error {
	if err != nil && l.lacksCertificate.Load() {
		return fmt.Errorf("it asked for a client certificate, and consumer-cert has none that it takes (%s)", err.Error())
	}
	return err
}

func (l *link) close() { _ = l.socket.Close() }

func (l *link) closeOn(err error) error {
	if err != nil {
		l.close()
	}
	return err
}
