#include <libagent/core/registry.hpp>
#include <libagent/core/text.hpp>

namespace libagent {

ToolRegistry::ToolRegistry(const std::vector<Tool>& tools) {
  for (const auto& tool : tools) add(tool);
}

ToolRegistry& ToolRegistry::add(Tool tool) {
  if (!positions_.emplace(tool.name(), tools_.size()).second) {
    throw Error(ErrorCode::invalid_config, "two tools are named '" + tool.name() + "'");
  }
  tools_.push_back(std::move(tool));
  return *this;
}

const Tool* ToolRegistry::find(std::string_view name) const {
  const auto found = positions_.find(name);
  return found != positions_.end() ? &tools_[found->second] : nullptr;
}

const Tool& ToolRegistry::at(std::string_view name) const {
  if (const Tool* tool = find(name)) return *tool;
  throw Error(ErrorCode::invalid_config, describe_unknown(name));
}

ToolRegistry ToolRegistry::subset(const std::vector<std::string>& names) const {
  ToolRegistry chosen;
  for (const auto& name : names) {
    if (chosen.find(name) == nullptr) chosen.add(at(name));
  }
  return chosen;
}

ToolRegistry ToolRegistry::without(const std::vector<std::string>& names) const {
  const ToolRegistry unwanted = subset(names);
  ToolRegistry rest;
  for (const auto& tool : tools_) {
    if (unwanted.find(tool.name()) == nullptr) rest.add(tool);
  }
  return rest;
}

std::string ToolRegistry::describe_unknown(std::string_view name) const {
  std::string known;
  for (const auto& tool : tools_) known += (known.empty() ? "" : ", ") + tool.name();
  return "There is no tool named '" + std::string(utf8_prefix(name, 128)) + "'. " +
         (known.empty() ? "There are no tools." : "The tools are: " + known + ".");
}

ToolSpecs ToolRegistry::specs() const {
  std::vector<ToolSpec> all;
  all.reserve(tools_.size());
  for (const auto& tool : tools_) all.push_back(tool.spec());
  return ToolSpecs(std::move(all));
}

}  // namespace libagent
