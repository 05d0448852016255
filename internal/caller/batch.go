package caller

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/jmsg-relay/jmsg/internal/cloudevent"
	"github.com/jmsg-relay/jmsg/model"
)

const (
	// MaxBatchBytes bounds the body of a request that has more than one message.
	MaxBatchBytes = 4 << 20
	// maxEmbeddedDepth keeps one message from making its batch unreadable. Some parsers stop at 64 levels.
	maxEmbeddedDepth = 60
)

// Part is one message of a batch.
type Part struct {
	Message         *model.Message
	Attempt, Replay int
}

// BytesInBatch is the most that a message can add to a batch's body, in either format.
func BytesInBatch(m *model.Message) int {
	const frame, metaFrame = 400, 8
	text := len(m.Name) + len(m.OrderKey) + len(m.ContentType) + len(m.ContentEncoding) + len(m.TraceParent) + len(m.TraceState)
	for name, value := range m.Meta {
		text += len(name) + 2*len(value) + metaFrame
	}
	if cloudevent.IsIn(m) {
		text = 2*text + frame/4 // its attributes stand both in its meta and by themselves
	}
	// Without control characters, an escape at most doubles text. A CloudEvent escapes its meta twice.
	return frame + 2*text + base64.StdEncoding.EncodedLen(len(m.Body))
}

// batchContent returns the headers and the body of a batch. It has no Jmsg-Id, so
// that a handler for single messages does not take it for one.
func (c Call) batchContent() (http.Header, []byte) {
	contentType, start, end, appendPart := "application/json", `{"messages":[`, "]}", appendMessage
	if c.Consumer.CloudEvents {
		contentType, start, end, appendPart = model.CloudEventsBatchType, "[", "]", appendEvent
	}
	size := 0
	for _, part := range c.Batch {
		size += BytesInBatch(part.Message)
	}
	body := append(make([]byte, 0, size), start...)
	for i, part := range c.Batch {
		if i > 0 {
			body = append(body, ',')
		}
		body = appendPart(body, part)
	}
	body = append(body, end...)

	header := http.Header{"User-Agent": {"jmsg"}, "Content-Type": {contentType}, model.HeaderBatch: {strconv.Itoa(len(c.Batch))}}
	sign(header, c.Consumer.Secrets, model.BatchIDPrefix+model.NewID().String(), body)
	return header, body
}

func appendMessage(to []byte, part Part) []byte {
	m := part.Message
	o := append(object(to), '{').text("id", m.ID.String()).text("name", m.Name).text("sentAt", m.SentAt.Format(time.RFC3339Nano)).
		number("attempt", part.Attempt).number("replay", part.Replay).text("orderKey", m.OrderKey)
	o = append(o.key("meta"), '{')
	for _, name := range metaNames(m) {
		o = o.text(name, m.Meta[name])
	}
	o = append(o, '}').text("contentType", m.ContentType).
		optional("contentEncoding", m.ContentEncoding).optional("traceparent", m.TraceParent).optional("tracestate", m.TraceState)
	if canEmbed(m.Body) {
		return append(append(o.key("body"), m.Body...), '}')
	}
	return append(o.base64("bodyBase64", m.Body), '}')
}

func metaNames(m *model.Message) []string {
	if len(m.Meta) == 0 {
		return nil
	}
	return slices.Sorted(maps.Keys(m.Meta))
}

// canEmbed reports whether a body can stand in a batch as JSON. A bare null could not be told from no body.
func canEmbed(body []byte) bool {
	return json.Valid(body) && utf8.Valid(body) && !nestsTooDeep(body) && string(bytes.TrimSpace(body)) != "null"
}

func nestsTooDeep(validJSON []byte) bool {
	if bytes.Count(validJSON, []byte("["))+bytes.Count(validJSON, []byte("{")) <= maxEmbeddedDepth {
		return false
	}
	depth, inString := 0, false
	for i := 0; i < len(validJSON) && depth <= maxEmbeddedDepth; i++ {
		switch c := validJSON[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth--
		}
	}
	return depth > maxEmbeddedDepth
}

// object is JSON that ends inside an open object. encoding/json would scan each body a second time, and drop its spaces.
type object []byte

func (o object) key(name string) object {
	if o[len(o)-1] != '{' {
		o = append(o, ',')
	}
	return append(o.quoted(name), ':')
}

func (o object) quoted(text string) object {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) {
		return append(append(append(o, '"'), text...), '"')
	}
	escaped, _ := model.EncodeJSON(text) // a string cannot fail
	return append(o, escaped...)
}

func (o object) text(name, value string) object { return o.key(name).quoted(value) }

func (o object) optional(name, value string) object {
	if value == "" {
		return o
	}
	return o.text(name, value)
}

func (o object) number(name string, value int) object {
	return strconv.AppendInt(o.key(name), int64(value), 10)
}

func (o object) base64(name string, value []byte) object {
	return append(base64.StdEncoding.AppendEncode(append(o.key(name), '"'), value), '"')
}
