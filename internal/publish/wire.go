package publish

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/jmsg-relay/jmsg/model"
)

// The AMQP headers of a message. Times are microseconds since 1970, or RFC 3339 text.
const (
	// headerFormat marks a message as jmsg's own: its message_id is its ID.
	headerFormat         = "jmsg-format"
	headerSentAt         = "jmsg-sent-at"
	headerDeliverAt      = "jmsg-deliver-at"
	headerIdempotencyKey = "jmsg-idempotency-key"
	headerOrderKey       = "jmsg-order-key"
	headerResent         = "jmsg-resent"
	headerTraceParent    = "jmsg-traceparent"
	headerTraceState     = "jmsg-tracestate"
	headerMetaPrefix     = "jmsg-meta-"
)

// format rises only with a change that older nodes would misread. A new header needs none.
const format int64 = 1

// Encode gives a prepared message its form on the broker. Its routing key is model.NameKey(m.Name).
func Encode(m *model.Message) amqp.Publishing {
	headers := amqp.Table{headerFormat: format, headerSentAt: m.SentAt.UnixMicro()}
	setText := func(name, value string) {
		if value != "" {
			headers[name] = value
		}
	}
	setText(headerIdempotencyKey, m.IdempotencyKey)
	setText(headerOrderKey, m.OrderKey)
	setText(headerTraceParent, m.TraceParent)
	setText(headerTraceState, m.TraceState)
	for name, value := range m.Meta {
		headers[headerMetaPrefix+name] = value
	}
	if m.DeliverAt.Unix() > 0 {
		headers[headerDeliverAt] = m.DeliverAt.UnixMicro()
	}
	if m.Resent {
		headers[headerResent] = true
	}
	return amqp.Publishing{
		Headers: headers, DeliveryMode: amqp.Persistent, Type: m.Name, MessageId: m.ID.String(),
		ContentType: m.ContentType, ContentEncoding: m.ContentEncoding, Body: m.Body,
	}
}

// Decode reads a message of jmsg's or of any other producer. It never fails: what cannot be
// understood comes back with a Flaw, and with a name that is safe to show. The caller sets Ack.
func Decode(d *amqp.Delivery, now time.Time) model.Received {
	r := reading{Message: model.Message{
		Name: cmp.Or(model.Trim(d.Type), d.RoutingKey), Body: d.Body,
		ContentType: d.ContentType, ContentEncoding: d.ContentEncoding,
	}}
	for name, value := range d.Headers {
		r.header(name, value)
	}
	r.fail(r.Normalize(now))
	if len(d.Body) > model.MaxMessageBytes {
		r.fail(fmt.Errorf("the body has %d bytes, and the limit is %d", len(d.Body), model.MaxMessageBytes))
	}
	r.identify(d)
	r.date(d.Timestamp, now)
	if r.flaw != nil {
		r.Message = model.Message{ID: r.ID, Name: showable(r.Name), Body: r.Body, SentAt: r.SentAt}
	}
	return model.Received{Message: r.Message, Flaw: r.flaw, MaybeSeen: r.maybeSeen || r.Resent || d.Redelivered}
}

// reading is a message that is being decoded.
type reading struct {
	model.Message
	own       bool
	maybeSeen bool
	flaw      error
}

func (r *reading) fail(err error) {
	if r.flaw == nil {
		r.flaw = err
	}
}

func (r *reading) header(name string, value any) {
	var err error
	switch name = strings.ToLower(name); name {
	case headerFormat:
		r.own, err = true, checkFormat(value)
	case headerSentAt:
		r.SentAt, err = timeOf(value)
	case headerDeliverAt:
		r.DeliverAt, err = timeOf(value)
	case headerIdempotencyKey:
		r.IdempotencyKey, err = textOf(value)
	case headerOrderKey:
		r.OrderKey, err = textOf(value)
	case headerTraceParent:
		r.TraceParent, err = textOf(value)
	case headerTraceState:
		r.TraceState, err = textOf(value)
	case "traceparent":
		r.TraceParent = cmp.Or(r.TraceParent, traceOf(value))
	case "tracestate":
		r.TraceState = cmp.Or(r.TraceState, traceOf(value))
	case headerResent:
		r.Resent = true
	case "x-shovelled", "x-received-from", "x-death":
		// Shovels, federation and dead-lettering do not mark their repeats as redelivered.
		r.maybeSeen = true
	default:
		if metaName, isMeta := strings.CutPrefix(name, headerMetaPrefix); isMeta {
			if r.Meta == nil {
				r.Meta = map[string]string{}
			}
			r.Meta[metaName], err = textOf(value)
		}
	}
	if err != nil {
		r.fail(fmt.Errorf("the header %.60q %w", name, err))
	}
}

