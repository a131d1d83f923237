#include "support/async/on_exit.hpp"
#include "support/tool/invocation.hpp"

namespace libagent {
namespace {

// The context of a nested call outside an agent's run. It has its own idempotency key, and not its caller's approval.
class NestedContext final : public AgentContext {
 public:
  NestedContext(AgentContext& caller, std::string key)
      : AgentContext(ContextInternals::get_scope(caller), caller.call_id(), std::move(key)), caller_(caller) {}

  int step() const override { return caller_.step(); }
  std::span<const Message> history() const override { return caller_.history(); }
  void progress(std::string text, std::optional<double> fraction) override {
    caller_.progress(std::move(text), fraction);
  }
  const ToolRegistry& tools() const override { return caller_.tools(); }
  LLM llm() override { return caller_.llm(); }
  void add_message(Message message) override { caller_.add_message(std::move(message)); }
  void add_tool(Tool tool) override { caller_.add_tool(std::move(tool)); }

 private:
  bool approves_all() const override { return ContextInternals::approves_all(caller_); }
  std::function<void()> make_rollback() override { return ContextInternals::make_rollback(caller_); }

  AgentContext& caller_;
};

}  // namespace

const RunEnvironment& AgentContext::get_environment() const { return scope_; }
Dependencies& AgentContext::get_tool_state() { return scope_.tool_state; }

std::string AgentContext::idempotency_key() const {
  return nested_key_.empty() ? scope_.nonce + "-" + call_id_ : nested_key_;
}

bool AgentContext::approves(const json::object& arguments) const {
  const GuardedCall* call = OpenInvocation::find_guarded_call(*this);
  return (call != nullptr && call->is_approved && call->arguments == arguments) || approves_all();
}

LogKey AgentContext::run_scope() const {
  scope_.has_documents = true;
  return {tenant(), LogKind::run, run_id()};
}

asio::awaitable<ToolOutput> AgentContext::call_nested(std::string name, json::value arguments) {
  constexpr int max_open_calls = 256;
  const Tool* tool = tools().find(name);
  if (tool == nullptr) throw ToolError(tools().describe_unknown(name));
  const OnExit decrement([this] { --scope_.open_nested_call_count; });
  if (++scope_.open_nested_call_count > max_open_calls) {
    throw Error(ErrorCode::limit_exceeded, "more than " + std::to_string(max_open_calls) + " nested calls are open");
  }
  NestedContext context(*this, ContextInternals::make_nested_key(*this, ++nested_call_count_));
  co_return co_await tool->invoke(std::move(arguments), context);
}

}  // namespace libagent
