#include "agent/run/definition.hpp"
#include "support/tool/invocation.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/experimental/parallel_group.hpp>
#include <boost/asio/use_awaitable.hpp>

namespace libagent::detail {

asio::awaitable<std::shared_ptr<const ToolSet>> ToolSourceCache::get_tools(const RunnerDefinition& definition) {
  // The sources are asked concurrently, since each may have to start a process.
  const auto& sources = definition.config.tool_sources;
  const auto strand = co_await asio::this_coro::executor;
  std::vector<decltype(asio::co_spawn(strand, sources[0]->current_tools(), asio::deferred))> operations;
  operations.reserve(sources.size());
  for (const auto& source : sources)
    operations.push_back(asio::co_spawn(strand, source->current_tools(), asio::deferred));
  auto group = asio::experimental::make_parallel_group(std::move(operations));
  auto [order, errors, registries] =
      co_await group.async_wait(asio::experimental::wait_for_one_error(), asio::use_awaitable);
  for (const std::size_t index : order) {
    if (errors[index]) std::rethrow_exception(errors[index]);
  }

  const std::scoped_lock lock(mutex_);
  if (registries == registries_) co_return joined_;
  ToolRegistry tools = definition.tools->registry;
  for (const auto& registry : registries) {
    if (!registry) throw Error(ErrorCode::invalid_config, "a tool source returned null");
    for (const Tool& tool : *registry) {
      if (tools.find(tool.name()) != nullptr) {
        throw Error(ErrorCode::invalid_config, "two tools are named '" + tool.name() + "'; give one's source a prefix");
      }
      tools.add(tool);
    }
  }
  joined_ = std::make_shared<const ToolSet>(std::move(tools));
  registries_ = std::move(registries);
  co_return joined_;
}

std::shared_ptr<const ToolSet> restrict_tools(const ToolSet& tools, const std::vector<std::string>& names) {
  ToolRegistry restricted;
  for (const std::string& name : names) {
    if (const Tool* tool = tools.registry.find(name); tool != nullptr && restricted.find(name) == nullptr)
      restricted.add(*tool);
  }
  return std::make_shared<const ToolSet>(std::move(restricted));
}

bool may_contain_tool(const ToolRegistry& tools, const std::string& name) {
  return std::ranges::any_of(tools, [&](const Tool& tool) {
    if (tool.name() == name) return true;
    const Tool* innermost = &tool;
    while (const Tool* inner = find_wrapped_tool(*innermost)) innermost = inner;
    const auto* container = dynamic_cast<const AgentContainer*>(&innermost->base());
    // A host's tool that resumes passes its context to an agent that is not visible from here.
    return container != nullptr ? container->may_contain_tool(name) : tool.base().resumes();
  });
}

void RunTools::select(std::shared_ptr<const ToolSet> all, const RunState& state, const RunSettings::Values& settings) {
  current_ = std::move(all);
  removed_names_ = parent_ != nullptr ? parent_->removed_names_ : state.start.removed_tools;
  removed_names_.insert(removed_names_.end(), settings.removed_tools.begin(), settings.removed_tools.end());
  if (removed_names_.empty() && !state.start.only_tools && !settings.only_tools && settings.extra_tools.empty()) return;

  const ToolRegistry& registry = current_->registry;
  const auto check_is_known = [&](const std::vector<std::string>& names) {
    for (const std::string& name : names) {
      // The name of an extra tool does not count, since `remove_tool` does not apply to those.
      if (may_contain_tool(registry, name)) continue;
      if (std::ranges::count(settings.extra_tools, name, &Tool::name) == 0 &&
          may_contain_tool(settings.extra_tools, name))
        continue;
      throw Error(ErrorCode::invalid_config, registry.describe_unknown(name));
    }
  };
  // An unknown tool name is a configuration error on a new run. On resume (`steps > 0`) a stored one is ignored,
  // because the tool may have been removed.
  check_is_known(settings.removed_tools);
  if (state.steps == 0) check_is_known(state.start.removed_tools);
  auto stored_names = state.start.only_tools;
  if (stored_names && state.steps > 0)
    std::erase_if(*stored_names, [&](const std::string& name) { return registry.find(name) == nullptr; });
  const ToolRegistry stored = stored_names ? registry.subset(*stored_names) : registry;
  const ToolRegistry allowed = settings.only_tools ? registry.subset(*settings.only_tools) : registry;
  ToolRegistry tools;
  for (const auto& tool : stored) {
    if (allowed.find(tool.name()) != nullptr && !is_removed(tool.name())) tools.add(tool);
  }
  for (const auto& tool : settings.extra_tools) tools.add(tool);
  current_ = std::make_shared<const ToolSet>(std::move(tools));
}

bool RunTools::is_removed(const std::string& name) const { return std::ranges::count(removed_names_, name) > 0; }

void RunTools::reserve_name(const Tool& tool) {
  const Tool* existing = current_->registry.find(tool.name());
  if (existing == nullptr) existing = &reserved_.emplace(tool.name(), tool).first->second;
  if (&existing->base() == &tool.base()) return;
  throw Error(ErrorCode::invalid_config, "the run has another tool named '" + tool.name() + "'");
}

void RunTools::add(const std::vector<Tool>& tools) {
  if (tools.empty()) return;
  ToolRegistry registry = current_->registry;
  for (const Tool& tool : tools) {
    if (registry.find(tool.name()) == nullptr && !is_removed(tool.name())) registry.add(tool);
  }
  if (registry.size() > current_->registry.size()) current_ = std::make_shared<const ToolSet>(std::move(registry));
}

}  // namespace libagent::detail
