#pragma once

#include <libagent/core/context.hpp>
#include <libagent/core/tracer.hpp>

#include <opentelemetry/metrics/provider.h>
#include <opentelemetry/trace/provider.h>

/// Needs `libagent::otel`.
namespace libagent::otel {

struct TracerOptions {
  /// Whether spans hold messages, arguments, results and the texts of errors. Known keys are removed from those.
  bool record_content = false;
  /// These two are by default the global ones, as they are when the options are made.
  opentelemetry::nostd::shared_ptr<opentelemetry::trace::TracerProvider> traces =
      opentelemetry::trace::Provider::GetTracerProvider();
  opentelemetry::nostd::shared_ptr<opentelemetry::metrics::MeterProvider> metrics =
      opentelemetry::metrics::Provider::GetMeterProvider();
};

/// For `AgentConfig::tracer`. A run's parent is the `opentelemetry::trace::SpanContext` that its `RunSettings` provide,
/// or else the span that was active when the host called `run` or `stream`.
std::shared_ptr<Tracer> make_tracer();
std::shared_ptr<Tracer> make_tracer(TracerOptions options);

/// The span of a tool's call, as the parent for spans of its own. Not valid if the run is not traced.
opentelemetry::trace::SpanContext span_context(const AgentContext& context);

}  // namespace libagent::otel
