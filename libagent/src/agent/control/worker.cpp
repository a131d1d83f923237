#include "agent/control/signals.hpp"
#include "agent/run/run.hpp"

#include <libagent/agent/directory.hpp>

#include <boost/asio/post.hpp>

#include <set>

namespace libagent {

// One call of `Worker::run`. Only its strand touches it; each run has a strand of its own.
class Worker::WorkerLoop : public std::enable_shared_from_this<WorkerLoop> {
 public:
  explicit WorkerLoop(Worker worker)
      : directory_(std::move(worker.directory_)),
        options_(std::make_shared<const WorkerOptions>(std::move(worker.options_))) {}

  static asio::awaitable<void> run(Worker worker) {
    const auto task = std::make_shared<CancellableTask>(co_await asio::this_coro::executor);
    const auto loop = std::make_shared<WorkerLoop>(std::move(worker));
    co_await task->run(loop->work_until_cancelled());
  }

 private:
  struct Slot {
    LogKey key;
    bool is_last_attempt = false;
    asio::cancellation_signal signal;
  };

  asio::awaitable<void> work_until_cancelled() {
    strand_ = co_await asio::this_coro::executor;
    std::exception_ptr stop;
    try {
      co_await claim_runs();
    } catch (...) {
      stop = std::current_exception();
    }
    for (const auto& slot : slots_) slot->signal.emit(asio::cancellation_type::terminal);
    co_await asio::this_coro::reset_cancellation_state(asio::disable_cancellation());
    while (!slots_.empty()) co_await wakeup_.wait();
    std::rethrow_exception(stop);
  }

  std::vector<Subscription> subscribe_to_queues() {
    std::vector<Subscription> subscriptions;
    BaseCoordinator* coordinator = directory_.get_memory()->get_coordinator();
    if (coordinator == nullptr) return subscriptions;
    subscriptions.reserve(directory_.agents_.size());
    const auto wake = [self = shared_from_this()](std::string_view /*payload*/) { self->wakeup_.notify(); };
    for (const auto& [name, registration] : directory_.agents_)
      subscriptions.push_back(coordinator->subscribe(make_queue_topic(name), wake));
    return subscriptions;
  }

  asio::awaitable<void> claim_runs() {
    const auto self = shared_from_this();  // The store must outlive the subscriptions.
    const auto subscriptions = subscribe_to_queues();
    const auto& agents = directory_.agents_;
    // Round-robin, so that one agent's backlog cannot take every free slot.
    for (auto next = agents.begin();;) {
      bool found = false;
      try {
        for (std::size_t polled_count = 0; polled_count < agents.size() && slots_.size() < options_->max_runs;
             ++polled_count) {
          if (next == agents.end()) next = agents.begin();
          const AgentDirectory::Registration& registration = (next++)->second;
          if (!registration.agent.config().gate.has_room()) continue;
          const bool claimed = co_await claim_one_run(registration);
          found = found || claimed;
        }
      } catch (const Error&) {
        if (options_->on_outcome) options_->on_outcome(LogKey(), std::current_exception());
      }
      if (!found) co_await wakeup_.wait(deadline_after(options_->poll_interval));
    }
  }

  RunClaimFilter make_claim_filter(const std::string& agent) {
    RunClaimFilter filter{agent, previous_tenants_[agent]};
    // A tenant with half of the slots gets another only if no other tenant is waiting. The previous one is last anyway.
    for (const auto& [tenant, slot_count] : tenant_slot_counts_) {
      if (2 * slot_count >= options_->max_runs && tenant != filter.previous_tenant) filter.excluded_tenant = tenant;
    }
    // A run that kills its process must not use up the last attempt of another.
    if (last_attempt_count_ > 0) filter.max_claim_count = options_->max_interrupted_attempts - 1;
    return filter;
  }

