#include "agent/loop/call_context.hpp"

#include "agent/control/run_monitor.hpp"
#include "agent/loop/budget.hpp"
#include "agent/loop/model_call.hpp"
#include "agent/state/results.hpp"

#include <libagent/core/secret.hpp>
#include <libagent/core/text.hpp>

namespace libagent::detail {

void CallContext::progress(std::string text, std::optional<double> fraction) {
  if (run_.root.monitor) run_.root.monitor->record_activity();
  if (!run_.events.has_subscriber() || run_.events.is_backpressured()) return;
  run_.events.emit(Progress{call_id(), to_valid_utf8(redact(std::move(text))), fraction});
}

LLM CallContext::llm() { return with_usage_accounting(run_, run_.get_config().llm, call_id()); }

LogKey CallContext::run_scope() const {
  Run& root = run_.root;
  root.scope.has_documents = true;
  for (const Run* run = &run_; run != &root; run = run->parent) {
    const Memory& store = run->get_config().memory;
    if (store && store != root.definition->memory && std::ranges::count(root.child_stores, store) == 0)
      root.child_stores.push_back(store);
  }
  return AgentContext::run_scope();
}

bool CallContext::is_tool_removed(const Tool& tool) const {
  if (!run_.tools.is_removed(tool.name())) return false;
  // `RunSettings::add_tool` can replace a removed tool with another of the same name.
  const Tool* replacement = run_.tools.get_current()->registry.find(tool.name());
  return replacement == nullptr || &replacement->base() != &tool.base();
}

ParentLink CallContext::make_parent_link(std::string agent_name) const {
  EventSource source{std::move(agent_name), call_id(), run_.link ? run_.link->source : nullptr};
  return {run_, std::make_shared<const EventSource>(std::move(source)), call_.depth, call_.open_call_index};
}

void CallContext::add_message(Message message) {
  const bool has_tool_parts =
      !parts_of<ToolCall>(message.parts()).empty() || !parts_of<ToolResult>(message.parts()).empty();
  if (has_tool_parts || (message.role() != Role::user && message.role() != Role::system)) {
    throw Error(ErrorCode::invalid_config, "a tool may add only a user or a system message");
  }
  outcome_.added_messages.push_back(std::move(message));
}

void CallContext::add_tool(Tool tool) {
  run_.tools.reserve_name(tool);
  outcome_.added_tools.push_back(std::move(tool));
}

std::function<void()> CallContext::make_rollback() {
  return [this, message_count = outcome_.added_messages.size(), tool_count = outcome_.added_tools.size()] {
    while (outcome_.added_messages.size() > message_count) outcome_.added_messages.pop_back();
    for (auto& tools = outcome_.added_tools; tools.size() > tool_count; tools.pop_back())
      run_.tools.release_name(tools.back());
  };
}

asio::awaitable<CallOutcome> CallContext::execute_nested_call(std::size_t number, std::string name, const Tool* tool,
                                                              json::value arguments) {
  ToolCallRequest call{Action{"", std::move(name), std::move(arguments), call_id()}, tool};
  std::string& id = call.action.call_id;
  if (!call_id().empty()) id = call_id() + "-" + std::to_string(number);
  call.depth = call_.depth + 1;
  call.nested_key = ContextInternals::make_nested_key(*this, number);
  if (tool != nullptr && tool->base().resumes()) call.open_call_index = call_.open_call_index;
  // A call that resumes keeps its id, by which a later attempt finds its state.
  if (!call.open_call_index) run_.root.call_ids.make_unique(id);
  if (run_.events.is_backpressured()) co_await run_.events.wait_until_writable();
  if (!call.open_call_index || run_.get_state().find_child(*call.open_call_index, id) == nullptr)
    count_tool_call(run_, call.depth);
  CallOutcome outcome;
  CallContext context(run_, plan_, call, outcome);
  try {
    if (on_nested_call_started(call.action)) co_await commit_records(run_);
    co_await execute_tool_call(context, call, outcome);
  } catch (...) {
    outcome.result = {id, call.action.tool, {Text{"The call was cancelled, so its outcome is unknown."}}, true};
    on_nested_call_ended(call.action, outcome);
    for (const Tool& added : outcome.added_tools) run_.tools.release_name(added);
    // Only the caller was cancelled, as by its timeout. The run continues, so this call's action needs an observation.
    if (!run_.cancellation.is_stopping())
      run_.events.emit(Observation{id, call.action.tool, "The call was cancelled.", std::current_exception()});
    throw;
  }
  if (outcome.suspension) co_return outcome;
  std::ranges::move(outcome.added_messages, std::back_inserter(outcome_.added_messages));
  std::ranges::move(outcome.added_tools, std::back_inserter(outcome_.added_tools));
  if (run_.events.has_subscriber())
    run_.events.emit(make_observation(outcome.result, get_original_error(outcome.error)));
  if (run_.root.monitor) run_.root.monitor->record_activity();
  if (on_nested_call_ended(call.action, outcome)) co_await commit_records(run_);
  co_return outcome;
}

asio::awaitable<ToolOutput> CallContext::call_nested(std::string name, json::value arguments) {
  const auto tool_set = plan_.tools;  // An entrypoint's plan may get other tools during the call.
  const Tool* tool = tool_set->registry.find(name);
  const std::size_t number = ++ContextInternals::get_nested_call_count(*this);
  CallOutcome outcome = co_await execute_nested_call(number, std::move(name), tool, std::move(arguments));
  if (outcome.suspension) throw CallSuspended(std::move(outcome.suspension->pending_calls));
  if (outcome.error) std::rethrow_exception(outcome.error);
  co_return std::move(outcome.output);
}

}  // namespace libagent::detail
