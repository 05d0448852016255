// Package tracing exports OpenTelemetry spans for sends and attempts, if the OTEL_* variables ask for it.
package tracing

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/jmsg-relay/jmsg/model"
)

// Tracer makes a node's spans. A nil Tracer does nothing.
type Tracer struct {
	provider *sdktrace.TracerProvider
	tracer   trace.Tracer
}

// New returns nil unless the environment names an OTLP endpoint or exporter. An error says why there
// can be no traces although it does, which is no reason to stop a node.
func New(ctx context.Context, node, version string, log *slog.Logger) (*Tracer, error) {
	if wanted, err := isWanted(os.Getenv); !wanted {
		return nil, err
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { log.Warn("tracing has a problem", "error", err) }))
	exporter, err := otlptracehttp.New(ctx)
	if err != nil {
		return nil, fmt.Errorf("setting up tracing: %w", err)
	}
	// The provider lets the resource given here win, so the environment comes last in it.
	service, err := resource.New(ctx, resource.WithTelemetrySDK(), resource.WithAttributes(
		attribute.String("service.name", "jmsg"), attribute.String("service.version", version), attribute.String("service.instance.id", node),
	), resource.WithFromEnv())
	// The provider reports the parts of OTEL_RESOURCE_ATTRIBUTES that are left out.
	if err != nil && !errors.Is(err, resource.ErrPartialResource) {
		return nil, fmt.Errorf("reading OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter, withinLimits(log)), sdktrace.WithResource(service))
	return &Tracer{provider: provider, tracer: provider.Tracer("github.com/jmsg-relay/jmsg")}, nil
}

// maxQueuedSpans bounds what the SDK allocates at its start.
const maxQueuedSpans = 1 << 20

// withinLimits mends the numbers that the SDK takes from the environment unchecked, and would panic or spin on.
func withinLimits(log *slog.Logger) sdktrace.BatchSpanProcessorOption {
	ignored := func(name string) { log.Warn("a variable is out of range, so its default applies", "variable", name) }
	return func(o *sdktrace.BatchSpanProcessorOptions) {
		if o.MaxQueueSize > maxQueuedSpans {
			ignored("OTEL_BSP_MAX_QUEUE_SIZE")
			o.MaxQueueSize, o.MaxExportBatchSize = sdktrace.DefaultMaxQueueSize, sdktrace.DefaultMaxExportBatchSize
		}
		if o.BatchTimeout <= 0 {
			ignored("OTEL_BSP_SCHEDULE_DELAY")
			o.BatchTimeout = sdktrace.DefaultScheduleDelay * time.Millisecond
		}
	}
}

// Close exports the spans that are left.
func (t *Tracer) Close(ctx context.Context) error {
	if t == nil {
		return nil
	}
	if err := t.provider.Shutdown(ctx); err != nil {
		return fmt.Errorf("exporting the last spans: %w", err)
	}
	return nil
}

// isWanted reads the variables that the SDK leaves to the program, and names what it would silently ignore.
func isWanted(getenv func(string) string) (bool, error) {
	exporter := model.NameKey(getenv("OTEL_TRACES_EXPORTER"))
	endpointName, endpoint := otlpSetting(getenv, "ENDPOINT")
	protocolName, protocol := otlpSetting(getenv, "PROTOCOL")
	switch {
	case model.NameKey(getenv("OTEL_SDK_DISABLED")) == "true", exporter == "none", exporter == "" && endpoint == "":
		return false, nil
	case exporter != "" && exporter != "otlp":
		return false, fmt.Errorf("OTEL_TRACES_EXPORTER is %.40q; jmsg has otlp and none", exporter)
	case protocol != "" && protocol != "http/protobuf" && protocol != "http/json":
		return false, fmt.Errorf("%s is %.40q; jmsg exports over HTTP, so use http/protobuf or http/json, and the collector's HTTP port (4318)", protocolName, protocol)
	}
	if _, err := model.ParseURL(endpoint); err != nil && endpoint != "" {
		return false, fmt.Errorf("%s %w", endpointName, err)
	}
	return true, nil
}

// otlpSetting prefers the variable for traces to the one for all signals.
func otlpSetting(getenv func(string) string, suffix string) (name, value string) {
	for _, name = range []string{"OTEL_EXPORTER_OTLP_TRACES_" + suffix, "OTEL_EXPORTER_OTLP_" + suffix} {
		if value = strings.TrimSpace(getenv(name)); value != "" {
			break
		}
	}
	return name, value
}
