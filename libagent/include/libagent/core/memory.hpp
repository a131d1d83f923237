#pragma once

#include <libagent/core/async.hpp>

#include <boost/describe/enum.hpp>

#include <chrono>
#include <compare>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace libagent {

/// A session's messages, a run's journal, or, without a log, a scope that the host names for documents.
BOOST_DEFINE_ENUM_CLASS(LogKind, session, run, shared)

/// Names a log and the documents that belong to it. Keys that differ in any part reach nothing of each other.
struct LogKey {
  std::string tenant;
  LogKind kind = LogKind::session;
  std::string id;

  auto operator<=>(const LogKey&) const = default;
};

/// A session's log has `none`, or `paused` while an unfinished run has it, which keeps it from expiring.
BOOST_DEFINE_ENUM_CLASS(RunStatus, none, queued, running, paused, finished, failed)

std::string_view to_string(RunStatus status);

/// What a log has besides its entries.
struct LogState {
  RunStatus status = RunStatus::none;
  std::string agent{};
  std::string meta{};  ///< Opaque to the store.
  /// The session of an unfinished run, and whether the run has reserved it. Only a store with a coordinator keeps them.
  std::string session_id{};
  bool has_session = false;

  bool operator==(const LogState&) const = default;
};

struct LogInfo {
  LogKey key;
  std::size_t length = 0;
  LogState state{};
  std::chrono::system_clock::time_point updated{};  ///< When it was made, or last given entries or a state.
};

struct LogWrite {
  LogKey key;
  /// Where `entries` start; never past the log's end. An entry that is there already stays, so a write may be repeated.
  std::size_t position = 0;
  std::vector<std::string> entries{};
  std::optional<LogState> state{};  ///< Unchanged if not set.
  /// These two are set only for a store with a coordinator. If the run's inbox has more messages than `inbox_length`,
  /// the commit does nothing and returns false, unless it repeats a release.
  std::optional<std::size_t> inbox_length{};
  /// With a `state` that is queued or paused: no worker claims the run for this long. The next claim for its agent then
  /// queues it. Every write that has a `state` replaces the earlier delay.
  std::optional<Duration> delay{};
  /// Ascends with each commit of one owner. Unless it is 0, a store with a coordinator refuses the commit if the log
  /// has had a higher one since that owner claimed it, so that a delayed repetition cannot restore an older state.
  std::size_t commit_number = 0;
};

/// Who writes, and for how long others must then keep off. `owner` is unique to one attempt at a run.
struct Lease {
  std::string owner;
  Duration time{};
};

struct DocumentKey {
  LogKey scope;
  std::string space;
  std::string key;
};

/// The keys of a session's documents in this space are the ids of runs, of the same tenant, that belong to the session.
/// A store that removes or expires the session also removes those runs and their documents, even under a lease.
inline constexpr std::string_view owned_runs_space = "libagent.runs";

struct Document {
  std::string key;
  std::string value;
};

class BaseCoordinator;

/// Where sessions, run journals and structured data are kept: append-only logs that one owner writes at a time, and
/// documents. `testing::check_memory` tests an implementation against these contracts.
///
/// All texts are UTF-8 without NUL; ids and keys compare by their bytes. Calls come from any thread and execution
/// context, and must not block it. The store and the arguments outlive each call. A write is durable once it returns;
/// one that threw or was cancelled may have happened, whole. Failures are `Error`s with the code `store`, or
/// `limit_exceeded` when the store is full.
class BaseMemory {
 public:
  BaseMemory() = default;
  BaseMemory(const BaseMemory&) = delete;
  BaseMemory& operator=(const BaseMemory&) = delete;
  virtual ~BaseMemory() = default;

  /// Makes the lease's owner the log's, first making an empty log if there is none. Nothing if another owner's lease is
  /// still running. A store may end a lease early if it knows that the owner's process is dead.
  virtual boost::asio::awaitable<std::optional<LogInfo>> claim(const LogKey& key, const Lease& lease) = 0;

  /// Claims up to `limit` of the runs of `agent`, of any tenant, that are queued or running and have no running lease;
  /// oldest first.
  virtual boost::asio::awaitable<std::vector<LogInfo>> claim_runs(const std::string& agent, const Lease& lease,
                                                                  std::size_t limit) = 0;

  /// Applies all of `writes` and renews the lease on their logs, or does nothing and returns false if any is no longer
  /// the owner's: because another has claimed it, or because it is gone. An expired lease that nobody took still
  /// counts. A log has at most one write, and a write past its log's end throws.
  ///
  /// A lease of no time releases the logs, and removes any that is empty. Repeating such a commit succeeds until
  /// another owner claims the log, but after it the owner's other commits are refused. So a release that
  /// writes no entries at position 0 accepts a log that is gone.
  virtual boost::asio::awaitable<bool> commit(const std::vector<LogWrite>& writes, const Lease& lease) = 0;

  /// Up to `limit` entries from `position` on.
  virtual boost::asio::awaitable<std::vector<std::string>> read(const LogKey& key, std::size_t position,
                                                                std::size_t limit) = 0;
  /// Nothing for a log that is missing or empty.
  virtual boost::asio::awaitable<std::optional<LogInfo>> find(const LogKey& key) = 0;
  /// Up to `limit` logs that are not empty, of `after`'s tenant and kind, whose ids follow `after.id`, by id.
  virtual boost::asio::awaitable<std::vector<LogInfo>> list(const LogKey& after, std::size_t limit) = 0;

  /// Removes the log, if there is one, and the key's documents. Does nothing and returns false while a lease is
  /// running.
  virtual boost::asio::awaitable<bool> remove(const LogKey& key) = 0;
  /// Removes, with their documents, the logs of this kind that were last updated `age` ago or earlier, and returns how
  /// many. Spares those with a running lease and those that are queued, running or paused. Of every tenant, unless one
  /// is given.
  virtual boost::asio::awaitable<std::size_t> expire(LogKind kind, Duration age,
                                                     const std::optional<std::string>& tenant) = 0;

  virtual boost::asio::awaitable<void> put(const DocumentKey& key, const std::string& value) = 0;
  virtual boost::asio::awaitable<std::optional<std::string>> get(const DocumentKey& key) = 0;
  /// False if there was none.
  virtual boost::asio::awaitable<bool> erase(const DocumentKey& key) = 0;
  /// Up to `limit` documents of `after`'s scope and space whose keys follow `after.key`, by key.
  virtual boost::asio::awaitable<std::vector<Document>> scan(const DocumentKey& after, std::size_t limit) = 0;

  /// The operations that control runs across processes, or null if the store has none. It lives as long as the store.
  virtual BaseCoordinator* get_coordinator() { return nullptr; }
};

/// A cheap shared handle to a store.
using Memory = std::shared_ptr<BaseMemory>;

inline constexpr std::size_t max_id_bytes = 512;

/// Throws `Error` with `invalid_config`, naming `what`, unless every store can hold `id` as a tenant, an id or a key.
void check_id(std::string_view what, std::string_view id);

}  // namespace libagent
