#pragma once

#include <libagent/core/tool.hpp>

#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace libagent {

/// Tools by name, in the order of their registration. A plain value: share it between threads only to read.
class ToolRegistry {
 public:
  ToolRegistry() = default;
  ToolRegistry(const std::vector<Tool>& tools);
  ToolRegistry(std::initializer_list<Tool> tools) : ToolRegistry(std::vector<Tool>(tools)) {}

  /// Throws `Error` with `invalid_config` if the name is taken.
  ToolRegistry& add(Tool tool);

  /// Null if there is none.
  const Tool* find(std::string_view name) const;
  /// These three throw `Error` with `invalid_config`, listing the known names, for a name that is not one.
  const Tool& at(std::string_view name) const;
  ToolRegistry subset(const std::vector<std::string>& names) const;
  ToolRegistry without(const std::vector<std::string>& names) const;

  /// A sentence saying that `name` is not here, and what is.
  std::string describe_unknown(std::string_view name) const;
  ToolSpecs specs() const;

  auto begin() const { return tools_.begin(); }
  auto end() const { return tools_.end(); }
  std::size_t size() const { return tools_.size(); }
  bool empty() const { return tools_.empty(); }
  operator std::vector<Tool>() const { return tools_; }

 private:
  std::vector<Tool> tools_;
  std::map<std::string_view, std::size_t> positions_;  // The tools' shared data owns the names.
};

}  // namespace libagent
