#include "otel/operation.hpp"

#include "otel/content.hpp"

#include <libagent/core/secret.hpp>
#include <libagent/core/text.hpp>

#include <opentelemetry/trace/context.h>

namespace libagent::otel {
namespace {

constexpr const char* scope_name = "libagent";
constexpr std::array operation_names{"invoke_agent", "chat", "execute_tool"};

api::nostd::string_view otel_view(std::string_view text) { return {text.data(), text.size()}; }

}  // namespace

Instruments::Instruments(TracerOptions given) : options(std::move(given)) {
  if (!options.traces || !options.metrics) throw Error(ErrorCode::invalid_config, "an OpenTelemetry provider is null");
  tracer = options.traces->GetTracer(scope_name);
  const auto meter = options.metrics->GetMeter(scope_name);
  tokens = meter->CreateUInt64Histogram("gen_ai.client.token.usage", "Input and output tokens used", "{token}");
  duration = meter->CreateDoubleHistogram("gen_ai.client.operation.duration", "GenAI operation duration", "s");
}

Operation::Operation(std::shared_ptr<const Instruments> instruments, Kind kind, std::string_view subject, Labels labels,
                     const api::trace::SpanContext& parent, Clock::time_point start)
    : instruments_(std::move(instruments)), kind_(kind), labels_(std::move(labels)), start_(start) {
  const std::string name = operation_names.at(static_cast<std::size_t>(kind));
  labels_.emplace_back("gen_ai.operation.name", name);
  std::erase_if(labels_, [](const auto& one) { return one.second.empty(); });
  api::trace::StartSpanOptions options;
  options.kind = kind == Kind::chat ? api::trace::SpanKind::kClient : api::trace::SpanKind::kInternal;
  options.start_steady_time = start;
  options.start_system_time = std::chrono::system_clock::now() - (Clock::now() - start);
  options.parent = parent;
  // Or the SDK would take the thread's active span, which belongs to whichever coroutine ran last.
  if (!parent.IsValid()) options.parent = api::context::Context(api::trace::kIsRootSpanKey, true);
  span_ = instruments_->tracer->StartSpan(subject.empty() ? name : name + " " + std::string(subject), labels_, options);
}

Operation::~Operation() {
  if (!has_outcome_) {
    label("error.type", "cancelled");
    span_->SetStatus(api::trace::StatusCode::kError);
  }
  measure(*instruments_->duration, std::chrono::duration<double>(Clock::now() - start_).count());
  span_->End();
}

// The context lets an exemplar name the span.
template <class Histogram, class Value>
void Operation::measure(Histogram& histogram, Value value) const {
  histogram.Record(value, api::common::KeyValueIterableView<Labels>(labels_),
                   api::context::Context(api::trace::kSpanKey, span_));
}

void Operation::set(api::nostd::string_view key, std::string_view text) {
  if (!text.empty()) span_->SetAttribute(key, otel_view(text));
}

void Operation::set_content(api::nostd::string_view key, const std::function<std::string()>& make_text) {
  if (instruments_->options.record_content && span_->IsRecording()) set(key, to_valid_utf8(redact(make_text())));
}

void Operation::label(api::nostd::string_view key, std::string_view value) {
  set(key, value);
  if (!value.empty()) labels_.emplace_back(key, value);
}

void Operation::count_tokens(const char* type, std::int64_t tokens) {
  labels_.emplace_back("gen_ai.token.type", type);
  measure(*instruments_->tokens, static_cast<std::uint64_t>(tokens));
  labels_.pop_back();
}

void Operation::on_reply(const Reply& reply) {
  has_outcome_ = true;
  label("gen_ai.response.model", reply.model().substr(reply.model().find(':') + 1));
  const std::array<api::nostd::string_view, 1> reasons{finish_reason_name(reply.finish)};
  span_->SetAttribute("gen_ai.response.finish_reasons", api::nostd::span<const api::nostd::string_view>(reasons));
  set_content("gen_ai.output.messages", [&] { return output_messages(reply.parts, reply.finish); });
  if (!reply.usage) return;
  on_usage(*reply.usage);
  // Only here, or a run would count its model calls' tokens again.
  count_tokens("input", reply.usage->input_tokens);
  count_tokens("output", reply.usage->output_tokens);
}

void Operation::on_output(std::string_view text) {
  has_outcome_ = true;
  if (kind_ == Kind::execute_tool) return set_content("gen_ai.tool.call.result", [&] { return std::string(text); });
  set_content("gen_ai.output.messages", [&] { return output_messages({Text{std::string(text)}}, FinishReason::stop); });
}

void Operation::on_error(const Error& error) {
  has_outcome_ = true;
  const std::string_view code = to_string(error.code());
  if (error.code() == ErrorCode::paused || error.code() == ErrorCode::parked) return set("libagent.suspended", code);
  label("error.type", code);
  // A provider's or a tool's words may quote the conversation.
  span_->SetStatus(api::trace::StatusCode::kError, instruments_->options.record_content ? error.what() : "");
}

void Operation::on_usage(const Usage& usage) {
  span_->SetAttribute("gen_ai.usage.input_tokens", usage.input_tokens);
  span_->SetAttribute("gen_ai.usage.output_tokens", usage.output_tokens);
  if (usage.cache_read_tokens > 0) span_->SetAttribute("gen_ai.usage.cache_read.input_tokens", usage.cache_read_tokens);
  if (usage.cache_write_tokens > 0)
    span_->SetAttribute("gen_ai.usage.cache_creation.input_tokens", usage.cache_write_tokens);
}

}  // namespace libagent::otel
