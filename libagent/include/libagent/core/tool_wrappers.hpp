#pragma once

#include <libagent/core/retry.hpp>
#include <libagent/core/tool.hpp>

#include <exception>
#include <functional>

namespace libagent {

/// The base of a tool that adds behaviour to another, under the same name and schema.
class ToolWrapper : public BaseTool {
 public:
  explicit ToolWrapper(Tool inner) : inner_(std::move(inner)) {}

  const Tool& inner() const { return inner_; }
  std::string name() const override { return inner_.name(); }
  std::string description() const override { return inner_.description(); }
  boost::json::object args_schema() const override { return inner_.args_schema(); }
  SchemaLimits schema_limits() const override { return inner_.base().schema_limits(); }
  bool idempotent() const override { return inner_.base().idempotent(); }
  bool resumes() const override { return inner_.base().resumes(); }
  bool changes_arguments() const override { return inner_.base().changes_arguments(); }
  bool needs_approval(const boost::json::object& arguments) const override {
    return inner_.base().needs_approval(arguments);
  }

  /// Boots the inner tool unless this run has, so that a wrapper also covers the boot, and runs it. The arguments are
  /// not validated again: pass changed ones through `inner().check_arguments` first.
  boost::asio::awaitable<ToolOutput> run(boost::json::object arguments, AgentContext& context) override;

 private:
  Tool inner_;
};

/// A call outlasted its `with_timeout`.
class ToolTimeout : public ToolError {
 public:
  using ToolError::ToolError;
};

// Each function below throws `Error` with `invalid_config` for a limit that allows nothing. The wrappers take effect in
// one order, however they are applied. From the outside, that is: hooks, approval, output limit, concurrency limit,
// retry.

/// Cancels a call that exceeds `limit`, and throws `ToolTimeout` once it has stopped. A blocking tool is abandoned.
/// `limit` covers the retries and concurrency waits that `tool` already has, and never its hooks.
Tool with_timeout(const Tool& tool, Duration limit);

/// Declares that repeating a call is harmless.
Tool idempotent(const Tool& tool);

/// Repeats a failed call with backoff, if `worth_retrying` is empty or says so. It never repeats a cancelled call,
/// `InvalidArguments`, `Veto`, or an `Error` that is not retryable. Rejects a tool that is not declared idempotent.
Tool with_retry(const Tool& tool, RetryPolicy policy = {},
                std::function<bool(const std::exception_ptr&)> worth_retrying = nullptr);

/// Lets `calls` calls of the returned tool run concurrently, over all runs and threads. The others wait in order.
/// A blocking call that was abandoned no longer counts: bound those with `BlockingExecutor`'s `max_in_flight`.
Tool with_concurrency_limit(const Tool& tool, std::size_t calls);

/// Pauses the run until a person has decided on the call: always, or when `needed` says so for its valid arguments.
/// Rejects a custom wrapper that `changes_arguments`, because the tool would run with arguments that nobody approved.
Tool with_approval(const Tool& tool, std::function<bool(const boost::json::object&)> needed = nullptr);

/// Truncates an output whose text is longer than `bytes` at a character, and appends a marker.
Tool with_output_limit(const Tool& tool, std::size_t bytes);

}  // namespace libagent
