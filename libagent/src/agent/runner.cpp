#include "agent/run/run.hpp"

#include <boost/asio/use_awaitable.hpp>

namespace libagent {
namespace {

// Must be called inside the host's own call, where the host's trace is current.
RunSettings add_trace_parent(const Runner& runner, RunSettings settings) {
  if (runner.config().tracer) call_tracer([&] { runner.config().tracer->note_caller(settings.dependencies()); });
  return settings;
}

}  // namespace

const std::shared_ptr<const RunnerDefinition>& detail::get_definition(const Runner& runner) {
  return runner.definition_;
}

std::shared_ptr<Run> detail::make_run(const Runner& runner, const asio::any_io_executor& executor,
                                      RunSettings settings) {
  return std::make_shared<Run>(get_definition(runner), add_trace_parent(runner, std::move(settings)), executor);
}

const AgentConfig& Runner::config() const { return definition_->config; }
const ToolRegistry& Runner::tools() const { return definition_->tools->registry; }
const Memory& Runner::memory() const { return definition_->memory; }

asio::awaitable<RunResult> Runner::await_run(std::string query, RunSettings settings) const {
  return [](Runner runner, std::string text, RunSettings chosen) -> asio::awaitable<RunResult> {
    auto executor = co_await asio::this_coro::executor;
    co_return co_await runner.async_run(std::move(executor), std::move(text), std::move(chosen), asio::use_awaitable);
  }(*this, std::move(query), add_trace_parent(*this, std::move(settings)));
}

EventStream Runner::make_stream(std::string query, RunSettings settings) const {
  return EventStream(
      std::make_shared<EventChannel>(definition_, std::move(query), add_trace_parent(*this, std::move(settings))));
}

}  // namespace libagent
