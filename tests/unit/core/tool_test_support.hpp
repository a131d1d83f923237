#pragma once

#include "support/cancelling.hpp"

namespace libagent::testing {

/// The text of the tool's output for these JSON arguments.
inline std::string output_of(const Tool& tool, std::string_view arguments = "{}") {
  return wait(tool.invoke(json_of(arguments))).text();
}

/// Why the tool refuses these JSON arguments.
inline std::string complaint_of(const Tool& tool, std::string_view arguments) {
  return failure_of<InvalidArguments>(tool.invoke(json_of(arguments))).what();
}

inline json::value property_of(const Tool& tool, std::string_view name) {
  return tool.args_schema().at("properties").at(name);
}

}  // namespace libagent::testing
