#include "core/store/in_memory_coordinator.hpp"

#include "support/store/signal_hub.hpp"
#include "support/store/tenant_ranges.hpp"

#include <span>

namespace libagent::in_memory {
namespace {

class InMemoryCoordinator final : public BaseCoordinator {
 public:
  explicit InMemoryCoordinator(Tables& tables) : tables_(tables) {}

  asio::awaitable<std::optional<ClaimedRun>> claim_next_run(const RunClaimFilter& filter, const Lease& lease) override {
    const auto lock = tables_.lock();
    tables_.promote_due_runs(filter.agent);
    Log* run = find_eligible_run(filter);
    if (run == nullptr) co_return std::nullopt;
    run->set_lease(lease);
    co_return ClaimedRun{run->key, ++run->claim_count};
  }

  asio::awaitable<std::optional<LogInfo>> find_next_run(const LogKey& session) override {
    const auto lock = tables_.lock();
    const Log* run = find_first_turn(session.tenant, session.id);
    if (run == nullptr) co_return std::nullopt;
    co_return run->get_info();
  }

  asio::awaitable<void> seize_run(const LogKey& run, const Lease& lease) override {
    const auto lock = tables_.lock();
    Log* log = tables_.find_log(run);
    if (log == nullptr || log->entries.empty()) co_return;
    Log* session = find_session(*log);
    if (session != nullptr && session->owner == log->owner && log->owner != lease.owner) {
      session->owner.clear();
      session->release_lease();
    }
    log->set_lease(lease);
  }

  asio::awaitable<std::vector<LogInfo>> list_by_status(const LogKey& after, RunStatus status,
                                                       std::size_t limit) override {
    const auto lock = tables_.lock();
    const auto& index = tables_.get_indexes().by_status;
    std::vector<LogInfo> logs;
    for (auto next = index.upper_bound({status, after.kind, after.tenant, after.id});
         next != index.end() && logs.size() < limit; ++next) {
      const Log& log = *next->second;
      if (log.state.status != status || log.key.kind != after.kind) break;
      if (!log.entries.empty()) logs.push_back(log.get_info());
    }
    co_return logs;
  }

  asio::awaitable<QueueStatus> get_queue_status(const std::optional<std::string>& tenant) override {
    const auto lock = tables_.lock();
    const auto& index = tables_.get_indexes().by_status;
    const auto now = get_current_time();
    const std::string first_tenant = tenant.value_or("");
    QueueStatus queue;
    for (auto next = index.lower_bound({RunStatus::queued, LogKind::run, first_tenant, ""}); next != index.end();
         ++next) {
      const Log& log = *next->second;
      if (log.state.status != RunStatus::queued || log.key.kind != LogKind::run) break;
      if (tenant && log.key.tenant != *tenant) break;
      if (log.entries.empty()) continue;
      ++queue.depth;
      queue.oldest_age = std::max(queue.oldest_age, std::chrono::floor<Duration>(now - log.update_time));
    }
    co_return queue;
  }

  asio::awaitable<bool> append_to_inbox(const LogKey& run, const std::string& message_id,
                                        const std::string& message) override {
    const auto lock = tables_.lock();
    Log* log = tables_.find_log(run);
    if (log == nullptr || run.kind != LogKind::run) co_return false;
    if (log->message_ids.contains(message_id)) co_return true;
    if (!log->is_unfinished() || log->entries.empty()) co_return false;
    tables_.resize(0, message_id.size() + message.size() + 2 * overhead_bytes);
    log->message_ids.insert(message_id);
    log->inbox.push_back(message);
    co_return true;
  }

  asio::awaitable<std::vector<std::string>> read_inbox(const LogKey& run, std::size_t position,
                                                       std::size_t limit) override {
    const auto lock = tables_.lock();
    const Log* log = tables_.find_log(run);
    if (log == nullptr) co_return std::vector<std::string>();
    co_return copy_texts(log->inbox, position, limit);
  }

