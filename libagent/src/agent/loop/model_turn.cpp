#include "agent/compaction/compaction.hpp"
#include "agent/control/run_monitor.hpp"
#include "agent/loop/leaked_call.hpp"
#include "agent/loop/loop.hpp"
#include "agent/loop/model_call.hpp"
#include "agent/react/markdown.hpp"
#include "agent/react/react.hpp"
#include "agent/view/compaction_plan.hpp"
#include "agent/view/rejection.hpp"
#include "agent/view/view.hpp"
#include "support/json/json_number.hpp"
#include "support/json/json_parser.hpp"

#include <libagent/core/json.hpp>
#include <libagent/core/text.hpp>

namespace libagent::detail {
namespace {

class TurnObserver final : public ReplyObserver {
 public:
  explicit TurnObserver(Run& run) : run_(run), live_reply_(RunMonitor::start_reply(run)) {}

  void on_text(std::string_view delta) override {
    if (live_reply_) live_reply_->append(FollowerSignal::text, delta);
    emit_text<TextDelta>(delta);
  }

  void on_reasoning(std::string_view delta) override {
    if (live_reply_) live_reply_->append(FollowerSignal::reasoning, delta);
    emit_text<ReasoningDelta>(delta);
  }

  void on_thought(std::string_view thought) override {
    has_emitted_thought_ = true;
    emit_text<Thought>(thought);
  }

  void on_restart() override {
    if (live_reply_) live_reply_->restart();
    has_emitted_thought_ = false;
    if (std::exchange(has_emitted_, false)) run_.events.emit(Restart());
  }

  bool congested() override { return run_.events.is_backpressured(); }
  asio::awaitable<void> drained() override { return run_.events.wait_until_writable(); }

  void emit_thought_before_calls(const Reply& reply) {
    if (has_emitted_thought_ || !run_.events.has_subscriber()) return;
    const std::string text = reply.text();
    const std::string thought = trim(text).empty() ? reply.reasoning() : text;
    on_thought(trim(thought));
  }

 private:
  template <class Payload>
  void emit_text(std::string_view text) {
    if (text.empty() || !run_.events.has_subscriber()) return;
    has_emitted_ = true;
    run_.events.emit(Payload{std::string(text)});
  }

