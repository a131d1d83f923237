#include "agent/loop/model_call.hpp"

#include "agent/loop/budget.hpp"

namespace libagent::detail {
namespace {

class AccountingLLM final : public LLMWrapper {
 public:
  AccountingLLM(Run& run, const LLM& llm, std::string call_id)
      : LLMWrapper(with_hook_chain(llm, run.scope.hooks)), run_(run.weak_from_this()), call_id_(std::move(call_id)) {}

  asio::awaitable<Reply> complete(const Request& request, ReplyObserver& observer) override {
    const auto run = run_.lock();
    // A child run whose model is this one counts its own requests, for its ancestors too.
    if (!run || observer.is_applied_by_caller(run.get())) return inner().complete(request, observer);
    return complete_in_run(request, observer);
  }

 private:
  asio::awaitable<Reply> complete_in_run(Request request, ReplyObserver& observer) {
    AccountingObserver accounting(observer, request, run_, inner());
    Reply reply;
    try {
      reply = co_await send_request(request, accounting);
    } catch (...) {
      accounting.report_failed_attempt();
      throw;
    }
    if (const auto run = run_.lock()) charge_reply(*run, inner(), request, reply);
    co_return reply;
  }

  asio::awaitable<Reply> send_request(Request& request, ReplyObserver& observer) const {
    const auto run = run_.lock();
    if (!run) return inner().complete(request, observer);
    if (request.tenant.empty()) request.tenant = run->scope.tenant;
    count_request(*run);
    return run->tracing.trace_model_call(inner(), request, observer, call_id_);
  }

  std::weak_ptr<Run> run_;
  std::string call_id_;
};

}  // namespace

void AccountingObserver::on_text(std::string_view delta) {
  count_output(delta);
  UsageMeter::on_text(delta);
}

void AccountingObserver::on_reasoning(std::string_view delta) {
  count_output(delta);
  UsageMeter::on_reasoning(delta);
}

void AccountingObserver::on_thought(std::string_view thought) {
  count_output(thought);
  UsageMeter::on_thought(thought);
}

void AccountingObserver::on_discarded(const Usage& usage) {
  if (const auto run = run_.lock()) charge_discarded_reply(*run, llm_, usage);
  UsageMeter::on_discarded(usage);
}

// A charge also counts for the run's ancestors.
bool AccountingObserver::is_applied_by_caller(const void* identity) const {
  const auto run = run_.lock();
  for (const Run* owner = run.get(); owner != nullptr; owner = owner->parent) {
    if (owner == identity) return true;
  }
  return UsageMeter::is_applied_by_caller(identity);
}

ModelCall::ModelCall(Run& run, const LLM& llm, const Request& request, ReplyObserver& observer)
    : AccountingObserver(observer, request, run.weak_from_this(), llm), run_(run), llm_(llm), request_(request) {
  count_request(run);
  if (run.scope.hooks) hooked_llm_ = with_hook_chain(llm, run.scope.hooks);
}

asio::awaitable<Reply> ModelCall::start() {
  return run_.tracing.trace_model_call(hooked_llm_ ? hooked_llm_ : llm_, request_, *this, "");
}

void ModelCall::finish(const Reply& reply) {
  on_replied();
  charge_reply(run_, llm_, request_, reply);
  run_.cancellation.throw_if_stopping();
}

void ModelCall::record_failure() {
  report_failed_attempt();
  run_.recorder.record(record::ReplyInterrupted{std::move(streamed_text_)});
}

void ModelCall::on_text(std::string_view delta) {
  streamed_text_ += delta;
  AccountingObserver::on_text(delta);
}

void ModelCall::on_restart() {
  streamed_text_.clear();
  AccountingObserver::on_restart();
}

LLM with_usage_accounting(Run& run, const LLM& llm, std::string call_id) {
  return std::make_shared<AccountingLLM>(run, llm, std::move(call_id));
}

}  // namespace libagent::detail