  asio::awaitable<std::optional<ClaimedRun>> claim_next_run(const AgentConfig& config, const Lease& lease) {
    BaseCoordinator* coordinator = config.memory->get_coordinator();
    if (coordinator == nullptr) {
      const auto logs = co_await config.memory->claim_runs(config.name, lease, 1);
      if (logs.empty()) co_return std::nullopt;
      co_return ClaimedRun{logs.front().key};
    }
    RunClaimFilter filter = make_claim_filter(config.name);
    auto claimed = co_await coordinator->claim_next_run(filter, lease);
    if (claimed || !filter.excluded_tenant) co_return claimed;
    filter.excluded_tenant.reset();
    co_return co_await coordinator->claim_next_run(filter, lease);
  }

  // One at a time, because two runs with one owner could both hold a session.
  asio::awaitable<bool> claim_one_run(const AgentDirectory::Registration& registration) {
    const AgentConfig& config = registration.agent.config();
    const Lease lease{make_random_id(""), config.limits.lease};
    const auto claimed = co_await claim_next_run(config, lease);
    if (!claimed) co_return false;
    previous_tenants_[config.name] = claimed->key.tenant;
    start_claimed_run(registration, *claimed, lease.owner);
    co_return true;
  }

  std::shared_ptr<Slot> take_slot(const ClaimedRun& claimed) {
    auto slot = std::make_shared<Slot>();
    slot->key = claimed.key;
    slot->is_last_attempt = claimed.claim_count > 1 && claimed.claim_count >= options_->max_interrupted_attempts;
    last_attempt_count_ += slot->is_last_attempt ? 1 : 0;
    ++tenant_slot_counts_[claimed.key.tenant];
    slots_.insert(slot);
    return slot;
  }

  // Is called twice for a run that hung and then ended.
  void release_slot(const std::shared_ptr<Slot>& slot, const std::exception_ptr& error) {
    if (slots_.erase(slot) == 0) return;
    last_attempt_count_ -= slot->is_last_attempt ? 1 : 0;
    if (--tenant_slot_counts_[slot->key.tenant] == 0) tenant_slot_counts_.erase(slot->key.tenant);
    wakeup_.notify();
    if (options_->on_outcome) options_->on_outcome(slot->key, error);
  }

  void start_claimed_run(const AgentDirectory::Registration& registration, const ClaimedRun& claimed,
                         const std::string& owner) {
    RunSettings settings(RunSettings::Values{
        .run_id = claimed.key.id, .tenant = claimed.key.tenant, .resuming = true, .factory = registration.factory});
    const auto slot = take_slot(claimed);
    const auto release = [self = shared_from_this(), slot](const std::exception_ptr& error) {
      asio::post(self->strand_, [self, slot, error] { self->release_slot(slot, error); });
    };
    auto run = make_run(registration.agent, get_io_executor(strand_), std::move(settings));
    run->worker_claim = std::make_unique<const WorkerClaim>(WorkerClaim{owner, claimed.claim_count, options_, release});
    start_run(std::move(run), "", slot->signal.slot(),
              [release](const std::exception_ptr& error, const RunResult& /*stored*/) { release(error); });
  }

  AgentDirectory directory_;
  std::shared_ptr<const WorkerOptions> options_;
  asio::any_io_executor strand_;
  std::set<std::shared_ptr<Slot>> slots_;
  std::map<std::string, std::size_t> tenant_slot_counts_;
  std::map<std::string, std::string> previous_tenants_;  // By agent.
  std::size_t last_attempt_count_ = 0;
  AsyncEvent wakeup_;  // A slot is free, or a run may have been queued.
};

Worker::Worker(AgentDirectory directory) : Worker(std::move(directory), WorkerOptions()) {}

Worker::Worker(AgentDirectory directory, WorkerOptions options)
    : directory_(std::move(directory)), options_(std::move(options)) {
  directory_.get_memory();
  if (options_.max_runs == 0) throw Error(ErrorCode::invalid_config, "max_runs must be at least 1");
  if (options_.poll_interval <= Duration::zero())
    throw Error(ErrorCode::invalid_config, "poll_interval must be more than 0");
  if (options_.max_interrupted_attempts == 0 || options_.stall_timeout <= Duration::zero())
    throw Error(ErrorCode::invalid_config, "max_interrupted_attempts and stall_timeout must be more than 0");
  options_.retry.check();
}

asio::awaitable<void> Worker::run() const { return WorkerLoop::run(*this); }

}  // namespace libagent
