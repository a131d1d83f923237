#pragma once

#include <libagent/core/memory.hpp>

#include <functional>
#include <limits>

namespace libagent {

struct RunClaimFilter {
  std::string agent;
  /// Tenants are tried in the order of their bytes, from the one after this, and then from the first up to this one.
  std::string previous_tenant{};
  std::optional<std::string> excluded_tenant{};
  /// Excludes the runs whose `ClaimedRun::claim_count` would exceed it.
  std::size_t max_claim_count = std::numeric_limits<std::size_t>::max();
};

struct ClaimedRun {
  LogKey key;
  /// How often `claim_next_run` has returned the run since its lease was last released, including this time.
  std::size_t claim_count = 1;
};

struct QueueStatus {
  std::size_t depth = 0;  ///< The runs whose status is `queued`, including those that wait for a retry or a session.
  Duration oldest_age{};  ///< The longest time since one of them was last queued.
};

/// Is called on any thread, with locks of the store held. It must return quickly, and must not call the store.
using SignalHandler = std::function<void(std::string_view payload)>;
/// Ends its subscription when destroyed. After that, the handler is not running and is never called again.
using Subscription = std::shared_ptr<void>;

/// The part of a store that orders the queue, and lets any process steer, stop and follow a run. `BaseMemory`'s rules
/// on texts, threads, durability and errors apply. A store that has one also implements `LogState::session_id`,
/// `LogState::has_session`, `LogWrite::inbox_length`, `LogWrite::delay` and `LogWrite::commit_number`.
class BaseCoordinator {
 public:
  BaseCoordinator() = default;
  BaseCoordinator(const BaseCoordinator&) = delete;
  BaseCoordinator& operator=(const BaseCoordinator&) = delete;
  virtual ~BaseCoordinator() = default;

  /// Claims the oldest eligible run of the first tenant that has one. A run is eligible if it is queued or running, and
  /// has no delay and no running lease. With a `session_id`, it must also be the session's `find_next_run`, and that
  /// session must have no running lease.
  virtual boost::asio::awaitable<std::optional<ClaimedRun>> claim_next_run(const RunClaimFilter& filter,
                                                                           const Lease& lease) = 0;
  /// Among the runs whose state names `session`, returns the one that `has_session`, or else the oldest.
  virtual boost::asio::awaitable<std::optional<LogInfo>> find_next_run(const LogKey& session) = 0;
  /// Makes the lease's owner that of the run, if it has entries, even under another's running lease. If that other
  /// owner also has the session that the run's state names, it loses that too, and the session has no lease.
  virtual boost::asio::awaitable<void> seize_run(const LogKey& run, const Lease& lease) = 0;

  /// Up to `limit` logs that are not empty, of `after`'s kind and with this status, in the order of tenant and id, from
  /// the one that follows `after`. The list continues into later tenants.
  virtual boost::asio::awaitable<std::vector<LogInfo>> list_by_status(const LogKey& after, RunStatus status,
                                                                      std::size_t limit) = 0;
  /// Of every tenant, unless one is given.
  virtual boost::asio::awaitable<QueueStatus> get_queue_status(const std::optional<std::string>& tenant) = 0;

  /// Appends `message` to the inbox of a run that is queued, running or paused, whoever has its lease. Returns false
  /// for any other run. If the inbox already has `message_id`, does nothing and returns true, whatever the status.
  /// An inbox is removed with its run.
  virtual boost::asio::awaitable<bool> append_to_inbox(const LogKey& run, const std::string& message_id,
                                                       const std::string& message) = 0;
  /// Up to `limit` messages from `position` on, in the order in which they were appended.
  virtual boost::asio::awaitable<std::vector<std::string>> read_inbox(const LogKey& run, std::size_t position,
                                                                      std::size_t limit) = 0;

  /// `BaseMemory::put` and `erase`, in one transaction with the check that `owner` has `log` and has not released it.
  /// Otherwise they change nothing, and return false and `std::nullopt`.
  virtual boost::asio::awaitable<bool> put_if_owned(const DocumentKey& key, const std::string& value, const LogKey& log,
                                                    const std::string& owner) = 0;
  virtual boost::asio::awaitable<std::optional<bool>> erase_if_owned(const DocumentKey& key, const LogKey& log,
                                                                     const std::string& owner) = 0;

  /// Removes the log's entries from `length` on, replaces its `meta` and releases the lease, in one transaction. A log
  /// that is left empty stays, so that its documents still expire. Returns false if the log is not `owner`'s.
  virtual boost::asio::awaitable<bool> truncate_log(const LogKey& key, std::size_t length, const std::string& meta,
                                                    const std::string& owner) = 0;
  /// Copies the documents of `source` to `target`, where they replace those with the same space and key. Skips the
  /// spaces whose names start with `libagent.`.
  virtual boost::asio::awaitable<void> copy_documents(const LogKey& source, const LogKey& target) = 0;
  /// Removes every log, inbox and document of `tenant`, even under a lease. If it throws, repeating it continues.
  virtual boost::asio::awaitable<void> remove_tenant(const std::string& tenant) = 0;

  /// Sends `payload` to the topic's current subscribers in every process, in order, without waiting and without a
  /// synced write. Both arguments may be any bytes. A signal may be lost, as under overload, but is never repeated.
  virtual void publish(std::string_view topic, std::string_view payload) = 0;
  /// Signals that are published just after this returns may be missed. The store must outlive the subscription.
  virtual Subscription subscribe(std::string topic, SignalHandler handler) = 0;
};

}  // namespace libagent
