package tracing_test

import (
	"encoding/hex"
	"log/slog"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/internal/tracing"
	"github.com/jmsg-relay/jmsg/model"
	"github.com/jmsg-relay/jmsg/relay"
)

// setOnly leaves no OTEL_* variables but these, each given as the rest of its name, "=" and its value.
func setOnly(t *testing.T, variables ...string) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "OTEL_") {
			t.Setenv(name, "")
		}
	}
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv("OTEL_"+name, value)
	}
}

// spansAt reads the requests that a receiver got as OTLP.
func spansAt(t *testing.T, receiver *testrig.Consumer) (spans []*otlp.Span) {
	for _, request := range receiver.Requests() {
		var export collector.ExportTraceServiceRequest
		require.NoError(t, proto.Unmarshal(request.Body, &export))
		assert.Equal(t, "abc", request.Header.Get("X-Key"))
		assert.NotContains(t, string(request.Body), "hush")
		for _, resource := range export.ResourceSpans {
			assert.Contains(t, resource.Resource.String(), `"gateway"`)
			spans = append(spans, resource.ScopeSpans[0].Spans...)
		}
	}
	return spans
}

func TestSpansJoinTheSendersTrace(t *testing.T) {
	const traceID, senderSpan = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"
	receiver, consumer := testrig.NewConsumer(t), testrig.NewConsumer(t).Answer(testrig.Status(500, "hush"))
	setOnly(t, "EXPORTER_OTLP_ENDPOINT="+receiver.URL, "EXPORTER_OTLP_HEADERS=x-key=abc", "SERVICE_NAME=gateway")
	n := nodetest.Start(t, nodetest.Embedded(t))
	n.Subscribe("order", consumer.URL+"/hush?key=hush")
	n.Await(n.Send("order", "hush", "Traceparent: 00-"+traceID+"-"+senderSpan+"-01", "Tracestate: a=b").ID, model.StateDead)
	n.Await(n.Send("order", "not sampled", "Traceparent: 00-"+traceID+"-"+senderSpan+"-00").ID, model.StateDead)
	require.NoError(t, n.Stop())

	spans := map[string]*otlp.Span{}
	require.Len(t, spansAt(t, receiver), 2)
	for _, span := range spansAt(t, receiver) {
		assert.Equal(t, traceID, hex.EncodeToString(span.TraceId))
		spans[span.Name] = span
	}
	send, attempt := spans["jmsg send"], spans["jmsg attempt"]
	assert.Equal(t, senderSpan, hex.EncodeToString(send.GetParentSpanId()))
	assert.Equal(t, send.GetSpanId(), attempt.GetParentSpanId())
	assert.Equal(t, otlp.Status_STATUS_CODE_ERROR, attempt.GetStatus().GetCode())
	assert.Equal(t, "bad_status", attempt.GetStatus().GetMessage())
	assert.Less(t, attempt.GetStartTimeUnixNano(), attempt.GetEndTimeUnixNano())
	got := consumer.Requests()[0].Header
	assert.Equal(t, "00-"+traceID+"-"+hex.EncodeToString(send.GetSpanId())+"-01", got.Get("Traceparent"))
	assert.Equal(t, "a=b", got.Get("Tracestate"))
}

func TestFullMetaAndARefusingCollectorHarmNoDelivery(t *testing.T) {
	receiver, consumer := testrig.NewConsumer(t).Answer(testrig.Status(400, "")), testrig.NewConsumer(t)
	setOnly(t, "EXPORTER_OTLP_TRACES_ENDPOINT="+strings.Replace(receiver.URL, "//", "//me:hush@", 1)+"/v1/traces?key=hush")
	n := nodetest.Start(t, nodetest.Embedded(t))
	n.Subscribe("order", consumer.URL)
	n.Await(n.Send("order", "", "Jmsg-Meta-A: "+strings.Repeat("x", model.MaxMetaBytes-1)).ID, model.StateDelivered)
	n.Await(n.Send("order", "").ID, model.StateDelivered)
	require.NoError(t, n.Stop())
	assert.Empty(t, consumer.Requests()[0].Header.Get("Traceparent"))
	assert.NotEmpty(t, consumer.Requests()[1].Header.Get("Traceparent"))
	assert.Contains(t, n.Log(), "400")
	assert.NotContains(t, n.Log(), "hush")
}

func TestTheEnvironmentDecides(t *testing.T) {
	endpoint := "EXPORTER_OTLP_ENDPOINT=" + testrig.NewConsumer(t).URL
	for _, c := range []struct {
		variables []string
		refusal   string
	}{
		{nil, ""},
		{[]string{"EXPORTER_OTLP_PROTOCOL=grpc"}, ""},
		{[]string{endpoint, "SDK_DISABLED=True"}, ""},
		{[]string{endpoint, "TRACES_EXPORTER=none"}, ""},
		{[]string{endpoint, "EXPORTER_OTLP_PROTOCOL=grpc"}, `OTEL_EXPORTER_OTLP_PROTOCOL is "grpc"; jmsg exports over HTTP`},
		{[]string{"TRACES_EXPORTER=zipkin"}, `OTEL_TRACES_EXPORTER is "zipkin"`},
		{[]string{"EXPORTER_OTLP_ENDPOINT=collector:4318"}, "OTEL_EXPORTER_OTLP_ENDPOINT must look like http://"},
	} {
		setOnly(t, c.variables...)
		tracer, err := tracing.New(t.Context(), "node", "test", slog.Default())
		require.Nil(t, tracer, c.variables)
		if c.refusal == "" {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, c.refusal)
		}
	}
}

func TestNoMalformedVariableStopsANode(t *testing.T) {
	for variable, c := range map[string]struct {
		logged string
		spans  int
	}{
		"RESOURCE_ATTRIBUTES=service.name=gateway,": {"tracing has a problem", 2},
		"BSP_MAX_QUEUE_SIZE=999999999999999":        {"OTEL_BSP_MAX_QUEUE_SIZE", 2},
		"BSP_SCHEDULE_DELAY=0":                      {"OTEL_BSP_SCHEDULE_DELAY", 2},
		"TRACES_SAMPLER=some":                       {"tracing has a problem", 2},
		"EXPORTER_OTLP_PROTOCOL=grpc":               {"OTEL_EXPORTER_OTLP_PROTOCOL", 0},
		"EXPORTER_OTLP_ENDPOINT=collector:4318":     {"OTEL_EXPORTER_OTLP_ENDPOINT", 0},
	} {
		t.Run(variable, func(t *testing.T) {
			receiver := testrig.NewConsumer(t)
			setOnly(t, "EXPORTER_OTLP_ENDPOINT="+receiver.URL, "EXPORTER_OTLP_HEADERS=x-key=abc", "RESOURCE_ATTRIBUTES=service.name=gateway", variable)
			n := nodetest.Start(t, nodetest.Embedded(t))
			n.Subscribe("order", testrig.NewConsumer(t).URL)
			n.Await(n.Send("order", "").ID, model.StateDelivered)
			require.NoError(t, n.Stop())
			assert.Contains(t, n.Log(), c.logged)
			assert.Len(t, spansAt(t, receiver), c.spans)
		})
	}
}

func TestNoTracerChangesNothing(t *testing.T) {
	var tracer *tracing.Tracer
	messages := []*model.Message{{TraceParent: "as given"}}
	assert.Nil(t, tracer.StartSends(messages))
	tracer.Attempted(relay.Attempted{})
	assert.Equal(t, "as given", messages[0].TraceParent)
}
