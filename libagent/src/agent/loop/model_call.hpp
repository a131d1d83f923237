#pragma once

#include "agent/run/run.hpp"
#include "support/llm/usage_meter.hpp"

namespace libagent::detail {

/// Charges a run for the attempts that return no reply.
class AccountingObserver : public UsageMeter {
 public:
  AccountingObserver(ReplyObserver& next, const Request& request, std::weak_ptr<Run> run, const LLM& llm)
      : UsageMeter(next, request), run_(std::move(run)), llm_(llm) {}

  void on_text(std::string_view delta) override;
  void on_reasoning(std::string_view delta) override;
  void on_thought(std::string_view thought) override;
  void on_discarded(const Usage& usage) override;
  bool is_applied_by_caller(const void* identity) const override;

 private:
  std::weak_ptr<Run> run_;
  const LLM& llm_;
};

/// `llm.complete` for a step of `run`: hooked, traced, and with each attempt charged to the run. It is not a coroutine,
/// because that frame would hold two more `Reply` objects for as long as the model streams.
class ModelCall final : private AccountingObserver {
 public:
  /// Counts the request against the run's limits. All the arguments must outlive this object.
  ModelCall(Run& run, const LLM& llm, const Request& request, ReplyObserver& observer);

  asio::awaitable<Reply> start();
  /// Charges the run for the result of `start`. Throws if the run is over its budget or is stopping.
  void finish(const Reply& reply);
  /// Call it if `start` or `finish` has thrown. The text of the last attempt becomes the run's partial output.
  void record_failure();

 private:
  void on_text(std::string_view delta) override;
  void on_restart() override;

  Run& run_;
  const LLM& llm_;
  const Request& request_;
  LLM hooked_llm_;  // Empty without hooks, so that the shared reference count of `llm_` is not touched.
  std::string streamed_text_;
};

/// Wraps `llm` for a tool or a summary, and applies the hooks of `run`. While `run` exists, requests use its tenant,
/// are charged to it, and are traced under the tool call `call_id`, which is empty for the run's own requests.
LLM with_usage_accounting(Run& run, const LLM& llm, std::string call_id);

}  // namespace libagent::detail
