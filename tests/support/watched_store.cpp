#include "support/watched_store.hpp"

#include "support/forwarding_store.hpp"

namespace libagent::testing {
namespace {

class WatchedStore final : public ForwardingStore {
 public:
  WatchedStore(Memory store, StoreWatcher watcher) : ForwardingStore(std::move(store)), watcher_(std::move(watcher)) {}

  awaitable<std::optional<LogInfo>> claim(const LogKey& key, const Lease& lease) override {
    return watch(true, ForwardingStore::claim(key, lease));
  }
  awaitable<std::vector<LogInfo>> claim_runs(const std::string& agent, const Lease& lease, std::size_t limit) override {
    return watch(true, ForwardingStore::claim_runs(agent, lease, limit));
  }
  awaitable<bool> commit(const std::vector<LogWrite>& writes, const Lease& lease) override {
    return watch(true, ForwardingStore::commit(writes, lease), lease.time == Duration::zero());
  }
  awaitable<std::vector<std::string>> read(const LogKey& key, std::size_t position, std::size_t limit) override {
    return watch(false, ForwardingStore::read(key, position, limit));
  }
  awaitable<std::optional<LogInfo>> find(const LogKey& key) override {
    return watch(false, ForwardingStore::find(key));
  }

 private:
  template <class T>
  awaitable<T> watch(bool writes, awaitable<T> operation, bool releases = false) {
    co_await watcher_({writes, false, releases});
    T result = co_await std::move(operation);
    co_await watcher_({writes, true, releases});
    co_return result;
  }

  StoreWatcher watcher_;
};

}  // namespace

Memory watched_store(Memory store, StoreWatcher watcher) {
  return std::make_shared<WatchedStore>(std::move(store), std::move(watcher));
}

}  // namespace libagent::testing