  asio::awaitable<bool> truncate_log(const LogKey& key, std::size_t length, const std::string& meta,
                                     const std::string& owner) override {
    const auto lock = tables_.lock();
    Log* log = tables_.find_log(key);
    if (log == nullptr || log->owner != owner) co_return false;
    const std::size_t kept_count = std::min(length, log->entries.size());
    tables_.resize(count_bytes(std::span(log->entries).subspan(kept_count)) + log->state.meta.size(), meta.size());
    log->entries.resize(kept_count);
    LogState state = log->state;
    state.meta = meta;
    tables_.set_state(*log, std::move(state), log->due);
    log->record_update();
    log->release_lease();
    co_return true;
  }

  asio::awaitable<bool> put_if_owned(const DocumentKey& key, const std::string& value, const LogKey& log,
                                     const std::string& owner) override {
    std::vector<std::pair<DocumentPath, std::string>> documents;
    documents.emplace_back(make_document_path(key), value);
    const auto lock = tables_.lock();
    if (!is_owned(log, owner)) co_return false;
    tables_.put_documents(std::move(documents));
    co_return true;
  }

  asio::awaitable<std::optional<bool>> erase_if_owned(const DocumentKey& key, const LogKey& log,
                                                      const std::string& owner) override {
    const auto lock = tables_.lock();
    if (!is_owned(log, owner)) co_return std::nullopt;
    co_return tables_.erase_document(make_document_path(key));
  }

  asio::awaitable<void> copy_documents(const LogKey& source, const LogKey& target) override {
    const auto lock = tables_.lock();
    const auto& documents = tables_.get_documents();
    std::vector<std::pair<DocumentPath, std::string>> copies;
    for (auto next = documents.lower_bound({source, "", ""}); next != documents.end(); ++next) {
      const auto& [scope, space, key] = next->first;
      if (scope != source) break;
      if (!space.starts_with("libagent.")) copies.emplace_back(DocumentPath(target, space, key), next->second);
    }
    tables_.put_documents(std::move(copies));
    co_return;
  }

  // The lock is taken for each element, so that other threads never wait for long.
  asio::awaitable<void> remove_tenant(const std::string& tenant) override {
    for (;;) {
      const auto lock = tables_.lock();
      if (!tables_.remove_next_of_tenant(tenant)) co_return;
    }
  }

  void publish(std::string_view topic, std::string_view payload) override { hub_.deliver(topic, payload); }

  Subscription subscribe(std::string topic, SignalHandler handler) override {
    return hub_.subscribe(std::move(topic), std::move(handler));
  }

 private:
  bool is_owned(const LogKey& key, const std::string& owner) {
    const Log* log = tables_.find_log(key);
    return log != nullptr && log->owner == owner && !log->is_released;
  }

  Log* find_session(const Log& run) {
    if (run.state.session_id.empty()) return nullptr;
    return tables_.find_log({run.key.tenant, LogKind::session, run.state.session_id});
  }

  const Log* find_first_turn(std::string_view tenant, std::string_view session_id) const {
    const auto& index = tables_.get_indexes().of_session;
    const auto first = index.lower_bound({tenant, session_id, false, 0});
    if (first == index.end()) return nullptr;
    const Log* run = first->second;
    return run->key.tenant == tenant && run->state.session_id == session_id ? run : nullptr;
  }

  bool is_eligible(const Log& run, std::size_t max_claim_count) {
    if (run.is_leased() || run.claim_count >= max_claim_count) return false;
    if (run.state.session_id.empty()) return true;
    if (find_first_turn(run.key.tenant, run.state.session_id) != &run) return false;
    const Log* session = find_session(run);
    return session == nullptr || !session->is_leased();
  }

  Log* find_eligible_run(const RunClaimFilter& filter) {
    const auto& index = tables_.get_indexes().runnable_of_tenant;
    for (const TenantRange& range : get_tenant_ranges(filter)) {
      for (auto next = index.lower_bound({filter.agent, range.begin, 0}); next != index.end(); ++next) {
        Log& run = *next->second;
        if (run.state.agent != filter.agent || run.key.tenant >= range.end) break;
        if (is_eligible(run, filter.max_claim_count)) return &run;
      }
    }
    return nullptr;
  }

  Tables& tables_;
  SignalHub hub_;
};

}  // namespace

std::unique_ptr<BaseCoordinator> make_coordinator(Tables& tables) {
  return std::make_unique<InMemoryCoordinator>(tables);
}

}  // namespace libagent::in_memory
