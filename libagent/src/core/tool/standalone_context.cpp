#include "support/posix/random.hpp"
#include "support/tool/invocation.hpp"

#include <libagent/core/standalone_context.hpp>
#include <libagent/store/in_memory.hpp>

namespace libagent {

StandaloneContext::StandaloneContext() : StandaloneContext(std::make_shared<RunScope>()) {}

StandaloneContext::StandaloneContext(std::shared_ptr<RunScope> owned_scope)
    : AgentContext(*owned_scope, make_random_id("call_")), scope(*owned_scope), owned_scope_(std::move(owned_scope)) {
  scope.run_id = make_random_id("run_");
  scope.memory = make_in_memory_store();
  owned_scope_->nonce = make_random_id("");
}

void StandaloneContext::progress(std::string text, std::optional<double> fraction) {
  reports.push_back({call_id(), std::move(text), fraction});
}

std::function<void()> StandaloneContext::make_rollback() {
  return [this, message_count = messages.size(), tools = available] {
    while (messages.size() > message_count) messages.pop_back();
    if (available.size() > tools.size()) available = tools;
  };
}

}  // namespace libagent
