#pragma once

#include <libagent/core/dependencies.hpp>
#include <libagent/core/llm.hpp>
#include <libagent/core/memory.hpp>
#include <libagent/core/registry.hpp>

#include <functional>
#include <optional>
#include <span>

namespace libagent {

class Span;
namespace detail {
class ChildRunHost;
struct ContextInternals;
class OpenInvocation;
struct RunScope;
}  // namespace detail

/// The ids and resources that all the calls of one run share.
struct RunEnvironment {
  std::string run_id{};
  std::string session_id{};
  std::string tenant{};
  LLM llm{};
  Memory memory{};
  Dependencies dependencies{};
};

/// What a running tool or entrypoint can reach. Each call has its own, which ends with the call; use it only from the
/// call's own executor.
class AgentContext {
 public:
  AgentContext(const AgentContext&) = delete;
  AgentContext& operator=(const AgentContext&) = delete;
  virtual ~AgentContext() = default;

  const std::string& run_id() const { return get_environment().run_id; }
  const std::string& session_id() const { return get_environment().session_id; }
  const std::string& tenant() const { return get_environment().tenant; }
  const std::string& call_id() const { return call_id_; }
  /// The same whenever this call is repeated, in any process, and different for every other call. Pass it to a service
  /// that can drop a duplicate request.
  std::string idempotency_key() const;
  /// The model turn that made the call, from 1.
  virtual int step() const = 0;
  /// The conversation so far, up to the message that made the call. Valid until the next `co_await`.
  virtual std::span<const Message> history() const = 0;

  /// What the host provided for this run. Throws `Error` with `invalid_config` if it provided no `T`.
  template <class T>
  T& dependency() const {
    return get_environment().dependencies.get<T>();
  }
  const Dependencies& dependencies() const { return get_environment().dependencies; }

  /// This run's own `T`, created on first use. It holds a shared tool's per-run state.
  template <class T>
  T& state() {
    Dependencies& values = get_tool_state();
    if (values.find<T>() == nullptr) values.provide(std::make_shared<T>());
    return values.get<T>();
  }

  /// The agent's store; one in memory if it was given none. The reference is valid until the run ends. `put` and
  /// `erase` throw `Error` with `conflict` once the run has lost its lease, as after `cancel_run` or `remove_tenant`.
  BaseMemory& memory() const { return *get_environment().memory; }
  /// Where this run's documents belong: its session, or else itself. The documents of a run that is not stored end with
  /// it.
  LogKey document_scope() const {
    return session_id().empty() ? run_scope() : LogKey{tenant(), LogKind::session, session_id()};
  }
  virtual LogKey run_scope() const;

  /// Whether this call was approved, with exactly these arguments. False inside another tool that the call invokes.
  bool approves(const boost::json::object& arguments) const;

  /// Leaves the tool by throwing, and pauses the run until this call's result is submitted. After `timeout`, the call
  /// fails with a `ToolTimeout`. Throws `ToolError` instead unless a model made the call in a run that can pause.
  [[noreturn]] void defer_result(std::optional<Duration> timeout = std::nullopt) const;

  /// Emits a `Progress` event. Reports are dropped while a stream's reader is far behind.
  virtual void progress(std::string text, std::optional<double> fraction) = 0;
  void progress(std::string text) { progress(std::move(text), std::nullopt); }

  /// Calls another of the run's tools. The call is validated, reported, counted and cancelled like any other, and
  /// what the tool throws is thrown. Give one JSON object, values in order, or `arg("name") = value`.
  template <class Result = ToolOutput, class... Values>
  boost::asio::awaitable<Result> call_tool(std::string name, const Values&... values) {
    boost::json::value arguments;
    if constexpr (sizeof...(Values) == 1 &&
                  (detail::is_one_of<Values, boost::json::object, boost::json::value> && ...)) {
      arguments = boost::json::value(values...);
    }
    if (const Tool* tool = tools().find(name); tool != nullptr && !arguments.is_object()) {
      arguments = tool->name_arguments(detail::call_arguments(values...));
    }
    return detail::output_as<Result>(call_nested(std::move(name), std::move(arguments)));
  }
  boost::asio::awaitable<ToolOutput> call_tool(std::string name, boost::json::object arguments) {
    return call_nested(std::move(name), std::move(arguments));
  }
  virtual const ToolRegistry& tools() const = 0;

  /// The agent's model, for a call of the tool's own. Its usage is added to the run's.
  virtual LLM llm() = 0;

  /// This call's span, if the run has a `Tracer`.
  virtual const Span* span() const { return nullptr; }

  /// Adds a user or system message after this turn's results, for the model's next step.
  virtual void add_message(Message message) = 0;
  /// Offers a tool from the next step on. Throws `Error` with `invalid_config` if another tool has its name.
  virtual void add_tool(Tool tool) = 0;

 protected:
  /// `nested_key` is the idempotency key of a nested call, and empty for any other.
  AgentContext(detail::RunScope& scope, std::string call_id, std::string nested_key = "")
      : scope_(scope), call_id_(std::move(call_id)), nested_key_(std::move(nested_key)) {}

 private:
  friend struct detail::ContextInternals;

  /// The default implementation is for calls outside an agent's run.
  virtual boost::asio::awaitable<ToolOutput> call_nested(std::string name, boost::json::value arguments);
  /// Null outside an agent's run.
  virtual detail::ChildRunHost* get_child_run_host() { return nullptr; }
  virtual bool approves_all() const { return false; }
  /// Returns a function, or null, that removes the messages and tools that are added through this context from now on.
  virtual std::function<void()> make_rollback() { return nullptr; }
  const RunEnvironment& get_environment() const;
  Dependencies& get_tool_state();

  detail::RunScope& scope_;
  std::string call_id_;
  std::string nested_key_;
  std::size_t nested_call_count_ = 0;
  detail::OpenInvocation* open_invocations_ = nullptr;
};

}  // namespace libagent
