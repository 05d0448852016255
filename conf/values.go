package conf

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/jmsg-relay/jmsg/model"
)

const day = 24 * time.Hour

// value is a setting as a flag. Set only keeps the text, and Load parses it,
// because the flag library quotes a value that is refused, and it may hold a password.
type value struct {
	text   string
	isList bool
	isBool bool
	parse  func(string) error
}

func (v *value) String() string { return v.text }

func (v *value) Set(text string) error {
	if v.isList && v.text != "" {
		text = v.text + "," + text
	}
	v.text = text
	return nil
}

// Type has the flag library's names for a flag that needs no value, and for one that may be repeated.
func (v *value) Type() string {
	switch {
	case v.isBool:
		return "bool"
	case v.isList:
		return "stringSlice"
	}
	return "text"
}

func scalar[T any](field *T, parse func(string) (T, error)) *value {
	_, isBool := any(field).(*bool)
	return &value{text: strings.TrimSuffix(fmt.Sprint(*field), "0m0s"), isBool: isBool, parse: func(text string) (err error) {
		*field, err = parse(model.Trim(text))
		return err
	}}
}

func list[T any](field *[]T, parse func(string) (T, error)) *value {
	return &value{isList: true, parse: func(text string) error {
		*field = nil
		for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
			parsed, err := parse(item)
			if err != nil {
				return err
			}
			*field = append(*field, parsed)
		}
		return nil
	}}
}

// The parsers' errors follow the setting's name. Those of settings with secrets never repeat the text.

func parseText(text string) (string, error) {
	if strings.ContainsFunc(text, unicode.IsControl) {
		return "", errors.New("holds a line break or another control character")
	}
	return text, nil
}

func parseRequired(text string) (string, error) {
	if text == "" {
		return "", errors.New("is empty")
	}
	return parseText(text)
}

func parseNodeName(text string) (string, error) {
	if model.CheckName(text) != nil || strings.ContainsAny(text, ",;") {
		return "", fmt.Errorf("must be a name of up to %d bytes, without commas or semicolons", model.MaxNameBytes)
	}
	return text, nil
}

func parseToken(text string) (string, error) {
	if len(text) > model.MaxTokenBytes || strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", fmt.Errorf("must be up to %d ASCII characters without spaces, as from: openssl rand -hex 24", model.MaxTokenBytes)
	}
	return text, nil
}

func parseAddress(text string) (string, error) {
	host, port, err := net.SplitHostPort(text)
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil || strings.ContainsAny(host, "/@ ") {
		return "", errors.New("must be a host and a port, such as 127.0.0.1:7480, or :7480 for every interface")
	}
	return text, nil
}

func parseAMQPURL(text string) (string, error) {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Scheme != "amqp" && parsed.Scheme != "amqps" || parsed.Hostname() == "" ||
		strings.Contains(parsed.EscapedPath()+parsed.Fragment, "@") {
		return "", errors.New("must look like amqp://user:password@host:5672/vhost, with all but A-Z, a-z and 0-9 in the password percent-encoded")
	}
	return text, nil
}

func parsePublicURL(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	parsed, err := model.ParseURL(text)
	if err != nil {
		return "", err
	}
	if parsed.User != nil || parsed.RawQuery != "" || parsed.Fragment != "" {
		return "", errors.New("must have no user, query or fragment")
	}
	return strings.TrimRight(parsed.String(), "/"), nil
}

// proxyValue shows no default, which would be "<nil>".
func proxyValue(field **url.URL) *value {
	v := scalar(field, parseProxy)
	v.text = ""
	return v
}

func parseProxy(text string) (*url.URL, error) {
	if text == "" {
		return nil, nil
	}
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	parsed, err := model.ParseURL(text)
	if err != nil || strings.Trim(parsed.Path, "/") != "" || parsed.RawQuery != "" || parsed.Fragment != "" {
		return nil, errors.New("must look like http://host:3128 or https://user:password@host:3128, with all but A-Z, a-z and 0-9 in the password percent-encoded")
	}
	return parsed, nil
}

var hostOrDomain = regexp.MustCompile(`^(\*?\.)?[\pL\pN_-]+(\.[\pL\pN_-]+)*(:\d{1,5})?$`)

// parseProxyException refuses what the rules of NO_PROXY would silently never match.
func parseProxyException(text string) (string, error) {
	_, notNetwork := parseNetwork(text)
	_, notAddress := netip.ParseAddrPort(text)
	if text != "*" && notNetwork != nil && notAddress != nil && !hostOrDomain.MatchString(text) {
		return "", errors.New("must list hosts, domains or networks, such as billing.internal:8080, .example.com or 10.0.0.0/8")
	}
	return text, nil
}

func parseHost(text string) (string, error) {
	if strings.Contains(text, "://") || strings.Contains(text, "@") {
		return "", errors.New("must list host names or addresses, not URLs")
	}
	return strings.ToLower(text), nil
}

func parseNetwork(text string) (netip.Prefix, error) {
	if address, err := netip.ParseAddr(text); err == nil {
		return address.Prefix(address.BitLen())
	}
	network, err := netip.ParsePrefix(text)
	if err != nil {
		return network, fmt.Errorf("holds %.50q; it must list networks or addresses, such as 10.0.0.0/8", text)
	}
	return network.Masked(), nil
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, fmt.Errorf("is %.40q; it must be true or false", text)
}

func parseLogFormat(text string) (string, error) {
	if format := strings.ToLower(text); format == "text" || format == "json" {
		return format, nil
	}
	return "", fmt.Errorf("is %.40q; it must be text or json", text)
}

func parseLogLevel(text string) (level slog.Level, err error) {
	if level.UnmarshalText([]byte(strings.Replace(strings.ToLower(text), "warning", "warn", 1))) != nil {
		return level, fmt.Errorf("is %.40q; it must be debug, info, warn or error", text)
	}
	return level, nil
}

func integer(low, high int) func(string) (int, error) {
	return func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		if err != nil || n < low || n > high {
			return 0, fmt.Errorf("is %.40q; it must be a whole number from %d to %d", text, low, high)
		}
		return n, nil
	}
}

// A size has no decimal mark or digit groups, because 65.536 means two things.
var (
	sizePattern = regexp.MustCompile(`^(\d{1,16}) *([a-z]*)$`)
	sizeUnits   = map[string]int64{"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30}
)

func size[T int | int64](low, high T) func(string) (T, error) {
	return func(text string) (T, error) {
		if match := sizePattern.FindStringSubmatch(strings.ToLower(text)); match != nil {
			n, _ := strconv.ParseInt(match[1], 10, 64) // the pattern allows only what fits
			if unit := sizeUnits[match[2]]; unit > 0 && n <= int64(high)/unit && T(n*unit) >= low {
				return T(n * unit), nil
			}
		}
		return 0, fmt.Errorf("is %.40q; it must be a size from %d to %d bytes, written like 65536, 64KiB or 1MiB", text, low, high)
	}
}

func duration(low, high time.Duration) func(string) (time.Duration, error) {
	return func(text string) (time.Duration, error) {
		compact := strings.ReplaceAll(strings.ToLower(text), " ", "")
		d, err := time.ParseDuration(compact)
		if count, isDays := strings.CutSuffix(compact, "d"); isDays {
			var days uint64
			days, err = strconv.ParseUint(count, 10, 16)
			d = time.Duration(days) * day
		}
		if err != nil || d < low || d > high {
			return 0, fmt.Errorf("is %.40q; it must be a time with a unit, such as 10s, 5m, 168h or 7d, from %v to %.0fh", text, low, high.Hours())
		}
		return d, nil
	}
}
