package model

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// SchemeH2C names HTTP/2 without TLS.
const SchemeH2C = "h2c"

var (
	errURLShape = errors.New("must look like http://host:port/path or https://host/path")
	errRawUser  = errors.New("seems to have a user or password that must be percent-encoded: " +
		"write # as %23, / as %2F, ? as %3F, % as %25 and a space as %20, and any @ after the host as %40")
)

// ParseURL is ParseConsumerURL for http and https alone, as a node's URL is.
func ParseURL(text string) (*url.URL, error) {
	parsed, err := parseURL(text)
	if err == nil && parsed.Scheme == SchemeH2C {
		return nil, errURLShape
	}
	return parsed, err
}

// ParseConsumerURL reads a URL that jmsg can POST to. In its path and query, what must be percent-encoded
// is, and what was encoded stays so. Its error follows the word "URL", and does not repeat the text.
func ParseConsumerURL(text string) (*url.URL, error) {
	parsed, err := parseURL(text)
	if errors.Is(err, errURLShape) {
		err = fmt.Errorf("%w, or h2c://host:port/path for HTTP/2 without TLS", err)
	}
	return parsed, err
}

func parseURL(text string) (*url.URL, error) {
	parsed, err := splitURL(text)
	if err != nil {
		return nil, err
	}
	// For one raw character in RawPath, net/url would encode the path anew, and so turn %2F into a slash.
	parsed.RawPath, parsed.RawQuery = encodeRaw(parsed.RawPath), encodeRaw(parsed.RawQuery)
	return parsed, nil
}

// RedactURL returns a URL in the form that is stored and shown: without its password, and with its references to secrets.
// Order groups are named by this form, so it must stay the same from release to release.
func RedactURL(text string) string {
	if HasSecretReference(text) {
		if shown, ok := redactAroundReferences(text); ok {
			return shown
		}
	} else if parsed, err := splitURL(text); err == nil {
		return parsed.Redacted()
	}
	// There is no telling where a broken URL's password starts.
	if at := strings.LastIndex(text, "@"); at >= 0 {
		text = "xxxxx" + text[at:]
	}
	return Clip(Trim(text), MaxURLBytes)
}

// splitURL checks a URL, and returns its parts nearly as they were typed.
func splitURL(text string) (*url.URL, error) {
	text = Trim(text)
	if err := checkText(text, MaxURLBytes); err != nil {
		return nil, err
	}
	scheme, rest, _ := strings.Cut(text, "://")
	if !strings.EqualFold(scheme, "http") && !strings.EqualFold(scheme, "https") && !strings.EqualFold(scheme, SchemeH2C) {
		return nil, errURLShape
	}
	parsed, err := url.Parse(text)
	if err != nil {
		return nil, explainUnparsed(rest, err)
	}
	if hasCutPassword(rest, parsed.Hostname()) {
		return nil, errRawUser
	}
	if parsed.Hostname() == "" {
		return nil, errURLShape
	}
	if port := parsed.Port(); port != "" {
		if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
			return nil, errors.New("has a port that is not from 1 to 65535")
		}
	}
	parsed.Host = strings.ToLower(parsed.Host)
	parsed.RawQuery = strings.ReplaceAll(parsed.RawQuery, " ", "%20")
	return parsed, nil
}

// explainUnparsed stands in for the parser's error, which could quote a password.
func explainUnparsed(afterScheme string, err error) error {
	if _, ok := errors.AsType[url.EscapeError](err); ok {
		return errors.New("has a % that does not start a code such as %20; write it as %25")
	}
	if strings.Contains(afterScheme, "@") {
		return errRawUser
	}
	return errURLShape
}

// startsWithHost matches a host and a port, or else an address or a domain and then a path.
var startsWithHost = regexp.MustCompile(`^([\w.-]+:\d+(/|$)|(\d+(\.\d+){3}|[\w.-]+\.[a-zA-Z]{2,})/)`)

// hasCutPassword reports whether a raw #, ? or / has ended the authority within a password, so that me:2024#Garden@host
// reads as the host "me". An @ is also at home in a path or a query, so there it counts only in these shapes.
func hasCutPassword(afterScheme, hostname string) bool {
	end := strings.IndexAny(afterScheme, "#?/")
	if end < 0 {
		return false
	}
	authority, delimiter := afterScheme[:end], afterScheme[end]
	beforeAt, afterAt, found := strings.Cut(afterScheme[end+1:], "@")
	switch {
	case !found:
		return false
	case delimiter == '#', strings.HasSuffix(authority, ":"):
		return true
	case !strings.Contains(authority, ":"):
		return false
	case delimiter == '?' && !strings.Contains(beforeAt, "="):
		return true
	}
	couldBeUser := !strings.ContainsAny(hostname, ".:") && !IsLoopback(hostname)
	return couldBeUser && !strings.ContainsAny(beforeAt, "/?") && startsWithHost.MatchString(afterAt)
}

// encodeRaw percent-encodes the bytes that RFC 3986 allows in no path or query, and a % that starts no code.
func encodeRaw(text string) string {
	var encoded strings.Builder
	for i, b := range []byte(text) {
		if b > '~' || strings.IndexByte(" \"<>[\\]^`{|}", b) >= 0 || b == '%' && !startsWithHexByte(text[i+1:]) {
			fmt.Fprintf(&encoded, "%%%02X", b)
		} else {
			encoded.WriteByte(b)
		}
	}
	return encoded.String()
}

func startsWithHexByte(text string) bool {
	if len(text) < 2 {
		return false
	}
	_, err := strconv.ParseUint(text[:2], 16, 8)
	return err == nil
}