  Run& run_;
  std::unique_ptr<LiveReply> live_reply_;
  bool has_emitted_ = false;
  bool has_emitted_thought_ = false;
};

Request make_request(const Run& run, const StepPlan& plan) {
  Request request{
      .tools = plan.tools->specs, .settings = plan.settings, .output = run.settings.output, .tenant = run.scope.tenant};
  request.messages.reserve(run.get_state().messages.size() + 1);
  request.messages.push_back(*plan.system_prompt);
  append_view(run.get_state(), request.messages);
  apply_tool_choice(run.get_state(), request);
  return request;
}

void throw_if_unfinished(Run& run, const Reply& reply) {
  if (reply.finish == FinishReason::stop || reply.finish == FinishReason::tool_calls) return;
  const bool refused = reply.finish == FinishReason::refusal;
  run.recorder.record(record::ReplyInterrupted{refused && !reply.refusal.empty() ? reply.refusal : reply.text()});
  const ErrorDetails details{.provider_message = refused ? reply.refusal : reply.finish_raw,
                             .request_id = reply.request_id};
  if (refused) throw Error(ErrorCode::refused, "the model refused to answer", details);
  if (reply.finish == FinishReason::content_filter) {
    throw Error(ErrorCode::filtered, "the provider's content filter stopped the reply (" + reply.finish_raw + ")",
                details);
  }
  // Providers also leave a reply incomplete for reasons that max_tokens does not affect, such as `pause_turn`.
  const std::string reason = lower_case(reply.finish_raw);
  if (!reason.empty() && reason.find("length") == std::string::npos && reason.find("token") == std::string::npos) {
    throw Error(ErrorCode::truncated, "the reply is incomplete: its finish reason is '" + reply.finish_raw + "'",
                details);
  }
  throw Error(ErrorCode::truncated, "the reply was cut by the token limit; raise max_tokens", details);
}

// Returns a correction for the model, or "" if `answer` is valid. A typed `answer` is normalised to its schema.
std::string check_answer(const Run& run, std::string& answer, const ToolSpecs& tools) {
  const ToolSpec* output = run.settings.output.get();
  if (trim(answer).empty()) return "Your reply was empty. Answer, or call a tool.";
  if (output == nullptr) {
    // In ReAct, the model has explicitly labelled the text as its final answer.
    if (run.definition->strategy.adapt_model == with_react || !contains_leaked_call(answer, tools)) return "";
    return "Your reply contained a tool call written as text, so no tool ran. Call the tool in the way that you were "
           "given, or answer. To quote such markup in an answer, introduce it as an example in a code block.";
  }
  auto parsed = parse_json_text(strip_fence(answer));
  if (!parsed.oversized_literal.empty()) {
    return "Give your answer again, corrected. " + describe_oversized_number(parsed.oversized_literal);
  }
  auto& value = parsed.value;
  if (!value) return "Your answer must be one JSON object of the given schema, and nothing else.";
  const auto violations = output->schema.conform(*value);
  if (!violations.empty())
    return "Your answer does not fit the schema. Give it again, corrected:\n" + to_string(violations);
  answer = json_text(*value);
  return "";
}

void record_correction(Run& run, const Reply& reply) {
  run.recorder.record(record::ReplyChecked{false});
  const int corrections = run.get_state().corrections;
  if (corrections > run.get_config().limits.max_corrections) {
    throw Error(ErrorCode::invalid_output,
                "the model gave " + std::to_string(corrections) + " unusable replies in a row: " + reply.correction,
                {.request_id = reply.request_id});
  }
  if (!trim(reply.text()).empty())
    run.recorder.record(record::MessageAppended{Message(Role::assistant, reply.parts, reply.origin)});
  run.recorder.record(record::MessageAppended{make_correction(reply.correction)});
}

void accept_reply(Run& run, const StepPlan& plan, const Request& request, Reply&& reply, TurnObserver& observer) {
  throw_if_unfinished(run, reply);
  bool has_calls = false;
  for (auto& part : reply.parts) {
    if (auto* call = std::get_if<ToolCall>(&part)) {
      // A session does not keep child runs' ids, so it could not tell that a model has used one before.
      if (run.link) call->id.clear();
      run.root.call_ids.make_unique(call->id);
      has_calls = true;
    }
  }
  std::string answer;
  if (has_calls) {
    observer.emit_thought_before_calls(reply);
  } else {
    answer = to_valid_utf8(reply.text());
    if (reply.correction.empty()) reply.correction = check_answer(run, answer, request.tools);
    if (!reply.correction.empty()) {
      observer.on_restart();
      record_correction(run, reply);
      return;
    }
  }
  run.recorder.record(record::ReplyChecked{true});
  auto offered_tools = get_offered_tools(plan, reply);
  run.recorder.record(record::MessageAppended{Message(Role::assistant, std::move(reply.parts), std::move(reply.origin)),
                                              std::move(offered_tools)});
  if (!has_calls) run.recorder.record(record::Answered{std::move(answer)});
}

// Changes the view so that the request may succeed, or else rethrows `failure`. This keeps its variables out of
// the frame of `take_model_turn`, which every waiting run holds.
asio::awaitable<void> prepare_retry(Run& run, const StepPlan& plan, RequestRecovery& recovery,
                                    std::exception_ptr failure) {
  const Error error = to_error(failure);
  if (auto compacted = recovery.plan_retry(run, error)) {
    auto compacting = apply_compaction(run, std::move(*compacted));
    co_await std::move(compacting);
    co_return;
  }
  if (!is_input_rejection(error)) std::rethrow_exception(failure);
  auto withholding = try_withhold_rejected_history(run, make_request(run, plan), error);
  const bool has_withheld = co_await std::move(withholding);
  if (!has_withheld) std::rethrow_exception(failure);
}

}  // namespace

asio::awaitable<void> take_model_turn(Run& run, const StepPlan& plan) {
  if (run.events.is_backpressured()) co_await run.events.wait_until_writable();
  if (may_exceed_policy(run.get_state(), run.get_config().context)) co_await apply_context_policy(run);
  if (run.recorder.is_durable()) co_await commit_records(run);
  run.recorder.record(record::StepStarted{run.get_state().steps + 1});
  TurnObserver observer(run);
  RequestRecovery recovery;
  for (;;) {
    std::exception_ptr failure;
    try {
      const Request request = make_request(run, plan);
      ModelCall call(run, *plan.llm, request, observer);
      bool has_reply = false;
      try {
        Reply reply = co_await call.start();
        call.finish(reply);
        has_reply = true;
        co_return accept_reply(run, plan, request, std::move(reply), observer);
      } catch (...) {
        if (!has_reply) call.record_failure();
        throw;
      }
    } catch (...) {
      failure = std::current_exception();
    }
    co_await prepare_retry(run, plan, recovery, failure);
    observer.on_restart();
  }
}

}  // namespace libagent::detail
