#pragma once

#include "support/namespace.hpp"

#include <libagent/core/context.hpp>

namespace libagent::detail {

/// What `AgentContext::defer_result` throws through the tool's wrappers.
class ResultDeferred : public Error {
 public:
  ResultDeferred(std::optional<Duration> result_timeout, std::shared_ptr<const json::object> arguments)
      : Error(ErrorCode::paused, "the call's result is deferred"),
        timeout(result_timeout),
        external_arguments(std::move(arguments)) {}

  std::optional<Duration> timeout;
  std::shared_ptr<const json::object> external_arguments;  ///< What an external tool received; null for any other.
};

/// Throws `deferred` if the call of `context` can pause its run, and else `ToolError`.
[[noreturn]] void throw_deferred(const AgentContext& context, const ResultDeferred& deferred);

/// Whether the call of `context` passes a submitted result through the tool's wrappers, in place of running its
/// handler.
bool is_completing_deferred_call(const AgentContext& context);

}  // namespace libagent::detail
