#pragma once

#include <libagent/core/arg.hpp>
#include <libagent/core/async.hpp>
#include <libagent/core/error.hpp>
#include <libagent/core/request.hpp>
#include <libagent/core/tool_output.hpp>

#include <concepts>
#include <memory>
#include <string>

namespace libagent {

class AgentContext;

/// A tool written as a class. One object serves every run, from several threads at once.
class BaseTool {
 public:
  BaseTool() = default;
  BaseTool(const BaseTool&) = delete;
  BaseTool& operator=(const BaseTool&) = delete;
  virtual ~BaseTool() = default;

  /// These three are read once, when the `Tool` is made.
  virtual std::string name() const = 0;
  virtual std::string description() const = 0;
  virtual boost::json::object args_schema() const = 0;
  /// Lower them for a schema that someone else wrote. Also read once.
  virtual SchemaLimits schema_limits() const { return {}; }

  /// `arguments` fit the schema, with defaults filled in. `context` belongs to this call and ends with it.
  /// Throw `ToolError` to tell the model of a failure. Never block the thread.
  virtual boost::asio::awaitable<ToolOutput> run(boost::json::object arguments, AgentContext& context) = 0;

  /// Called once in each run, before the tool's first call there; again, if it threw. Keep what belongs to the run
  /// in `context.state<T>()`, never in a member.
  virtual boost::asio::awaitable<void> boot(AgentContext& context);

  /// Whether repeating a call is harmless. Only such a tool is ever retried.
  virtual bool idempotent() const { return false; }
  /// Whether a call that was paused or interrupted goes on when it is made again, as one of `Runner::as_tool` does. Say
  /// so only for a tool that does nothing but pass its context to such a tool.
  virtual bool resumes() const { return false; }

  /// Whether a person must approve a call with these valid arguments before it runs. See `with_approval`.
  virtual bool needs_approval(const boost::json::object& /*arguments*/) const { return false; }
  /// Whether this is a wrapper that may pass on other arguments than it was given, as a `before_tool` hook does.
  virtual bool changes_arguments() const { return false; }
};

/// The arguments of a call did not fit the tool's schema, so the tool did not run.
class InvalidArguments : public ToolError {
 public:
  using ToolError::ToolError;
};

namespace detail {

struct WrapperLayer;

/// An argument of a call from C++: by position if it has no name.
using CallArguments = std::vector<ArgInfo>;

template <class... Values>
CallArguments call_arguments(const Values&... values) {
  CallArguments arguments;
  [[maybe_unused]] const auto add = [&]<class Value>(const Value& value) {
    if constexpr (is_arg<Value>) {
      arguments.push_back(value.info());
    } else if constexpr (std::is_same_v<Value, std::nullopt_t>) {
      arguments.emplace_back();
    } else {
      arguments.emplace_back().value = libagent::to_json(value);
    }
  };
  (add(values), ...);
  return arguments;
}

template <class Result>
boost::asio::awaitable<Result> output_as(boost::asio::awaitable<ToolOutput> call) {
  const ToolOutput output = co_await std::move(call);
  co_return output.as<Result>();
}

}  // namespace detail

/// A cheap shared handle to a tool and its compiled schema.
class Tool {
 public:
  /// Throws `Error` with `invalid_config` if the tool has no name, or a schema that cannot be used.
  template <std::derived_from<BaseTool> Derived>
  Tool(std::shared_ptr<Derived> tool) : data_(compile(std::move(tool))) {}

  const std::string& name() const { return data_->spec.name; }
  const std::string& description() const { return data_->spec.description; }
  const boost::json::object& args_schema() const { return data_->spec.schema.json().get_object(); }
  /// The parts of the schema that are not enforced, such as a pattern that RE2 cannot compile.
  const std::vector<std::string>& warnings() const { return data_->spec.schema.warnings(); }
  const ToolSpec& spec() const { return data_->spec; }
  BaseTool& base() const { return *data_->tool; }

  /// Calls the tool outside any run, as a test does. Give the arguments in order, or as `arg("name") = value`.
  /// What the tool throws is thrown.
  template <class Result = std::string, class... Values>
  boost::asio::awaitable<Result> call(const Values&... values) const {
    return detail::output_as<Result>(invoke(name_arguments(detail::call_arguments(values...))));
  }

  /// As `call`, with the arguments that a model would give.
  boost::asio::awaitable<ToolOutput> invoke(boost::json::value arguments) const;
  /// Validates, boots the tool if `context`'s run has not yet, and runs it under that run's hooks. `context` must
  /// outlive the call. The approval of `context`'s call covers only its tool and the tools that a `ToolWrapper` wraps.
  boost::asio::awaitable<ToolOutput> invoke(boost::json::value arguments, AgentContext& context) const;

  /// `invoke` for arguments that have been validated. Both throw `ToolError` if `context` lacks a needed approval.
  boost::asio::awaitable<ToolOutput> run(boost::json::object checked, AgentContext& context) const;

  /// The arguments as the tool receives them. Throws `InvalidArguments`, naming each wrong field.
  boost::json::object check_arguments(boost::json::value arguments) const;
  /// Names the arguments that were given by position. Throws `InvalidArguments` if there are too many.
  boost::json::object name_arguments(const detail::CallArguments& arguments) const;

 private:
  friend struct detail::WrapperLayer;

  struct Data {
    std::shared_ptr<BaseTool> tool;
    ToolSpec spec;
    std::shared_ptr<const detail::WrapperLayer> layer{};  // Set if one of the library's wrappers made the tool.
  };

  static std::shared_ptr<const Data> compile(std::shared_ptr<BaseTool> tool);

  std::shared_ptr<const Data> data_;
};

}  // namespace libagent
