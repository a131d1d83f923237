#pragma once

#include <libagent/core/memory.hpp>
#include <libagent/core/message.hpp>

#include <limits>

namespace libagent {

struct SessionInfo {
  std::string id;
  std::size_t messages = 0;
  std::chrono::system_clock::time_point updated{};
};

/// The sessions of one tenant in a store. A cheap handle, safe on any thread; it need not outlive its calls.
class Sessions {
 public:
  /// Throws `Error` with `invalid_config` for a null store.
  explicit Sessions(Memory memory, std::string tenant = "");

  /// By id, from the one after `after`.
  boost::asio::awaitable<std::vector<SessionInfo>> list(std::string after = "", std::size_t limit = 100) const;
  /// The stored history, which no window or summary ever cuts. Empty for an unknown session.
  boost::asio::awaitable<std::vector<Message>> read(std::string id, std::size_t from = 0,
                                                    std::size_t limit = std::numeric_limits<std::size_t>::max()) const;
  /// Keeps the first `message_count` messages, or one fewer if that would separate calls from their results, and
  /// returns how many remain. Structured data stays. Throws `Error` with `conflict` while an unfinished run has the
  /// session.
  boost::asio::awaitable<std::size_t> truncate_session(std::string id, std::size_t message_count) const;
  /// Creates `target_id` with a copy of the source's structured data and of the messages that `truncate_session` would
  /// keep, and returns their number. Throws `Error` with `not_found` or, if the target has messages, with `conflict`.
  boost::asio::awaitable<std::size_t> fork_session(std::string source_id, std::string target_id,
                                                   std::size_t message_count) const;

  /// Removes the session, its structured data, and the journals of its turns that paused without a `run_id`. Throws
  /// `Error` with `conflict` while a run is executing on it.
  boost::asio::awaitable<void> remove(std::string id) const;
  /// Removes the sessions that have not changed for `age`, and returns how many. A run that has been paused on one
  /// for that long ends first, with its pending calls denied. See also `expire_all_tenants`.
  boost::asio::awaitable<std::size_t> expire(Duration age) const;

 private:
  Memory memory_;
  std::string tenant_;
};

}  // namespace libagent
