#include "core/store/in_memory_coordinator.hpp"
#include "support/store/writes.hpp"

#include <libagent/store/in_memory.hpp>

#include <algorithm>
#include <span>

namespace libagent {

namespace in_memory {
namespace {

std::span<const std::string> get_new_entries(const Log& log, const LogWrite& write) {
  return std::span(write.entries).subspan(std::min(write.entries.size(), log.entries.size() - write.position));
}

// `inbox_length` does not apply to the repetition of a release.
bool has_unread_messages(const Log& log, const LogWrite& write) {
  return write.inbox_length && log.inbox.size() > *write.inbox_length && !log.is_released;
}

bool accepts_write(const Log& log, const LogWrite& write, const Lease& lease) {
  const bool is_release = lease.time <= Duration::zero();
  const bool is_outdated = write.commit_number != 0 && write.commit_number < log.commit_number;
  return log.owner == lease.owner && (is_release || !log.is_released) && !is_outdated &&
         !has_unread_messages(log, write);
}

class InMemoryStore final : public BaseMemory {
 public:
  explicit InMemoryStore(std::size_t max_bytes) : tables_(max_bytes), coordinator_(make_coordinator(tables_)) {}

  asio::awaitable<std::optional<LogInfo>> claim(const LogKey& key, const Lease& lease) override {
    const auto lock = tables_.lock();
    Log& log = tables_.find_or_create_log(key);
    if (log.is_leased() && log.owner != lease.owner) co_return std::nullopt;
    log.set_lease(lease);
    co_return log.get_info();
  }

  asio::awaitable<std::vector<LogInfo>> claim_runs(const std::string& agent, const Lease& lease,
                                                   std::size_t limit) override {
    const auto lock = tables_.lock();
    tables_.promote_due_runs(agent);
    const auto& index = tables_.get_indexes().runnable;
    std::vector<LogInfo> claimed;
    for (auto next = index.lower_bound({agent, 0}); next != index.end() && claimed.size() < limit; ++next) {
      Log& log = *next->second;
      if (log.state.agent != agent) break;
      if (log.is_leased()) continue;
      log.set_lease(lease);
      claimed.push_back(log.get_info());
    }
    co_return claimed;
  }

  asio::awaitable<bool> commit(const std::vector<LogWrite>& writes, const Lease& lease) override {
    const auto lock = tables_.lock();
    std::size_t freed_bytes = 0;
    std::size_t added_bytes = 0;
    for (const LogWrite* write : sort_writes_by_key(writes)) {
      const Log* log = tables_.find_log(write->key);
      if (log == nullptr && may_remove_log(*write, lease)) continue;
      if (log == nullptr || !accepts_write(*log, *write, lease)) co_return false;
      if (write->position > log->entries.size()) throw_write_past_end();
      added_bytes += count_bytes(get_new_entries(*log, *write));
      if (write->state) {
        freed_bytes += log->state.meta.size();
        added_bytes += write->state->meta.size();
      }
    }
    tables_.resize(freed_bytes, added_bytes);
    for (const auto& write : writes) apply_write(write, lease);
    co_return true;
  }

  asio::awaitable<std::vector<std::string>> read(const LogKey& key, std::size_t position, std::size_t limit) override {
    const auto lock = tables_.lock();
    const Log* log = tables_.find_log(key);
    if (log == nullptr) co_return std::vector<std::string>();
    co_return copy_texts(log->entries, position, limit);
  }

  asio::awaitable<std::optional<LogInfo>> find(const LogKey& key) override {
    const auto lock = tables_.lock();
    const Log* log = tables_.find_log(key);
    if (log == nullptr || log->entries.empty()) co_return std::nullopt;
    co_return log->get_info();
  }

  asio::awaitable<std::vector<LogInfo>> list(const LogKey& after, std::size_t limit) override {
    const auto lock = tables_.lock();
    const auto& logs = tables_.get_logs();
    std::vector<LogInfo> listed;
    for (auto next = logs.upper_bound(after); next != logs.end() && listed.size() < limit; ++next) {
      if (next->first.tenant != after.tenant || next->first.kind != after.kind) break;
      if (!next->second.entries.empty()) listed.push_back(next->second.get_info());
    }
    co_return listed;
  }

  asio::awaitable<bool> remove(const LogKey& key) override {
    const auto lock = tables_.lock();
    const Log* log = tables_.find_log(key);
    if (log != nullptr && log->is_leased()) co_return false;
    tables_.remove_scope(key);
    co_return true;
  }

  asio::awaitable<std::size_t> expire(LogKind kind, Duration age, const std::optional<std::string>& tenant) override {
    const auto lock = tables_.lock();
    const auto now = std::chrono::system_clock::now();
    std::vector<LogKey> expired;
    for (const auto& [key, log] : tables_.get_logs()) {
      const bool is_in_use = log.is_leased() || log.is_unfinished();
      const bool is_selected = key.kind == kind && key.tenant == tenant.value_or(key.tenant);
      if (is_selected && !is_in_use && std::chrono::floor<Duration>(now - log.updated) >= age) expired.push_back(key);
    }
    for (const auto& key : expired) tables_.remove_scope(key);
    co_return expired.size();
  }

  asio::awaitable<void> put(const DocumentKey& key, const std::string& value) override {
    std::vector<std::pair<DocumentPath, std::string>> documents;
    documents.emplace_back(make_document_path(key), value);
    const auto lock = tables_.lock();
    tables_.put_documents(std::move(documents));
    co_return;
  }

  asio::awaitable<std::optional<std::string>> get(const DocumentKey& key) override {
    const auto lock = tables_.lock();
    const auto found = tables_.get_documents().find(make_document_path(key));
    if (found == tables_.get_documents().end()) co_return std::nullopt;
    co_return found->second;
  }

  asio::awaitable<bool> erase(const DocumentKey& key) override {
    const auto lock = tables_.lock();
    co_return tables_.erase_document(make_document_path(key));
  }

  asio::awaitable<std::vector<Document>> scan(const DocumentKey& after, std::size_t limit) override {
    const auto lock = tables_.lock();
    const auto& documents = tables_.get_documents();
    std::vector<Document> found;
    for (auto next = documents.upper_bound(make_document_path(after)); next != documents.end() && found.size() < limit;
         ++next) {
      const auto& [scope, space, key] = next->first;
      if (scope != after.scope || space != after.space) break;
      found.push_back({key, next->second});
    }
    co_return found;
  }

  BaseCoordinator* get_coordinator() override { return coordinator_.get(); }

 private:
  void apply_write(const LogWrite& write, const Lease& lease) {
    Log* log = tables_.find_log(write.key);
    if (log == nullptr) return;
    const auto entries = get_new_entries(*log, write);
    log->entries.insert(log->entries.end(), entries.begin(), entries.end());
    if (!write.entries.empty() || write.state) log->record_update();
    if (write.state) {
      const auto delay = get_delay(write);
      tables_.set_state(*log, *write.state, delay ? std::optional(deadline_after(*delay)) : std::nullopt);
    }
    log->set_lease(lease);
    log->commit_number = std::max(log->commit_number, write.commit_number);
    if (lease.time > Duration::zero()) return;
    log->release_lease();
    if (log->entries.empty()) tables_.remove_log(write.key);
  }

  Tables tables_;
  std::unique_ptr<BaseCoordinator> coordinator_;
};

}  // namespace
}  // namespace in_memory

Memory make_in_memory_store(std::size_t max_bytes) { return std::make_shared<in_memory::InMemoryStore>(max_bytes); }

}  // namespace libagent
