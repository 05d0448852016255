package caller

import (
	"net/http"
	"strings"
	"time"

	"github.com/jmsg-relay/jmsg/internal/cloudevent"
	"github.com/jmsg-relay/jmsg/model"
)

// setEventHeaders makes a request a binary-mode CloudEvent. A message that was sent as an event is that event again.
func setEventHeaders(header http.Header, m *model.Message) {
	header.Set("Ce-Specversion", "1.0")
	if attributes := cloudevent.Attributes(m); attributes != nil {
		for _, a := range attributes {
			header.Set("Ce-"+a.Name, a.Header())
		}
		return
	}
	header.Set("Ce-Id", header.Get(model.HeaderID))
	header.Set("Ce-Source", "jmsg")
	header.Set("Ce-Type", escapeAttribute(m.Name))
	header.Set("Ce-Time", header.Get(model.HeaderSentAt))
	if m.OrderKey != "" {
		header.Set("Ce-Partitionkey", escapeAttribute(m.OrderKey))
	}
}

var attributeEscapes = strings.NewReplacer(" ", "%20", `"`, "%22")

// escapeAttribute encodes a header value as the CloudEvents HTTP binding asks.
func escapeAttribute(value string) string { return attributeEscapes.Replace(model.EscapeName(value)) }

// appendEvent writes a CloudEvent. An attribute's name has only letters and digits, and its value no structure, so meta is JSON in a string.
func appendEvent(to []byte, part Part) []byte {
	m := part.Message
	o := append(object(to), '{').text("specversion", "1.0")
	id, sentAt, attributes := m.ID.String(), m.SentAt.Format(time.RFC3339Nano), cloudevent.Attributes(m)
	if attributes == nil {
		o = o.text("id", id).text("source", "jmsg").text("type", m.Name).text("time", sentAt).optional("partitionkey", m.OrderKey)
	} else {
		o = o.attributes(attributes).text("jmsgid", id).text("jmsgsentat", sentAt)
	}
	o = o.number("jmsgattempt", part.Attempt).number("jmsgreplay", part.Replay).
		optional("datacontenttype", m.ContentType).optional("jmsgencoding", m.ContentEncoding)
	if !cloudevent.Has(attributes, "traceparent") && !cloudevent.Has(attributes, "tracestate") {
		o = o.optional("traceparent", m.TraceParent).optional("tracestate", m.TraceState)
	}
	if len(m.Meta) > 0 {
		meta, _ := model.EncodeJSON(m.Meta) // a map of strings cannot fail
		o = o.text("jmsgmeta", string(meta))
	}
	switch {
	case len(m.Body) == 0:
	case cloudevent.DeclaresJSON(m.ContentType) && canEmbed(m.Body):
		o = append(o.key("data"), m.Body...)
	default:
		o = o.base64("data_base64", m.Body)
	}
	return append(o, '}')
}

func (o object) attributes(all []cloudevent.Attribute) object {
	for _, a := range all {
		if a.Literal {
			o = append(o.key(a.Name), a.Value...)
		} else {
			o = o.text(a.Name, a.Value)
		}
	}
	return o
}
