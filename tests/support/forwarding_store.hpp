#pragma once

#include <libagent/core/memory.hpp>

namespace libagent::testing {

using boost::asio::awaitable;

/// Passes each operation to another store, but has no coordinator. Tests override those that they observe or fail.
class ForwardingStore : public BaseMemory {
 public:
  explicit ForwardingStore(Memory store) : store_(std::move(store)) {}

  awaitable<std::optional<LogInfo>> claim(const LogKey& key, const Lease& lease) override {
    return store_->claim(key, lease);
  }
  awaitable<std::vector<LogInfo>> claim_runs(const std::string& agent, const Lease& lease, std::size_t limit) override {
    return store_->claim_runs(agent, lease, limit);
  }
  awaitable<bool> commit(const std::vector<LogWrite>& writes, const Lease& lease) override {
    return store_->commit(writes, lease);
  }
  awaitable<std::vector<std::string>> read(const LogKey& key, std::size_t position, std::size_t limit) override {
    return store_->read(key, position, limit);
  }
  awaitable<std::optional<LogInfo>> find(const LogKey& key) override { return store_->find(key); }
  awaitable<std::vector<LogInfo>> list(const LogKey& after, std::size_t limit) override {
    return store_->list(after, limit);
  }
  awaitable<bool> remove(const LogKey& key) override { return store_->remove(key); }
  awaitable<std::size_t> expire(LogKind kind, Duration age, const std::optional<std::string>& tenant) override {
    return store_->expire(kind, age, tenant);
  }
  awaitable<void> put(const DocumentKey& key, const std::string& value) override { return store_->put(key, value); }
  awaitable<std::optional<std::string>> get(const DocumentKey& key) override { return store_->get(key); }
  awaitable<bool> erase(const DocumentKey& key) override { return store_->erase(key); }
  awaitable<std::vector<Document>> scan(const DocumentKey& after, std::size_t limit) override {
    return store_->scan(after, limit);
  }

 protected:
  BaseMemory& get_inner_store() const { return *store_; }

 private:
  Memory store_;
};

}  // namespace libagent::testing
