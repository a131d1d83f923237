#pragma once

#include <boost/describe/class.hpp>
#include <boost/json/value.hpp>

#include <cstdint>
#include <optional>
#include <string>

namespace libagent {

/// A call that awaits a person's decision, or a result from outside the run.
struct PendingCall {
  std::string call_id;
  std::string tool;
  boost::json::object arguments;  ///< Exactly what the tool will get: validated, and as `before_tool` left them.
  boost::json::object schema{};   ///< Of the tool's arguments, which an edit must fit.
  std::string agent{};            ///< Set if an agent inside the run made the call.
  /// In milliseconds since the Unix epoch. From then on, the call counts as denied or as timed out.
  std::optional<std::int64_t> expires_at_ms{};
  bool awaits_result = false;  ///< The call needs `submit_tool_result`, and no decision.
};

BOOST_DESCRIBE_STRUCT(PendingCall, (), (call_id, tool, arguments, schema, agent, expires_at_ms, awaits_result))

struct Decision {
  std::string call_id;
  bool approved = false;
  std::optional<boost::json::object> arguments{};  ///< In place of those that were shown.
  std::string reason{};                            ///< For a denial; the model is told.

  static Decision approve(std::string call_id) { return {std::move(call_id), true}; }
  static Decision edit(std::string call_id, boost::json::object arguments) {
    return {std::move(call_id), true, std::move(arguments)};
  }
  static Decision deny(std::string call_id, std::string reason = "") {
    return {std::move(call_id), false, std::nullopt, std::move(reason)};
  }

  bool operator==(const Decision&) const = default;
};

BOOST_DESCRIBE_STRUCT(Decision, (), (call_id, approved, arguments, reason))

}  // namespace libagent
