package caller

import (
	"fmt"
	"net"
	"net/url"
	"strings"
	"unicode"

	"golang.org/x/net/idna"
)

// withASCIIHost returns the URL with its host as DNS, TLS and the Host header spell it.
func withASCIIHost(to *url.URL) (*url.URL, error) {
	if isASCII(to.Host) {
		return to, nil
	}
	encoded := *to
	var err error
	encoded.Host, err = asciiHost(to.Host)
	return &encoded, err
}

// asciiHost encodes a host, with or without a port, as a browser does.
func asciiHost(host string) (string, error) {
	if isASCII(host) {
		return host, nil
	}
	parts := url.URL{Host: host}
	labels := strings.Split(parts.Hostname(), ".")
	for i, label := range labels {
		// Lookup would refuse the underscore, which private names often have.
		if isASCII(label) {
			continue
		}
		var err error
		if labels[i], err = idna.Lookup.ToASCII(label); err != nil {
			return "", fmt.Errorf("%q is not a valid host name: %w", parts.Hostname(), err)
		}
	}
	name := strings.Join(labels, ".")
	if port := parts.Port(); port != "" {
		return net.JoinHostPort(name, port), nil
	}
	return name, nil
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII })
}
