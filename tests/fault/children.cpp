#include "fault/children.hpp"

#include "fault/fleet_agent.hpp"
#include "support/forwarding_store.hpp"
#include "support/watched_store.hpp"

#include <filesystem>
#include <sys/prctl.h>

namespace libagent::testing {
namespace {

// Counts the entries that it has stored, and grants shorter leases than are asked for. They run out soon after a kill,
// and yet no renewal shifts the count of writes.
class DoomedStore final : public ForwardingStore {
 public:
  using ForwardingStore::ForwardingStore;

  BaseCoordinator* get_coordinator() override { return get_inner_store().get_coordinator(); }

  awaitable<std::optional<LogInfo>> claim(const LogKey& key, const Lease& lease) override {
    const Lease granted = shortened(lease);
    co_return co_await ForwardingStore::claim(key, granted);
  }
  awaitable<bool> commit(const std::vector<LogWrite>& writes, const Lease& lease) override {
    const Lease granted = shortened(lease);
    const bool stored = co_await ForwardingStore::commit(writes, granted);
    for (const auto& write : writes) entries += write.entries.size();
    co_return stored;
  }

  std::size_t entries = 0;

 private:
  static Lease shortened(Lease lease) {
    lease.time = std::min(lease.time, child_lease);
    return lease;
  }
};

void run_until_killed(AgentConfig config, const std::vector<std::string>& arguments) {
  std::size_t number = 0;
  const auto store = std::make_shared<DoomedStore>(config.memory);
  config.memory = watched_store(store, [&](StoreMoment moment) -> asio::awaitable<void> {
    if (!moment.writes) co_return;
    number = std::max(number + 1, 10 * store->entries);
    if (number < std::stoul(arguments.at(3))) co_return;
    std::cout << number << std::flush;
    std::raise(SIGKILL);
  });
  const Runner runner = arguments.size() > 4 ? shop_team(arguments[4], config) : FunctionCallingAgent(config);
  wait(runner.run(arguments.at(2), {.session_id = arguments.at(1), .run_id = arguments.at(0)}));
}

void take_turns(const Agent& agent, const std::string& name, int turns) {
  std::cout << "ready\n" << std::flush;
  for (int turn = 0; turn < turns; ++turn) {
    const std::string id = name + std::to_string(turn);
    wait(agent.run(id, {.session_id = "s", .run_id = id}));
  }
}

void work_for_ever(const Agent& agent) {
  bool fenced = false;
  const auto note = [&](const LogKey& /*run*/, const std::exception_ptr& error) {
    if (!error || fenced) return;
    fenced = std::string(thrown_by([&] { std::rethrow_exception(error); }).what()).find("lost its lease") !=
             std::string::npos;
    if (fenced) std::cout << "fenced\n" << std::flush;
  };
  // On a busy machine, the short lease also expires without a fault.
  const WorkerOptions options{.max_runs = 16, .on_outcome = note, .max_interrupted_attempts = 50};
  wait(Worker(AgentDirectory().add(agent), options).run());
}

}  // namespace

std::vector<std::string> Shop::child(const std::string& role, const std::vector<std::string>& arguments) const {
  std::vector<std::string> command{std::filesystem::read_symlink("/proc/self/exe"), "--child", url, effects_file, role};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return command;
}

void play_child(const Shop& shop, const std::string& role, const std::vector<std::string>& arguments) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const AgentConfig config = shop_config(open_memory(shop.url), shop.effects_file, 1min);
  const FunctionCallingAgent agent(config);
  if (role == "run") {
    run_until_killed(config, arguments);
  } else if (role == "talk") {
    take_turns(agent, arguments.at(0), std::stoi(arguments.at(1)));
  } else if (role == "approve") {
    std::cout
        << wait(AgentDirectory().add(agent).resume(arguments.at(0), RunSettings().approve(arguments.at(1)))).output;
  } else {
    work_for_ever(make_fleet_agent(config.memory, shop.effects_file, !arguments.empty()));
  }
}

}  // namespace libagent::testing
