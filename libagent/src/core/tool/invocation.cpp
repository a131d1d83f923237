#include "support/tool/invocation.hpp"

#include "core/tool/tool_hooks.hpp"
#include "support/json/json_number.hpp"
#include "support/json/json_parser.hpp"
#include "support/json/json_syntax.hpp"
#include "support/tool/deferral.hpp"

namespace libagent::detail {
namespace {

// Concurrent first calls wait for one `boot`. If that throws, the next call repeats it.
asio::awaitable<ToolOutput> run_after_boot(RunScope::BootState& state, json::object arguments, AgentContext& context) {
  if (is_completing_deferred_call(context) && find_wrapped_tool(state.tool) == nullptr)
    co_return OpenInvocation::find_guarded_call(context)->get_submitted_result();
  if (const auto lock = state.lock) {
    const auto permit = co_await lock->acquire();
    if (state.lock) co_await state.tool.base().boot(context);
    state.lock.reset();
  }
  co_return co_await state.tool.base().run(std::move(arguments), context);
}

RunScope::BootState& get_boot_state(const Tool& tool, AgentContext& context) {
  auto& states = ContextInternals::get_scope(context).boot_states;
  if (const auto found = states.find(&tool.base()); found != states.end()) return found->second;
  return states.emplace(&tool.base(), RunScope::BootState{tool, std::make_shared<AsyncSemaphore>(1)}).first->second;
}

void check_approval(const Tool& tool, const json::object& arguments, const AgentContext& context) {
  if (context.approves(arguments) || !tool.base().needs_approval(arguments)) return;
  throw ToolError(tool.name() + " was not run: this call needs approval, and cannot get it here" +
                  (ContextInternals::is_nested(context) ? " (a nested call cannot get approval)" : ""));
}

}  // namespace

json::object validate_arguments(const Tool& tool, json::value arguments, std::optional<std::size_t> max_depth) {
  if (!max_depth) return tool.check_arguments(std::move(arguments));
  if (!arguments.is_string()) {
    // The depth is checked after validation, which parses JSON out of strings.
    arguments = tool.check_arguments(std::move(arguments));
    if (!nests_deeper_than(arguments, *max_depth)) return std::move(arguments.get_object());
  } else if (const auto parsed = parse_json_text(arguments.get_string(), {.max_depth = *max_depth});
             !parsed.oversized_literal.empty()) {
    throw InvalidArguments("Invalid arguments for " + tool.name() + ": " +
                           describe_oversized_number(parsed.oversized_literal));
  } else if (parsed.error != json::error::too_deep) {
    throw InvalidArguments("The arguments for " + tool.name() + " were not a valid, complete JSON object.");
  }
  throw InvalidArguments("The arguments for " + tool.name() + " are nested too deeply (max_argument_depth is " +
                         std::to_string(*max_depth) + ").");
}

asio::awaitable<ToolOutput> invoke_tool(Tool tool, json::value arguments, AgentContext& context,
                                        InvokeOptions options) {
  std::optional<OpenInvocation> invocation;
  if (!options.is_delegation) invocation.emplace(context, tool, options.guarded);
  if (!options.is_validated) arguments = validate_arguments(tool, std::move(arguments), options.max_argument_depth);
  ToolUse use{tool.name(), std::move(arguments.get_object()), context};
  if (options.hooks != nullptr && options.guarded == nullptr)
    co_await apply_before_hooks(*options.hooks, tool, use.arguments, context);
  check_approval(tool, use.arguments, context);
  auto& boot_state = get_boot_state(tool, context);
  if (options.hooks != nullptr && !options.hooks->after_tool.empty())
    co_return co_await apply_after_hooks(run_after_boot(boot_state, use.arguments, context), use, options);
  if (boot_state.lock || is_completing_deferred_call(context))
    co_return co_await run_after_boot(boot_state, std::move(use.arguments), context);
  co_return co_await tool.base().run(std::move(use.arguments), context);
}

const Tool* find_wrapped_tool(const Tool& tool) {
  const auto* wrapper = dynamic_cast<const ToolWrapper*>(&tool.base());
  return wrapper != nullptr ? &wrapper->inner() : nullptr;
}

OpenInvocation::OpenInvocation(AgentContext& context, const Tool& tool, const GuardedCall* guarded)
    : context_(context), tool_(tool), guarded_(guarded), next_(ContextInternals::get_open_invocations(context)) {
  constexpr int max_open_count = 1024;
  int open_count = 0;
  for (const OpenInvocation* open = next_; open != nullptr; open = open->next_) ++open_count;
  if (open_count >= max_open_count) {
    throw Error(ErrorCode::limit_exceeded,
                "more than " + std::to_string(max_open_count) + " calls of Tool::invoke are open on one context");
  }
  *ContextInternals::get_open_invocation_link(context) = this;
}

OpenInvocation::~OpenInvocation() {
  // Concurrent invocations end in any order.
  OpenInvocation** link = ContextInternals::get_open_invocation_link(context_);
  while (*link != this) link = &(*link)->next_;
  *link = next_;
}

bool OpenInvocation::is_wrapped(const AgentContext& context, const Tool& tool) {
  for (const auto* open = ContextInternals::get_open_invocations(context); open != nullptr; open = open->next_) {
    for (const Tool* inner = find_wrapped_tool(open->tool_); inner != nullptr; inner = find_wrapped_tool(*inner)) {
      if (&inner->base() == &tool.base()) return true;
    }
  }
  return false;
}

const GuardedCall* OpenInvocation::find_guarded_call(const AgentContext& context) {
  const OpenInvocation* latest = ContextInternals::get_open_invocations(context);
  return latest != nullptr ? latest->guarded_ : nullptr;
}

}  // namespace libagent::detail
