#pragma once

#include "support/async/cancellable_task.hpp"
#include "support/async/semaphore.hpp"
#include "support/store/fenced_store.hpp"

#include <libagent/agent/config.hpp>

namespace libagent::detail {

/// Holds a run's journal and its session under one lease, which it renews, and writes to both in one commit.
/// Used from one strand.
class LogWriter : public std::enable_shared_from_this<LogWriter> {
 public:
  struct Options {
    Memory memory;
    LogKey run_key;
    Duration lock_wait = RunLimits().lock_wait;
    Duration lease_time = RunLimits().lease;
    std::string worker_lease{};  ///< The lease owner under which a worker has claimed the run; otherwise empty.
    /// Is called if a renewal finds that another owner has taken over.
    std::function<void(const Error&)> on_lease_lost = [](const Error& /*error*/) {};
  };

  explicit LogWriter(Options writer_options);

  /// Returns `std::nullopt` while another owner has the log.
  asio::awaitable<std::optional<LogInfo>> try_claim(LogKey key);
  /// These two wait with backoff, and throw a retryable `conflict` once `lock_wait` has passed.
  asio::awaitable<LogInfo> claim(LogKey key);
  asio::awaitable<void> wait_before_retry(const LogKey& key);
  /// Discards the log's uncommitted entries.
  asio::awaitable<void> release_lease(LogKind kind);
  void stop_renewing(LogKind kind) { logs_.erase(kind); }

  /// Returns the log's length with this entry.
  std::size_t append(LogKind kind, std::string entry);
  /// As `append`, but the entry is encoded off the event loop, before its commit. `encode` must own all that it uses.
  std::size_t append_large(LogKind kind, std::function<std::string()> encode);
  void set_state(LogKind kind, LogState state, std::optional<Duration> delay = std::nullopt) {
    logs_.at(kind).state = std::move(state);
    logs_.at(kind).delay = delay;
  }

  /// Returns once all that was appended is committed. If it throws, those entries are sent again with the next commit.
  /// `prepare` is called when the earlier commits have ended, and may append more.
  asio::awaitable<void> commit(std::function<void()> prepare = nullptr) {
    return commit_writes(false, std::move(prepare));
  }
  /// Starts a commit, and ignores its failure.
  void start_commit();
  /// Returns a store whose documents can be written only while this writer has the log of `kind`.
  Memory fence_store(LogKind kind) const { return make_fenced_store(options.memory, make_fence(kind)); }
  Fence make_fence(LogKind kind) const { return {options.memory, logs_.at(kind).key, lease_}; }

  /// From now on, a commit of the run's log first passes to `receive` each message of its inbox from `position` on.
  void start_reading_inbox(std::size_t position, std::function<void(std::string)> receive);

  struct Closing {
    std::function<void()> prepare = nullptr;  ///< Appends the last entries and sets the last states.
    bool requires_empty_inbox = false;
    /// If the store is too full for the entries, each log gets only its state from here, if any.
    std::map<LogKind, LogState> states_if_full{};
  };
  /// Commits the rest and releases the logs. Must be awaited, uncancelled, however the run ends. Returns false, and
  /// undoes what `prepare` appended, if it requires an empty inbox and has received a message instead.
  asio::awaitable<bool> close(const Closing& closing);
  /// Stops renewing the lease, without releasing it, and writes nothing more.
  void detach();

  const Lease& get_lease() const { return lease_; }
  std::size_t get_committed_length(LogKind kind) const { return logs_.at(kind).position; }

  const Options options;

 private:
  struct UnencodedEntry {
    LogKind kind;
    std::size_t position;
    std::shared_ptr<const std::function<std::string()>> encode;
  };

  static asio::awaitable<void> renew_periodically(std::shared_ptr<LogWriter> self);
  static asio::awaitable<void> commit_shared(std::shared_ptr<LogWriter> self);
  asio::awaitable<void> commit_writes(bool is_renewal, std::function<void()> prepare);
  asio::awaitable<void> encode_large_entries();
  asio::awaitable<void> try_release(const LogKey& key, const std::optional<LogState>& state);
  asio::awaitable<void> release_rejected_logs(const std::vector<LogWrite>& writes, const Closing& closing,
                                              bool is_full);
  asio::awaitable<std::vector<std::string>> read_inbox();
  void receive_messages(std::vector<std::string> messages);
  void start_renewal(const asio::any_io_executor& executor);
  std::vector<LogWrite> make_writes(std::map<LogKind, LogWrite> logs, bool checks_inbox) const;

  Lease lease_;
  Clock::time_point lock_deadline_;
  Duration retry_delay_{2};
  std::map<LogKind, LogWrite> logs_;
  std::vector<UnencodedEntry> unencoded_;  // Each has an empty entry in `logs_`.
  std::optional<LogKey> pending_claim_;    // Its claim or release was interrupted, so the lease may be held.
  AsyncSemaphore commit_lock_{1};
  std::shared_ptr<CancellableTask> renewal_task_;
  std::function<void(std::string)> receive_;  // Null unless the inbox is read.
  std::size_t inbox_position_ = 0;
  bool is_detached_ = false;
};

}  // namespace libagent::detail
