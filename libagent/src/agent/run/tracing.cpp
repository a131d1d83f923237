#include "agent/run/run.hpp"

namespace libagent::detail {

void call_tracer(const std::function<void()>& call) noexcept {
  try {
    call();
  } catch (...) {  // NOLINT(bugprone-empty-catch): a tracer only observes, so its failure must not change the run
  }
}

RunTracing::RunTracing(const Run& run) : run_(run), tracer_(run.get_config().tracer.get()) {
  if (run.parent != nullptr && run.parent->tracing.tracer_ != nullptr) tracer_ = run.parent->tracing.tracer_;
  if (tracer_ != nullptr) start_time_ = Clock::now();
}

void RunTracing::on_run_opened() {
  if (tracer_ == nullptr || std::exchange(is_run_opened_, true)) return;
  const AgentConfig& config = run_.get_config();
  const RunState& state = run_.get_state();
  const TracedRun traced{
      .agent = run_.get_agent_name(),
      .description = config.description,
      .model = config.llm ? config.llm.name() : "",
      .run_id = run_.scope.run_id,
      .session_id = run_.scope.session_id,
      .query = state.messages.size() > state.query_index ? &state.messages[state.query_index] : nullptr,
      .dependencies = run_.scope.dependencies,
      .start = start_time_};
  const Span* parent = run_.link ? run_.parent->tracing.find_span(run_.link->source->call_id) : nullptr;
  call_tracer([&] { run_span_ = tracer_->start_run(traced, parent); });
}

void RunTracing::on_run_ended(bool is_suspended) {
  on_run_opened();
  const auto span = std::move(run_span_);
  if (!span) return;
  call_tracer([&] { span->on_usage(run_.get_state().usage); });
  const auto& error = run_.cancellation.get_error();
  call_tracer([&] {
    if (!error && !is_suspended) return span->on_output(run_.get_state().output.value());
    span->on_error(error.value_or(Error(ErrorCode::paused, "the run has paused")));
  });
}

void RunTracing::on_call_started(const Action& action, const Tool* tool) {
  if (tracer_ == nullptr) return;
  call_tracer([&] {
    auto span =
        tracer_->start_tool_call(action, tool != nullptr ? tool->description() : "", find_span(action.parent_call_id));
    if (span) call_spans_[action.call_id] = std::move(span);
  });
}

void RunTracing::on_call_ended(const ToolResult& result, const std::exception_ptr& error) {
  const auto node = call_spans_.extract(result.call_id);
  if (!node) return;
  call_tracer([&] {
    error ? node.mapped()->on_error(to_error(error, ErrorCode::tool_failed))
          : node.mapped()->on_output(result_text(result.content));
  });
}

void RunTracing::on_call_cancelled(const std::string& call_id) {
  if (const auto node = call_spans_.extract(call_id)) report_requeue(node.mapped().get());
}

asio::awaitable<Reply> RunTracing::trace_model_call(const LLM& llm, const Request& request, ReplyObserver& observer,
                                                    std::string_view call_id) const {
  std::unique_ptr<Span> span;
  if (tracer_ != nullptr)
    call_tracer([&] { span = tracer_->start_model_call(llm.name(), request, find_span(call_id)); });
  if (!span) return llm.complete(request, observer);
  return await_reply(run_.weak_from_this(), std::move(span), llm.complete(request, observer));
}

asio::awaitable<Reply> RunTracing::await_reply(std::weak_ptr<const Run> run, std::unique_ptr<Span> span,
                                               asio::awaitable<Reply> call) {
  try {
    Reply reply = co_await std::move(call);
    call_tracer([&] { span->on_reply(reply); });
    co_return reply;
  } catch (...) {
    if (!is_cancellation(std::current_exception())) {
      call_tracer([&] { span->on_error(to_error(std::current_exception())); });
    } else if (const auto caller = run.lock()) {
      caller->tracing.report_requeue(span.get());
    }
    throw;
  }
}

const Span* RunTracing::find_span(std::string_view call_id) const {
  const auto found = call_spans_.find(call_id);
  return (found != call_spans_.end() ? found->second : run_span_).get();
}

void RunTracing::report_requeue(Span* span) const {
  const auto& error = run_.root.cancellation.get_error();
  if (span != nullptr && error && error->code() == ErrorCode::parked) call_tracer([&] { span->on_error(*error); });
}

}  // namespace libagent::detail
