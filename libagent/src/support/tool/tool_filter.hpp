#pragma once

#include "support/namespace.hpp"

#include <libagent/core/tool.hpp>

namespace libagent::detail {

/// A base of the contexts whose run can have removed tools. `Tool::invoke` consults it.
class ToolFilter {
 public:
  virtual ~ToolFilter() = default;
  /// Whether `RunSettings::remove_tool` forbids a call of `tool` through this context.
  virtual bool is_tool_removed(const Tool& tool) const = 0;
};

}  // namespace libagent::detail
