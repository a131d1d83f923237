#pragma once

#include "core/store/in_memory_log.hpp"

#include <map>
#include <mutex>
#include <tuple>

namespace libagent::in_memory {

using DocumentPath = std::tuple<LogKey, std::string, std::string>;  ///< A scope, a space and a key.

inline DocumentPath make_document_path(const DocumentKey& key) { return {key.scope, key.space, key.key}; }

/// Each index's views refer to the log that they map to.
struct LogIndexes {
  template <class... Columns>
  using Index = std::map<std::tuple<Columns...>, Log*>;

  Index<std::string_view, std::size_t> runnable;                              ///< By agent and number.
  Index<std::string_view, std::string_view, std::size_t> runnable_of_tenant;  ///< By agent, tenant and number.
  Index<std::string_view, Clock::time_point, std::size_t> delayed;            ///< By agent, due time and number.
  /// By tenant, session id, `!has_session` and number.
  Index<std::string_view, std::string_view, bool, std::size_t> of_session;
  Index<RunStatus, LogKind, std::string_view, std::string_view> by_status;  ///< By status, kind, tenant and id.
};

/// The data of the in-memory store, with its indexes and its size. Every other member needs the result of `lock`.
class Tables {
 public:
  explicit Tables(std::size_t max_bytes) : max_bytes_(max_bytes) {}

  std::unique_lock<std::mutex> lock() { return std::unique_lock(mutex_); }
  /// Accounts for a change of size. Throws `Error` with `limit_exceeded` if growth would exceed `max_bytes`.
  void resize(std::size_t freed_bytes, std::size_t added_bytes);

  const std::map<LogKey, Log>& get_logs() const { return logs_; }
  const LogIndexes& get_indexes() const { return indexes_; }
  /// Returns null if there is none.
  Log* find_log(const LogKey& key);
  Log& find_or_create_log(const LogKey& key);
  /// The caller accounts for the size of `state.meta`.
  void set_state(Log& log, LogState state, std::optional<Clock::time_point> due);
  /// Gives the status `queued` to the runs of `agent` whose delay has passed.
  void promote_due_runs(std::string_view agent);
  void remove_log(const LogKey& key);

  const std::map<DocumentPath, std::string>& get_documents() const { return documents_; }
  /// Stores all of the documents, or none.
  void put_documents(std::vector<std::pair<DocumentPath, std::string>> documents);
  bool erase_document(const DocumentPath& path);

  /// Removes a log with its documents and, for a session, with the runs that it owns.
  void remove_scope(const LogKey& key);
  /// Removes one log or document of `tenant`. Returns false if there is none.
  bool remove_next_of_tenant(const std::string& tenant);

 private:
  void update_indexes(Log& log, bool is_present);

  std::mutex mutex_;
  std::size_t max_bytes_;
  std::size_t used_bytes_ = 0;
  std::size_t last_number_ = 0;
  std::map<LogKey, Log> logs_;
  LogIndexes indexes_;
  std::map<DocumentPath, std::string> documents_;
};

}  // namespace libagent::in_memory
