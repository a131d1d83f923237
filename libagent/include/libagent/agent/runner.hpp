#pragma once

#include <libagent/agent/config.hpp>
#include <libagent/agent/event_stream.hpp>
#include <libagent/agent/run_options.hpp>
#include <libagent/core/completion.hpp>
#include <libagent/core/json.hpp>
#include <libagent/core/memory.hpp>
#include <libagent/core/registry.hpp>
#include <libagent/core/schema_of.hpp>

#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/async_result.hpp>

#include <concepts>
#include <memory>
#include <string>

namespace libagent {

class Runner;

namespace detail {

struct Run;
struct RunnerDefinition;
using RunCallback = boost::asio::any_completion_handler<void(std::exception_ptr, RunResult)>;

const std::shared_ptr<const RunnerDefinition>& get_definition(const Runner& runner);
std::shared_ptr<Run> make_run(const Runner& runner, const boost::asio::any_io_executor& executor, RunSettings settings);
/// Executes the run on its strand, destroys it, and then calls `on_complete` with a `RunError` or the result.
void start_run(std::shared_ptr<Run> run, std::string query, boost::asio::cancellation_slot slot,
               RunCallback on_complete);

}  // namespace detail

/// What agents, teams and entrypoints share: a cheap handle that serves any number of concurrent runs, from any
/// thread. A run executes on a strand of the caller's executor, keeps what it uses alive, fails by throwing `RunError`,
/// and stops on terminal cancellation. The overloads for `RunSettings` are templates so that `{}` means `RunOptions`.
class Runner {
 public:
  boost::asio::awaitable<RunResult> run(std::string query, RunOptions options = {}) const {
    return await_run(std::move(query), RunSettings(options));
  }
  boost::asio::awaitable<RunResult> run(std::string query, std::same_as<RunSettings> auto settings) const {
    return await_run(std::move(query), std::move(settings));
  }

  /// A run whose answer is a `T`, a struct known to Boost.Describe. An answer that does not fit is sent back to be
  /// corrected, up to `RunLimits::max_corrections` times.
  template <class T>
  boost::asio::awaitable<TypedResult<T>> run(std::string query, RunOptions options = {}) const {
    return run<T>(std::move(query), RunSettings(options));
  }
  template <class T>
  boost::asio::awaitable<TypedResult<T>> run(std::string query, std::same_as<RunSettings> auto settings) const {
    static_assert(detail::kind_of<T>() == detail::JsonKind::record, "libagent: run<T> needs BOOST_DESCRIBE_STRUCT(T)");
    static const auto spec = std::make_shared<const ToolSpec>(ToolSpec{"answer", "", Schema(schema_of<T>())});
    return parse_typed_result<T>(await_run(std::move(query), std::move(settings.output(spec))), spec);
  }

  EventStream stream(std::string query, RunOptions options = {}) const {
    return make_stream(std::move(query), RunSettings(options));
  }
  EventStream stream(std::string query, std::same_as<RunSettings> auto settings) const {
    return make_stream(std::move(query), std::move(settings));
  }

  /// Continues a paused, interrupted or failed run from its journal, in any process; a finished one gives its result.
  /// To stream it, or for a typed answer, pass `RunSettings().resume(run_id)` to `stream` or `run<T>`.
  boost::asio::awaitable<RunResult> resume(std::string run_id, RunOptions options = {}) const {
    return resume(std::move(run_id), RunSettings(options));
  }
  boost::asio::awaitable<RunResult> resume(std::string run_id, std::same_as<RunSettings> auto settings) const {
    return await_run("", std::move(settings.resume(std::move(run_id))));
  }

  /// `run` for any completion token: `void(std::exception_ptr, RunResult)`. A signal bound to the token may be
  /// emitted from any thread. For events, use `RunSettings::on_event`.
  template <class Token>
  auto async_run(boost::asio::any_io_executor executor, std::string query, RunSettings settings, Token&& token) const {
    auto begin = [](auto handler, const Runner& runner, const auto& on, std::string text, RunSettings chosen) {
      const auto slot = boost::asio::get_associated_cancellation_slot(handler);
      detail::start_run(detail::make_run(runner, on, std::move(chosen)), std::move(text), slot,
                        detail::make_posting_handler<std::exception_ptr, RunResult>(std::move(handler), on));
    };
    return boost::asio::async_initiate<Token, void(std::exception_ptr, RunResult)>(
        begin, token, *this, std::move(executor), std::move(query), std::move(settings));
  }
  template <class Token>
  auto async_run(boost::asio::any_io_executor executor, std::string query, Token&& token) const {
    return async_run(std::move(executor), std::move(query), RunSettings(), std::forward<Token>(token));
  }

  /// A tool that gives this a task, and answers with its output. That run is part of the caller's: it has its events,
  /// limits, tenant, dependencies and journal, and can pause it. The first form takes the `name` and `description` of
  /// the `AgentConfig`.
  Tool as_tool() const;
  Tool as_tool(std::string name, std::string description) const;

  const AgentConfig& config() const;
  const ToolRegistry& tools() const;
  /// The configured store, or else the agent's own in memory.
  const Memory& memory() const;

 protected:
  explicit Runner(std::shared_ptr<const detail::RunnerDefinition> definition) : definition_(std::move(definition)) {}

 private:
  friend const std::shared_ptr<const detail::RunnerDefinition>& detail::get_definition(const Runner& runner);

  template <class T>
  static boost::asio::awaitable<TypedResult<T>> parse_typed_result(boost::asio::awaitable<RunResult> untyped,
                                                                   std::shared_ptr<const ToolSpec> spec) {
    RunResult result = co_await std::move(untyped);
    auto answer = parse_json(result.output);
    // A stored run may have been finished without this type.
    if (!answer || !spec->schema.conform(*answer).empty()) {
      throw RunError(Error(ErrorCode::invalid_output, "the stored answer is not of the type asked for"),
                     std::move(result), nullptr);
    }
    T value = from_json<T>(*answer);
    co_return TypedResult<T>{std::move(result), std::move(value)};
  }

  boost::asio::awaitable<RunResult> await_run(std::string query, RunSettings settings) const;
  EventStream make_stream(std::string query, RunSettings settings) const;

  std::shared_ptr<const detail::RunnerDefinition> definition_;
};

}  // namespace libagent
