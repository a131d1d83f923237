#include "support/tool/deferral.hpp"
#include "support/tool/invocation.hpp"

#include <libagent/core/external_tool.hpp>

namespace libagent {
namespace {

class ExternalTool final : public BaseTool {
 public:
  ExternalTool(std::string name, std::string description, json::object schema, std::optional<Duration> timeout)
      : name_(std::move(name)), description_(std::move(description)), schema_(std::move(schema)), timeout_(timeout) {}

  std::string name() const override { return name_; }
  std::string description() const override { return description_; }
  json::object args_schema() const override { return schema_; }
  // Nobody acts on the call before it is stored as pending.
  bool idempotent() const override { return true; }

  asio::awaitable<ToolOutput> run(json::object arguments, AgentContext& context) override {
    throw_deferred(context, {timeout_, std::make_shared<const json::object>(std::move(arguments))});
  }

 private:
  std::string name_;
  std::string description_;
  json::object schema_;
  std::optional<Duration> timeout_;
};

}  // namespace

void detail::throw_deferred(const AgentContext& context, const ResultDeferred& deferred) {
  const GuardedCall* call = OpenInvocation::find_guarded_call(context);
  if (call != nullptr && call->can_defer) throw ResultDeferred(deferred);
  throw ToolError(
      "this call cannot wait for a submitted result: only a model's own call, in a run that can pause, can");
}

bool detail::is_completing_deferred_call(const AgentContext& context) {
  const GuardedCall* call = OpenInvocation::find_guarded_call(context);
  return call != nullptr && call->get_submitted_result;
}

void AgentContext::defer_result(std::optional<Duration> timeout) const { throw_deferred(*this, {timeout, nullptr}); }

Tool make_external_tool(std::string name, std::string description, json::object schema,
                        std::optional<Duration> timeout) {
  if (timeout && *timeout <= Duration::zero())
    throw Error(ErrorCode::invalid_config, "the tool '" + name + "': a timeout must be positive");
  return std::make_shared<ExternalTool>(std::move(name), std::move(description), std::move(schema), timeout);
}

}  // namespace libagent