// identify uses nothing that a shovel or federation changes, such as the exchange.
func (r *reading) identify(d *amqp.Delivery) {
	if r.own {
		if r.ID, _ = model.ParseID(d.MessageId); !r.ID.IsZero() {
			r.maybeSeen = r.maybeSeen || r.IdempotencyKey != ""
			return
		}
	}
	switch {
	case r.IdempotencyKey != "" && r.flaw == nil: // a flawed message must not use up the key of its mended copy
		r.ID, r.maybeSeen = model.KeyedID(r.Name, r.IdempotencyKey), true
	case d.MessageId != "":
		r.ID, r.maybeSeen = model.ForeignID(r.Name, d.MessageId, d.Body), true
	default:
		r.ID = model.NewID()
	}
}

// date falls back on the timestamp property, unless it is far off, as when a producer writes milliseconds.
func (r *reading) date(timestamp, now time.Time) {
	switch {
	case !r.SentAt.IsZero() && r.SentAt.Before(now.Add(model.MaxDelay)):
	case timestamp.Before(now) && timestamp.After(now.Add(-model.MaxDelay)):
		r.SentAt = timestamp.UTC()
	default:
		r.SentAt = now.UTC().Truncate(time.Microsecond)
	}
}

func checkFormat(value any) error {
	if value == any(format) {
		return nil
	}
	if text, _ := textOf(value); text != strconv.FormatInt(format, 10) {
		return fmt.Errorf("is %.20q, and this node reads format %d", text, format)
	}
	return nil
}

func textOf(value any) (string, error) {
	switch value := value.(type) {
	case nil:
		return "", nil
	case string:
		return value, nil
	case []byte:
		return string(value), nil
	case bool, int8, uint8, int16, uint16, int32, uint32, int64, uint64, int:
		return fmt.Sprint(value), nil
	case float32:
		return strconv.FormatFloat(float64(value), 'f', -1, 32), nil
	case float64: // how JavaScript producers write large whole numbers
		return strconv.FormatFloat(value, 'f', -1, 64), nil
	}
	return "", errors.New("must be text or a number")
}

// traceOf reads a header that a tracing library added. A bad one is not worth a dead message.
func traceOf(value any) string {
	const limit = 512
	text, _ := textOf(value)
	if len(text) > limit || strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return ""
	}
	return text
}

func timeOf(value any) (time.Time, error) {
	at, ok := parseTime(value)
	if !ok {
		return time.Time{}, errors.New("must be an RFC 3339 time, an AMQP timestamp, or microseconds since 1970")
	}
	if at.Unix() <= 0 {
		return time.Time{}, nil
	}
	return at.UTC().Truncate(time.Microsecond), nil
}

func parseTime(value any) (time.Time, bool) {
	const lastSecond = 253402300799 // of the year 9999
	switch value := value.(type) {
	case int64:
		return time.UnixMicro(value), true
	case time.Time:
		return value, value.Unix() <= lastSecond
	}
	text, _ := textOf(value)
	if micros, err := strconv.ParseInt(model.Trim(text), 10, 64); err == nil {
		return time.UnixMicro(micros), true
	}
	at, err := time.Parse(time.RFC3339, model.Trim(text))
	return at, err == nil
}

// showable makes a name that may be invalid fit for the history and for a terminal.
func showable(name string) string {
	return model.Clip(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return '?'
		}
		return r
	}, model.Clip(name, model.MaxNameBytes)), model.MaxNameBytes)
}
