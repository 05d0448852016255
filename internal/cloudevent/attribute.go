// Package cloudevent turns a CloudEvents 1.0 event into a message, and finds it there again.
//
// The attributes travel in the message's meta, so the spool, the broker, the history and older nodes keep them as they are:
//
//	ce-NAME         the attribute's value, as text
//	ce-NAME-header  the header that it came in, if that is not how Header would encode it
//	ce-not-strings  the extensions that were numbers or booleans in JSON, separated by spaces
//
// An attribute's name has no hyphen, so these cannot meet.
package cloudevent

import (
	"encoding/json"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/jmsg-relay/jmsg/model"
)

const (
	metaPrefix     = "ce-"
	headerSuffix   = "-header"
	metaNotStrings = "ce-not-strings"
	maxNameBytes   = 100
)

// Attribute is one of an event's, other than specversion and datacontenttype.
type Attribute struct {
	Name, Value string
	// Literal says that in JSON the value stands without quotes.
	Literal bool
	// header is what a binary-mode sender wrote.
	header string
}

// Header returns the value for binary mode. Some SDKs neither encode nor decode these headers. So one that came in
// goes out as it was, and a space, which needs no encoding to arrive, gets none.
func (a Attribute) Header() string {
	if a.header != "" {
		return a.header
	}
	return strings.ReplaceAll(model.EscapeName(a.Value), `"`, "%22")
}

// decodeHeader takes a value as it stands if it cannot have been encoded: it has what needs encoding, or gives what the attribute cannot hold.
func decodeHeader(name, header string) string {
	text := header
	if inner, quoted := strings.CutPrefix(text, `"`); quoted && strings.HasSuffix(inner, `"`) {
		text = quotedPairs.Replace(strings.TrimSuffix(inner, `"`))
	} else if strings.ContainsFunc(text, func(r rune) bool { return r == '"' || r > '~' }) {
		return header
	}
	decoded, err := url.PathUnescape(text)
	if err != nil || !utf8.ValidString(decoded) || strings.ContainsFunc(decoded, unicode.IsControl) ||
		isURI(name) && strings.ContainsFunc(decoded, func(r rune) bool { return r == ' ' || r > '~' }) {
		return text
	}
	return decoded
}

var quotedPairs = strings.NewReplacer(`\"`, `"`, `\\`, `\`)

func isURI(name string) bool { return name == "source" || name == "dataschema" }

// isStandard reports whether the specification gives the attribute its type, which is always a kind of string.
func isStandard(name string) bool {
	return slices.Contains([]string{"specversion", "datacontenttype", "id", "source", "type", "subject", "time", "dataschema"}, name)
}

// check refuses what would make a consumer's SDK refuse the event, and with it a whole batch. Its error follows the name.
func (a Attribute) check() error {
	foreign := func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') }
	switch {
	case a.Name == "" || a.Name == "data" || len(a.Name) > maxNameBytes || strings.ContainsFunc(a.Name, foreign):
		return errors.New("is not an attribute's name, which has up to 100 of the letters a to z and digits")
	case a.Literal && isStandard(a.Name):
		return errors.New("must be a string")
	case a.Value == "" && isStandard(a.Name):
		return errors.New("is empty")
	case a.Literal && !isLiteral(a.Value):
		return errors.New("must be a string, a number or a boolean")
	case a.Name == "time":
		if _, err := time.Parse(time.RFC3339, a.Value); err != nil {
			return errors.New("must be an RFC 3339 time, such as 2030-01-31T09:00:00Z")
		}
	case isURI(a.Name):
		if parsed, err := url.Parse(a.Value); err != nil || a.Name == "dataschema" && !parsed.IsAbs() {
			return errors.New("must be a URI, such as https://example.com/shop")
		}
	}
	return nil
}

func isLiteral(text string) bool {
	return text == "true" || text == "false" || json.Valid([]byte(text)) && strings.ContainsAny(text[:1], "-0123456789")
}

// IsIn reports whether a message has an event's id and source.
func IsIn(m *model.Message) bool {
	return m.Meta["ce-id"] != "" && Attribute{Name: "source", Value: m.Meta["ce-source"]}.check() == nil
}

// ID returns the id of the event in a message, or "".
func ID(m *model.Message) string {
	if !IsIn(m) {
		return ""
	}
	return m.Meta["ce-id"]
}

// Attributes returns those of the event in a message, by name, or nil if it has none. Any
// sender can write such meta, so what is not valid is left out. So are the extensions that jmsg sets.
func Attributes(m *model.Message) []Attribute {
	if !IsIn(m) {
		return nil
	}
	var all []Attribute
	literals := strings.Fields(m.Meta[metaNotStrings])
	for key, value := range m.Meta {
		name, found := strings.CutPrefix(key, metaPrefix)
		a := Attribute{Name: name, Value: value, Literal: !isStandard(name) && slices.Contains(literals, name)}
		if !found || name == "specversion" || name == "datacontenttype" || strings.HasPrefix(name, "jmsg") || a.check() != nil ||
			name == "type" && model.NameKey(value) != model.NameKey(m.Name) {
			continue
		}
		if header := m.Meta[key+headerSuffix]; header != "" && model.Trim(decodeHeader(name, header)) == value {
			a.header = header
		}
		all = append(all, a)
	}
	if !Has(all, "type") {
		all = append(all, Attribute{Name: "type", Value: m.Name})
	}
	if !Has(all, "partitionkey") && m.OrderKey != "" {
		all = append(all, Attribute{Name: "partitionkey", Value: m.OrderKey})
	}
	slices.SortFunc(all, func(a, b Attribute) int { return strings.Compare(a.Name, b.Name) })
	return all
}

// Has reports whether one of the attributes has that name.
func Has(attributes []Attribute, name string) bool {
	return slices.ContainsFunc(attributes, func(a Attribute) bool { return a.Name == name })
}

// DeclaresJSON is the rule for what may stand in "data" as it is.
func DeclaresJSON(contentType string) bool {
	mediaType := MediaType(contentType)
	return mediaType == "" || strings.HasSuffix(mediaType, "/json") || strings.HasSuffix(mediaType, "+json")
}

// MediaType is a Content-Type in lower case, and without its parameters.
func MediaType(contentType string) string {
	mediaType, _, _ := strings.Cut(contentType, ";")
	return model.NameKey(mediaType)
}
