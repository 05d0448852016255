package tracing

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/jmsg-relay/jmsg/model"
	"github.com/jmsg-relay/jmsg/relay"
)

// Sends are the open spans of one call of the sender.
type Sends []trace.Span

// StartSends opens a span for each message, and makes that span the message's trace parent.
func (t *Tracer) StartSends(messages []*model.Message) Sends {
	if t == nil {
		return nil
	}
	spans := make(Sends, len(messages))
	for i, m := range messages {
		var ctx context.Context
		ctx, spans[i] = t.start(m, "send", trace.WithSpanKind(trace.SpanKindProducer))
		traced := *m
		propagation.TraceContext{}.Inject(ctx, carrier{&traced})
		// A message whose meta is at the limit has no room for a trace parent that it came without.
		if len(traced.TraceParent) <= len(m.TraceParent) || traced.Normalize(m.SentAt) == nil {
			m.TraceParent = traced.TraceParent
		}
	}
	return spans
}

// End closes each span with the result at its place.
func (spans Sends) End(results []model.SendResult) {
	for i, span := range spans {
		if result := results[i]; result.Code != "" {
			fail(span, string(result.Code))
		} else {
			span.SetAttributes(attribute.String("jmsg.send.status", string(result.Status)))
		}
		span.End()
	}
}

// Attempted makes the span of an attempt that has just ended.
func (t *Tracer) Attempted(a relay.Attempted) {
	if t == nil {
		return
	}
	end := time.Now()
	_, span := t.start(a.Message, "attempt", trace.WithSpanKind(trace.SpanKindClient), trace.WithTimestamp(end.Add(-a.Duration)))
	defer span.End(trace.WithTimestamp(end))
	if !span.IsRecording() {
		return
	}
	d := a.Delivery
	span.SetAttributes(
		attribute.String("http.request.method", "POST"), attribute.Int64("jmsg.consumer.id", d.ConsumerID),
		attribute.Int("jmsg.attempt", d.Tries), attribute.Int("jmsg.replay", d.Replays), attribute.String("jmsg.delivery.state", string(d.State)),
	)
	// The rest of a URL, and so an error's text, may hold a secret.
	if to, err := model.ParseConsumerURL(d.URL); err == nil {
		span.SetAttributes(attribute.String("server.address", to.Hostname()))
	}
	if status := d.Attempts[len(d.Attempts)-1].Status; status != 0 {
		span.SetAttributes(attribute.Int("http.response.status_code", status))
	}
	if a.Failure != "" {
		fail(span, string(a.Failure))
	}
}

// start opens a span under the message's trace parent. The name is in an attribute, since a sender may give any.
func (t *Tracer) start(m *model.Message, operation string, options ...trace.SpanStartOption) (context.Context, trace.Span) {
	parent := propagation.TraceContext{}.Extract(context.Background(), carrier{m})
	ctx, span := t.tracer.Start(parent, "jmsg "+operation, options...)
	if span.IsRecording() {
		span.SetAttributes(
			attribute.String("messaging.system", "jmsg"), attribute.String("messaging.operation.name", operation),
			attribute.String("messaging.destination.name", m.Name), attribute.String("messaging.message.id", m.ID.String()),
			attribute.Int("messaging.message.body.size", len(m.Body)),
		)
	}
	return ctx, span
}

func fail(span trace.Span, kind string) {
	span.SetAttributes(attribute.String("error.type", kind))
	span.SetStatus(codes.Error, kind)
}

// carrier shows a message's trace headers to a propagator.
type carrier struct{ *model.Message }

func (carrier) Keys() []string { return propagation.TraceContext{}.Fields() }

func (c carrier) Get(key string) string {
	if key == "traceparent" {
		return c.TraceParent
	}
	return c.TraceState
}

// Set leaves the trace state as the sender wrote it.
func (c carrier) Set(key, value string) {
	if key == "traceparent" {
		c.TraceParent = value
	}
}
