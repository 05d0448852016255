package model

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Header is an HTTP header that a consumer's requests carry.
type Header struct{ Name, Value string }

// parseHeaders reads the Headers cell. The consumer's secrets and format must be read first.
func (c *Consumer) parseHeaders(cell string) ([]Header, error) {
	var values map[string]string
	if json.Unmarshal([]byte(cell), &values) != nil {
		// The parser's error could quote a secret.
		return nil, errors.New(`must be a JSON object of strings, such as {"X-Api-Key": "abc"}`)
	}
	var headers []Header
	for _, name := range slices.Sorted(maps.Keys(values)) {
		header := Header{Name: Trim(name), Value: Trim(values[name])}
		if !isHeaderName(header.Name) {
			return nil, errors.New("holds a name that is not fit for an HTTP header")
		}
		if c.isOwnHeader(strings.ToLower(header.Name)) {
			return nil, fmt.Errorf("cannot set %s, which jmsg sets", header.Name)
		}
		if err := checkText(header.Value, MaxCellBytes); err != nil {
			return nil, fmt.Errorf("has a value for %s that %w", header.Name, err)
		}
		if strings.EqualFold(header.Name, "Host") && header.Value != "" && !isHost(header.Value) {
			return nil, fmt.Errorf("has a value for %s that does not look like example.com or example.com:8080", header.Name)
		}
		headers = append(headers, header)
	}
	return headers, nil
}

// isOwnHeader reports whether jmsg sets that header on this consumer's requests, and needs its own value there.
func (c *Consumer) isOwnHeader(name string) bool {
	switch name {
	case "content-length", "transfer-encoding", "connection", "upgrade", "trailer", "expect":
		return true
	case "webhook-id", "webhook-timestamp", "webhook-signature":
		return len(c.Secrets) > 0
	case "ce-id":
		return c.CloudEvents
	}
	return strings.HasPrefix(name, "jmsg-") && !strings.HasPrefix(name, "jmsg-meta-")
}

// isHost reports whether text is a host, with or without a port.
func isHost(text string) bool {
	if strings.ContainsAny(text, `/?#@<>"`) {
		return false
	}
	_, err := splitURL("http://" + text)
	return err == nil
}
