#pragma once

#include <libagent/otel/tracer.hpp>

namespace libagent::otel {

namespace api = opentelemetry;

/// What the spans of one tracer share.
struct Instruments {
  explicit Instruments(TracerOptions given);

  TracerOptions options;
  api::nostd::shared_ptr<api::trace::Tracer> tracer;
  api::nostd::unique_ptr<api::metrics::Histogram<std::uint64_t>> tokens;
  api::nostd::unique_ptr<api::metrics::Histogram<double>> duration;
};

/// One of the GenAI conventions' operations: its span, and its metrics.
class Operation final : public Span {
 public:
  enum class Kind { invoke_agent, chat, execute_tool };
  using Labels = std::vector<std::pair<api::nostd::string_view, std::string>>;

  /// `labels` go on the span, where a sampler sees them, and on the metrics. Without a valid `parent` it starts a
  /// trace.
  Operation(std::shared_ptr<const Instruments> instruments, Kind kind, std::string_view subject, Labels labels,
            const api::trace::SpanContext& parent, Clock::time_point start = Clock::now());
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;
  ~Operation() override;

  api::trace::SpanContext context() const { return span_->GetContext(); }

  /// These leave out a text that is empty and a value that is not set.
  void set(api::nostd::string_view key, std::string_view text);
  template <class Number>
  void set(api::nostd::string_view key, const std::optional<Number>& number) {
    if (number) span_->SetAttribute(key, *number);
  }
  /// Calls `make_text` only if content is recorded.
  void set_content(api::nostd::string_view key, const std::function<std::string()>& make_text);

  void on_reply(const Reply& reply) override;
  void on_output(std::string_view text) override;
  void on_error(const Error& error) override;
  void on_usage(const Usage& usage) override;

 private:
  void label(api::nostd::string_view key, std::string_view value);
  void count_tokens(const char* type, std::int64_t tokens);
  template <class Histogram, class Value>
  void measure(Histogram& histogram, Value value) const;

  std::shared_ptr<const Instruments> instruments_;
  Kind kind_;
  Labels labels_;
  Clock::time_point start_;
  api::nostd::shared_ptr<api::trace::Span> span_;
  bool has_outcome_ = false;
};

}  // namespace libagent::otel
