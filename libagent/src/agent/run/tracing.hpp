#pragma once

#include "support/namespace.hpp"

#include <libagent/agent/runner.hpp>

namespace libagent::detail {

/// Makes one call of a `Tracer` or a `Span`, and ignores what that throws.
void call_tracer(const std::function<void()>& call) noexcept;

/// Observes a run for its `Tracer`, and owns the spans of the run and of its calls. Does nothing without a tracer.
class RunTracing {
 public:
  explicit RunTracing(const Run& run);

  /// Starts the run's span, which waits for this because a stored run's factory may choose the trace.
  void on_run_opened();
  void on_run_ended(bool is_suspended);
  /// A child run was cancelled together with the call that started it.
  void on_run_cancelled() const { report_requeue(run_span_.get()); }
  void on_call_started(const Action& action, const Tool* tool);
  void on_call_ended(const ToolResult& result, const std::exception_ptr& error);
  void on_call_cancelled(const std::string& call_id);
  /// `llm.complete`, traced under the span that `find_span(call_id)` returns.
  asio::awaitable<Reply> trace_model_call(const LLM& llm, const Request& request, ReplyObserver& observer,
                                          std::string_view call_id) const;

  /// Returns the span of the open call `call_id`, or else the run's span. Null without a tracer.
  const Span* find_span(std::string_view call_id) const;

 private:
  static asio::awaitable<Reply> await_reply(std::weak_ptr<const Run> run, std::unique_ptr<Span> span,
                                            asio::awaitable<Reply> call);
  /// If the root run was requeued, tells `span`, which may be null, that its cancellation is no failure.
  void report_requeue(Span* span) const;

  const Run& run_;
  Tracer* tracer_;
  bool is_run_opened_ = false;
  Clock::time_point start_time_;
  std::unique_ptr<Span> run_span_;
  std::map<std::string, std::unique_ptr<Span>, std::less<>> call_spans_;
};

}  // namespace libagent::detail
