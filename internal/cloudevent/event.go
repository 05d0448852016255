package cloudevent

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/jmsg-relay/jmsg/model"
)

// maxAttributes is far more than fit in a message's meta with values of any use.
const maxAttributes = 200

// Event is one that was read and found valid.
type Event struct {
	attributes []Attribute
	data       []byte
}

func (e *Event) value(name string) string {
	if i := slices.IndexFunc(e.attributes, func(a Attribute) bool { return a.Name == name }); i >= 0 {
		return e.attributes[i].Value
	}
	return ""
}

// add takes an empty standard attribute for an absent one.
func (e *Event) add(a Attribute) error {
	if a.Value = model.Trim(a.Value); a.Value == "" && isStandard(a.Name) {
		return nil
	}
	if a.Name == "time" {
		a.Value = strings.ToUpper(a.Value)
	}
	switch err := a.check(); {
	case err != nil:
		return model.Invalidf(model.Clip(a.Name, 60), "%v", err)
	case Has(e.attributes, a.Name):
		return model.Invalidf(a.Name, "is given twice")
	case len(e.attributes) == maxAttributes:
		return model.Errorf(model.CodeTooLarge, "an event has at most %d attributes", maxAttributes)
	}
	e.attributes = append(e.attributes, a)
	return nil
}

func (e *Event) checkRequired() error {
	for _, name := range []string{"specversion", "id", "source", "type"} {
		if e.value(name) == "" {
			return model.Invalidf(name, "is missing, and every event needs it")
		}
	}
	if version := e.value("specversion"); version != "1.0" {
		return model.Invalidf("specversion", "is %.20q, and must be 1.0", version)
	}
	return nil
}

// Message returns the event as a message that is yet to be prepared. Where the event is silent,
// that has what the request's headers say, which are read into given.
func (e *Event) Message(given model.Message) *model.Message {
	m := given
	m.Name, m.Body, m.IdempotencyKey = e.value("type"), e.data, key(e.value("source"), e.value("id"))
	m.ContentType, m.ContentEncoding = cmp.Or(e.value("datacontenttype"), m.ContentType), cmp.Or(m.ContentEncoding, e.value("jmsgencoding"))
	m.OrderKey = cmp.Or(e.value("partitionkey"), m.OrderKey)
	if m.TraceParent == "" {
		m.TraceParent, m.TraceState = e.value("traceparent"), e.value("tracestate")
	}
	m.Meta = map[string]string{}
	for name, value := range given.Meta {
		if !strings.HasPrefix(strings.ToLower(name), metaPrefix) {
			m.Meta[name] = value
		}
	}
	var literals []string
	for _, a := range e.attributes {
		if a.Name == "specversion" || a.Name == "datacontenttype" {
			continue
		}
		if m.Meta[metaPrefix+a.Name] = a.Value; a.Header() != (Attribute{Value: a.Value}).Header() {
			m.Meta[metaPrefix+a.Name+headerSuffix] = a.header
		}
		if a.Literal {
			literals = append(literals, a.Name)
		}
	}
	if literals != nil {
		m.Meta[metaNotStrings] = strings.Join(literals, " ")
	}
	return &m
}

// key is the idempotency key. Stored IDs depend on it, so it must never change.
func key(source, id string) string {
	joined := strings.ReplaceAll(source, " ", "%20") + " " + id
	if len(joined) > model.MaxKeyBytes {
		return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(joined)))
	}
	return joined
}
