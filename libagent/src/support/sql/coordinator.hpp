#pragma once

#include "support/sql/removal.hpp"
#include "support/sql/signal_reader.hpp"

namespace libagent::sql {

/// The driver's background thread must stop before the coordinator is destroyed.
class SqlCoordinator final : public BaseCoordinator {
 public:
  explicit SqlCoordinator(Driver& driver);

  asio::awaitable<std::optional<ClaimedRun>> claim_next_run(const RunClaimFilter& filter, const Lease& lease) override;
  asio::awaitable<std::optional<LogInfo>> find_next_run(const LogKey& session) override;
  asio::awaitable<void> seize_run(const LogKey& run, const Lease& lease) override;
  asio::awaitable<std::vector<LogInfo>> list_by_status(const LogKey& after, RunStatus status,
                                                       std::size_t limit) override;
  asio::awaitable<QueueStatus> get_queue_status(const std::optional<std::string>& tenant) override;
  asio::awaitable<bool> append_to_inbox(const LogKey& run, const std::string& message_id,
                                        const std::string& message) override;
  asio::awaitable<std::vector<std::string>> read_inbox(const LogKey& run, std::size_t position,
                                                       std::size_t limit) override;
  asio::awaitable<bool> put_if_owned(const DocumentKey& key, const std::string& value, const LogKey& log,
                                     const std::string& owner) override;
  asio::awaitable<std::optional<bool>> erase_if_owned(const DocumentKey& key, const LogKey& log,
                                                      const std::string& owner) override;
  asio::awaitable<bool> truncate_log(const LogKey& key, std::size_t length, const std::string& meta,
                                     const std::string& owner) override;
  asio::awaitable<void> copy_documents(const LogKey& source, const LogKey& target) override;
  asio::awaitable<void> remove_tenant(const std::string& tenant) override;
  void publish(std::string_view topic, std::string_view payload) override;
  Subscription subscribe(std::string topic, SignalHandler handler) override;

  Remover& get_remover() { return remover_; }
  /// Blocks briefly, to send the pending signals.
  void close() { writer_.close(); }

 private:
  Driver& driver_;
  std::int64_t sender_;
  SignalHub hub_;
  SignalWriter writer_;
  SignalReader reader_;
  Remover remover_;
};

}  // namespace libagent::sql
