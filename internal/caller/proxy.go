package caller

import (
	"bufio"
	"context"
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpproxy"
)

// proxy is an HTTP proxy. Its zero value serves no URL.
type proxy struct {
	url    *url.URL
	choose func(*url.URL) (*url.URL, error)
}

func newProxy(at *url.URL, except []string) proxy {
	if at == nil {
		return proxy{}
	}
	rules := httpproxy.Config{HTTPProxy: at.Host, NoProxy: strings.Join(except, ",")}
	return proxy{url: at, choose: rules.ProxyFunc()}
}

// serves is false for loopback, and for the exceptions.
func (p *proxy) serves(to *url.URL) bool {
	if p.url == nil {
		return false
	}
	chosen, err := p.choose(&url.URL{Scheme: "http", Host: addressOf(to)})
	return chosen != nil || err != nil
}

// enter turns a link to the proxy into one to the consumer. Plain HTTP is forwarded,
// since many proxies tunnel only to port 443. An error closes the link.
func (p *proxy) enter(ctx context.Context, l *link, to *url.URL) error {
	if to.Scheme == "http" {
		l.forwarder = p
		return nil
	}
	defer context.AfterFunc(ctx, l.close)()
	address := addressOf(to)
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{"User-Agent": {userAgent}}}
	p.authorize(request.Header)
	if err := request.Write(l.stream); err != nil {
		return l.closeOn(err)
	}
	// An HTTP/2 server may speak first, so nothing past the head may be read.
	response, err := http.ReadResponse(bufio.NewReader(byteByByte{io.LimitReader(l.stream, maxAnswerHeaderBytes)}), request)
	if err == nil && !isSuccess(response.StatusCode) {
		err = errors.New(answered(response.StatusCode))
	}
	return l.closeOn(err)
}

type byteByByte struct{ from io.Reader }

func (r byteByByte) Read(into []byte) (int, error) { return r.from.Read(into[:min(1, len(into))]) }

// forwarded returns the request as a proxy takes it. WriteProxy would send it to the host
// in the Host header, which the guard has not seen.
func (p *proxy) forwarded(request *http.Request) *http.Request {
	request = request.Clone(request.Context())
	request.URL.Opaque = "//" + request.URL.Host + "/" + strings.TrimPrefix(request.URL.EscapedPath(), "/")
	p.authorize(request.Header)
	return request
}

func (p *proxy) authorize(header http.Header) {
	if user := p.url.User; user != nil {
		password, _ := user.Password()
		header.Set("Proxy-Authorization", "Basic "+basicCredentials(user.Username(), password))
	}
}

func basicCredentials(user, password string) string {
	return base64.StdEncoding.EncodeToString([]byte(user + ":" + password))
}
