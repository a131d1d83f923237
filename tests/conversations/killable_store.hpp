#pragma once

#include "conversations/conversation.hpp"
#include "support/fixtures.hpp"
#include "support/forwarding_store.hpp"

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/use_awaitable.hpp>

namespace libagent::testing::conversations {

/// A store as one process sees it. Once the conversation's attempt is killed, every write throws, so the underlying
/// store keeps exactly what a `SIGKILL` would have left.
class KillableStore final : public ForwardingStore {
 public:
  KillableStore(Memory store, Conversation& conversation)
      : ForwardingStore(std::move(store)), conversation_(conversation) {}

  BaseCoordinator* get_coordinator() override { return get_inner_store().get_coordinator(); }

  awaitable<std::optional<LogInfo>> claim(const LogKey& key, const Lease& lease) override {
    throw_if_killed();
    owners_[key] = lease.owner;
    return run_uncancellable(ForwardingStore::claim(key, lease));
  }

  awaitable<bool> commit(const std::vector<LogWrite>& writes, const Lease& lease) override {
    const bool is_target =
        conversation_.get_turn().commit_count++ == conversation_.get_turn_script().fault_commit_index;
    if (is_target && conversation_.try_inject(FaultKind::kill_before_commit)) conversation_.kill_attempt();
    throw_if_killed();
    if (is_target && conversation_.try_inject(FaultKind::kill_after_commit)) conversation_.kill_attempt();
    if (lease.time == Duration::zero()) {
      for (const LogWrite& write : writes) owners_.erase(write.key);
    }
    return run_uncancellable(ForwardingStore::commit(writes, lease));
  }

  awaitable<bool> remove(const LogKey& key) override {
    throw_if_killed();
    return run_uncancellable(ForwardingStore::remove(key));
  }

  awaitable<void> put(const DocumentKey& key, const std::string& value) override {
    throw_if_killed();
    return run_uncancellable(ForwardingStore::put(key, value));
  }

  /// Ends the leases that the killed attempt still holds, as the passing of their time would.
  awaitable<void> expire_leases() {
    const auto owners = std::exchange(owners_, {});
    for (const auto& [key, owner] : owners) {
      const Lease expired{owner};
      co_await ForwardingStore::claim(key, expired);
    }
  }

 private:
  void throw_if_killed() const {
    if (conversation_.attempt.is_killed) throw Error(ErrorCode::store, "the process was killed");
  }

  // A cancelled write of a SQL store may or may not happen, later, so a seed would not determine the store's content.
  template <class T>
  static awaitable<T> run_uncancellable(awaitable<T> operation) {
    const auto executor = co_await asio::this_coro::executor;
    auto token = asio::bind_cancellation_slot(asio::cancellation_slot(), asio::use_awaitable);
    co_return co_await asio::co_spawn(executor, std::move(operation), std::move(token));
  }

  Conversation& conversation_;
  std::map<LogKey, std::string> owners_;
};

}  // namespace libagent::testing::conversations
