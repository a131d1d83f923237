#pragma once

#include "agent/loop/tool_call.hpp"
#include "support/tool/tool_filter.hpp"

namespace libagent::detail {

/// What a call inside a run provides to the library's tools that start child runs.
class ChildRunHost {
 public:
  virtual ~ChildRunHost() = default;
  virtual Run& get_run() const = 0;
  /// Links a run of the agent `agent_name` to this call.
  virtual ParentLink make_parent_link(std::string agent_name) const = 0;
  /// Makes and reports this call's `number`th nested call. `tool` need not be one of the run's, and is null for an
  /// unknown one. If both calls resume, `number` must be the same in every attempt.
  virtual asio::awaitable<CallOutcome> execute_nested_call(std::size_t number, std::string name, const Tool* tool,
                                                           json::value arguments) = 0;
};

/// The context of one call inside a run. It collects added messages and tools in the call's outcome.
class CallContext : public AgentContext, public ChildRunHost, public ToolFilter {
 public:
  CallContext(Run& run, const StepPlan& plan, const ToolCallRequest& call, CallOutcome& outcome)
      : AgentContext(run.scope, call.action.call_id, call.nested_key),
        run_(run),
        plan_(plan),
        call_(call),
        outcome_(outcome) {}

  int step() const override { return run_.get_state().steps; }
  std::span<const Message> history() const override { return run_.get_state().messages; }
  void progress(std::string text, std::optional<double> fraction) override;
  const ToolRegistry& tools() const override { return plan_.tools->registry; }
  LLM llm() override;
  const Span* span() const override { return run_.tracing.find_span(call_id()); }
  void add_message(Message message) override;
  void add_tool(Tool tool) override;
  LogKey run_scope() const override;
  bool is_tool_removed(const Tool& tool) const override;

  Run& get_run() const override { return run_; }
  ParentLink make_parent_link(std::string agent_name) const override;
  asio::awaitable<CallOutcome> execute_nested_call(std::size_t number, std::string name, const Tool* tool,
                                                   json::value arguments) override;

 private:
  /// These two return whether the run must commit before it continues.
  virtual bool on_nested_call_started(const Action& /*action*/) { return false; }
  virtual bool on_nested_call_ended(const Action& /*action*/, const CallOutcome& /*outcome*/) { return false; }
  asio::awaitable<ToolOutput> call_nested(std::string name, json::value arguments) override;
  ChildRunHost* get_child_run_host() override { return this; }
  std::function<void()> make_rollback() override;

  Run& run_;
  const StepPlan& plan_;
  const ToolCallRequest& call_;
  CallOutcome& outcome_;
};

}  // namespace libagent::detail
