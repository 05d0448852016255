package publish

import (
	"maps"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/model"
)

var now = time.Date(2030, 1, 2, 3, 4, 5, 6000, time.UTC)

func deliveryOf(p amqp.Publishing) *amqp.Delivery {
	return &amqp.Delivery{
		Headers: maps.Clone(p.Headers), Type: p.Type, MessageId: p.MessageId, Body: p.Body,
		ContentType: p.ContentType, ContentEncoding: p.ContentEncoding,
	}
}

func TestOnlyAMessageThatMayBeARepeatIsMaybeSeen(t *testing.T) {
	for name, c := range map[string]struct {
		message model.Message
		way     func(*amqp.Delivery)
		seen    bool
	}{
		"plain":       {},
		"keyed":       {message: model.Message{IdempotencyKey: "k"}, seen: true},
		"resent":      {message: model.Message{Resent: true}, seen: true},
		"redelivered": {way: func(d *amqp.Delivery) { d.Redelivered = true }, seen: true},
		"federated":   {way: func(d *amqp.Delivery) { d.Headers["x-received-from"] = []any{amqp.Table{}} }, seen: true},
		"shovelled": {seen: true, way: func(d *amqp.Delivery) {
			d.Exchange, d.RoutingKey, d.Headers["x-shovelled"], d.Headers[headerFormat] = "other", "key", []any{}, int8(1)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			c.message.Name = "Order.Created"
			require.NoError(t, c.message.Prepare(now, 10))
			d := deliveryOf(Encode(&c.message))
			if c.way != nil {
				c.way(d)
			}
			require.Equal(t, model.Received{Message: c.message, MaybeSeen: c.seen}, Decode(d, now.Add(time.Hour)))
		})
	}
}

func TestAForeignMessageGetsItsIDFromNameMessageIDAndBody(t *testing.T) {
	uuid := model.NewID().String()
	got := Decode(&amqp.Delivery{RoutingKey: " a.b ", MessageId: uuid, Body: []byte("x")}, now)
	want := model.Message{ID: model.ForeignID("a.b", uuid, []byte("x")), Name: "a.b", Body: []byte("x"), SentAt: now}
	require.Equal(t, model.Received{Message: want, MaybeSeen: true}, got)

	anonymous := &amqp.Delivery{Type: "a.b", RoutingKey: "default", Timestamp: time.Unix(now.UnixMilli(), 0)}
	first, second := Decode(anonymous, now), Decode(anonymous, now)
	require.NotEqual(t, first.ID, second.ID)
	require.Equal(t, "a.b", first.Name)
	require.Equal(t, now, first.SentAt, "a timestamp in milliseconds is not believed")
	require.False(t, first.MaybeSeen)
}

func TestAForeignProducerCanUseTheHeaders(t *testing.T) {
	got := Decode(&amqp.Delivery{Type: "a", Headers: amqp.Table{
		"Jmsg-Order-Key": int32(7), "jmsg-idempotency-key": []byte("k"), "jmsg-meta-Tenant": " acme ", "CC": []any{"x"},
		"jmsg-deliver-at": "2030-01-02T06:00:00+01:00", "traceparent": "00-ab", "tracestate": "bad\n",
	}}, now)
	require.Equal(t, model.Received{MaybeSeen: true, Message: model.Message{
		ID: model.KeyedID("a", "k"), Name: "a", OrderKey: "7", IdempotencyKey: "k", Meta: map[string]string{"tenant": "acme"},
		TraceParent: "00-ab", SentAt: now, DeliverAt: time.Date(2030, 1, 2, 5, 0, 0, 0, time.UTC),
	}}, got)
}

func TestWhatCannotBeUnderstoodHasAFlawThatSaysWhy(t *testing.T) {
	for why, d := range map[string]*amqp.Delivery{
		"name is empty":     {},
		"control character": {Type: "a\x1b[2J"},
		"reads format 1":    {Type: "a", Headers: amqp.Table{headerFormat: int64(2)}},
		"RFC 3339":          {Type: "a", Headers: amqp.Table{headerDeliverAt: "tomorrow"}},
		"must be text":      {Type: "a", Headers: amqp.Table{headerOrderKey: amqp.Table{}}},
		"the limit is":      {Type: "a", Body: make([]byte, model.MaxMessageBytes+1)},
	} {
		require.ErrorContains(t, Decode(d, now).Flaw, why)
	}
}

func FuzzDecodeAlwaysGivesSomethingToKeep(f *testing.F) {
	f.Add("a", "", headerFormat, "1", int64(1), []byte("body"))
	f.Add("\xff\n", "7", headerSentAt, "9999-12-31T23:59:59Z", int64(-1<<63), []byte(nil))
	f.Add("b", "00000000-0000-0000-0000-000000000000", "jmsg-meta-\x00", "x", int64(1<<63-1), []byte{0})
	f.Fuzz(func(t *testing.T, name, id, header, text string, number int64, body []byte) {
		for _, value := range []any{text, []byte(text), number, float64(number), time.Unix(number, 0), nil} {
			got := Decode(&amqp.Delivery{Type: name, MessageId: id, Body: body, Headers: amqp.Table{header: value}}, now)
			require.False(t, got.ID.IsZero())
			require.WithinRange(t, got.SentAt, time.Unix(0, 0), now.Add(model.MaxDelay))
			require.Equal(t, body, got.Body)
			require.True(t, utf8.ValidString(got.Name) && !strings.ContainsFunc(got.Name, unicode.IsControl))
			require.LessOrEqual(t, len(got.Name), model.MaxNameBytes)
			if got.Flaw == nil {
				require.Equal(t, got.Message, Decode(deliveryOf(Encode(&got.Message)), now).Message)
			}
		}
	})
}
