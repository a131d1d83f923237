#include "support/store/fenced_store.hpp"

#include "support/namespace.hpp"

#include <libagent/core/coordinator.hpp>
#include <libagent/core/error.hpp>

namespace libagent::detail {
namespace {

class FencedStore final : public BaseMemory {
 public:
  FencedStore(Memory store, Fence fence)
      : store_(std::move(store)),
        fence_(std::move(fence)),
        shared_coordinator_(store_ == fence_.memory ? store_->get_coordinator() : nullptr) {}

  asio::awaitable<void> put(const DocumentKey& key, const std::string& value) override {
    if (shared_coordinator_ == nullptr) {
      co_await renew_lease();
      co_return co_await store_->put(key, value);
    }
    const bool is_owned = co_await shared_coordinator_->put_if_owned(key, value, fence_.log, fence_.lease.owner);
    if (!is_owned) throw_fenced();
  }

  asio::awaitable<bool> erase(const DocumentKey& key) override {
    if (shared_coordinator_ == nullptr) {
      co_await renew_lease();
      co_return co_await store_->erase(key);
    }
    const auto existed = co_await shared_coordinator_->erase_if_owned(key, fence_.log, fence_.lease.owner);
    if (!existed) throw_fenced();
    co_return *existed;
  }

  asio::awaitable<std::optional<LogInfo>> claim(const LogKey& key, const Lease& lease) override {
    return store_->claim(key, lease);
  }
  asio::awaitable<std::vector<LogInfo>> claim_runs(const std::string& agent, const Lease& lease,
                                                   std::size_t limit) override {
    return store_->claim_runs(agent, lease, limit);
  }
  asio::awaitable<bool> commit(const std::vector<LogWrite>& writes, const Lease& lease) override {
    return store_->commit(writes, lease);
  }
  asio::awaitable<std::vector<std::string>> read(const LogKey& key, std::size_t position, std::size_t limit) override {
    return store_->read(key, position, limit);
  }
  asio::awaitable<std::optional<LogInfo>> find(const LogKey& key) override { return store_->find(key); }
  asio::awaitable<std::vector<LogInfo>> list(const LogKey& after, std::size_t limit) override {
    return store_->list(after, limit);
  }
  asio::awaitable<bool> remove(const LogKey& key) override { return store_->remove(key); }
  asio::awaitable<std::size_t> expire(LogKind kind, Duration age, const std::optional<std::string>& tenant) override {
    return store_->expire(kind, age, tenant);
  }
  asio::awaitable<std::optional<std::string>> get(const DocumentKey& key) override { return store_->get(key); }
  asio::awaitable<std::vector<Document>> scan(const DocumentKey& after, std::size_t limit) override {
    return store_->scan(after, limit);
  }
  BaseCoordinator* get_coordinator() override { return store_->get_coordinator(); }

 private:
  asio::awaitable<void> renew_lease() const {
    const std::vector<LogWrite> writes(1, LogWrite{fence_.log});
    const bool is_owned = co_await fence_.memory->commit(writes, fence_.lease);
    if (!is_owned) throw_fenced();
  }

  Memory store_;
  Fence fence_;
  BaseCoordinator* shared_coordinator_;  // Null unless one transaction can hold both the check and the write.
};

}  // namespace

Memory make_fenced_store(Memory store, Fence fence) {
  return std::make_shared<FencedStore>(std::move(store), std::move(fence));
}

void throw_fenced() {
  throw Error(ErrorCode::conflict,
              "this run lost its lease, and its journal or its session has been taken over or removed");
}

}  // namespace libagent::detail
