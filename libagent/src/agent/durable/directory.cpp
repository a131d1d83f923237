#include "agent/durable/stored_logs.hpp"
#include "agent/run/definition.hpp"

#include <libagent/agent/directory.hpp>

namespace libagent {

AgentDirectory& AgentDirectory::add(const Runner& agent, RunFactory factory) {
  const AgentConfig& config = agent.config();
  if (config.name.empty() || agents_.contains(config.name)) {
    throw Error(ErrorCode::invalid_config,
                "an agent in a directory needs a `name` that no other has; got '" + config.name + "'");
  }
  if (!config.memory || (!agents_.empty() && config.memory != get_memory())) {
    throw Error(ErrorCode::invalid_config, "the agent '" + config.name + "' needs the `memory` of its directory");
  }
  if (!get_definition(agent)->strategy.is_resumable) {
    throw Error(ErrorCode::invalid_config,
                "the entrypoint '" + config.name + "' cannot be resumed, so no directory takes it");
  }
  agents_.emplace(config.name, Registration{agent, std::move(factory)});
  return *this;
}

const Memory& AgentDirectory::get_memory() const {
  if (agents_.empty()) throw Error(ErrorCode::invalid_config, "the directory has no agent");
  return agents_.begin()->second.agent.config().memory;
}

asio::awaitable<RunResult> AgentDirectory::resume(std::string run_id, RunSettings settings) const {
  return resume_stored_run(*this, std::move(run_id), std::move(settings));
}

asio::awaitable<RunResult> AgentDirectory::resume_stored_run(AgentDirectory directory, std::string run_id,
                                                             RunSettings settings) {
  auto values = std::move(settings).take();
  const LogKey key{values.tenant, LogKind::run, run_id};
  const Registration* registration = nullptr;
  try {
    check_store(directory.get_memory(), key.tenant);
    const auto log = co_await find_log(directory.get_memory(), key);
    if (!log) throw_no_such_run(run_id);
    if (!directory.agents_.contains(log->state.agent)) {
      throw Error(ErrorCode::not_found,
                  describe_log(key) + " needs the agent '" + log->state.agent + "', which the directory lacks");
    }
    registration = &directory.agents_.at(log->state.agent);
  } catch (const Error& error) {
    throw RunError(error, {.run_id = run_id}, nullptr);
  }
  values.factory = registration->factory;
  RunSettings completed(std::move(values));
  co_return co_await registration->agent.resume(run_id, std::move(completed));
}

}  // namespace libagent
