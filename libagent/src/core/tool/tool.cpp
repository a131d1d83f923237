#include "support/tool/invocation.hpp"
#include "support/tool/tool_filter.hpp"

#include <libagent/core/standalone_context.hpp>
#include <libagent/core/text.hpp>
#include <libagent/core/tool.hpp>

namespace libagent {
namespace {

Schema compile_arguments_schema(const std::string& tool, json::object schema, const SchemaLimits& limits) {
  // Providers reject a schema that does not say so at its root.
  if (schema.emplace("type", "object").first->value() != "object") {
    throw Error(ErrorCode::invalid_config, "the schema of the tool '" + tool + "' must describe an object");
  }
  try {
    return Schema(std::move(schema), {.limits = limits});
  } catch (const Error& error) {
    throw Error(error.code(), "the tool '" + tool + "': " + error.what());
  }
}

asio::awaitable<ToolOutput> invoke_standalone(Tool tool, json::value arguments) {
  StandaloneContext context;
  co_return co_await tool.invoke(std::move(arguments), context);
}

// A coroutine, so that the call throws when it is awaited, as it does for any other failure.
asio::awaitable<ToolOutput> reject_removed_tool(Tool tool) {
  co_await asio::this_coro::executor;
  throw ToolError(tool.name() + " was not run: RunSettings::remove_tool removed it from this run");
}

asio::awaitable<ToolOutput> invoke_in_context(const Tool& tool, json::value arguments, AgentContext& context,
                                              bool is_validated) {
  // A wrapper that invokes the tool that it wraps continues its own call, which has already passed the run's guards.
  InvokeOptions options{.is_validated = is_validated, .is_delegation = OpenInvocation::is_wrapped(context, tool)};
  if (!options.is_delegation) {
    const auto* filter = dynamic_cast<const detail::ToolFilter*>(&context);
    if (filter != nullptr && filter->is_tool_removed(tool)) return reject_removed_tool(tool);
    options.hooks = ContextInternals::get_scope(context).hooks.get();
  }
  return invoke_tool(tool, std::move(arguments), context, options);
}

}  // namespace

asio::awaitable<void> BaseTool::boot(AgentContext& /*context*/) { co_return; }

std::shared_ptr<const Tool::Data> Tool::compile(std::shared_ptr<BaseTool> tool) {
  if (!tool) throw Error(ErrorCode::invalid_config, "a tool cannot be made from a null pointer");
  std::string name = to_valid_utf8(tool->name());
  if (name.empty()) throw Error(ErrorCode::invalid_config, "a tool needs a name");
  Schema schema = compile_arguments_schema(name, tool->args_schema(), tool->schema_limits());
  ToolSpec spec{std::move(name), to_valid_utf8(tool->description()), std::move(schema)};
  return std::make_shared<const Data>(Data{std::move(tool), std::move(spec)});
}

asio::awaitable<ToolOutput> Tool::invoke(json::value arguments) const {
  return invoke_standalone(*this, std::move(arguments));
}

asio::awaitable<ToolOutput> Tool::invoke(json::value arguments, AgentContext& context) const {
  return invoke_in_context(*this, std::move(arguments), context, false);
}

asio::awaitable<ToolOutput> Tool::run(json::object checked, AgentContext& context) const {
  return invoke_in_context(*this, std::move(checked), context, true);
}

json::object Tool::check_arguments(json::value arguments) const {
  const auto violations = data_->spec.schema.conform(arguments);
  if (!violations.empty()) throw InvalidArguments("Invalid arguments for " + name() + ":\n" + to_string(violations));
  if (!arguments.is_object()) throw InvalidArguments("The arguments for " + name() + " must be a JSON object.");
  return std::move(arguments.get_object());
}

json::object Tool::name_arguments(const detail::CallArguments& arguments) const {
  const auto* declared = args_schema().if_contains("properties");
  const std::size_t positions = declared != nullptr && declared->is_object() ? declared->get_object().size() : 0;
  json::object named;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    std::string_view key = arguments[i].name;
    if (key.empty()) {
      if (i >= positions) throw InvalidArguments(name() + " takes at most " + std::to_string(positions) + " arguments");
      key = declared->get_object().begin()[i].key();
    }
    if (arguments[i].value) named[key] = *arguments[i].value;
  }
  return named;
}

}  // namespace libagent
