#pragma once

#include "agent/durable/log_writer.hpp"
#include "agent/durable/open_step.hpp"
#include "agent/durable/session_history.hpp"

#include <libagent/agent/config.hpp>

namespace libagent::detail {

/// A run's access to the log of its session. Used from one strand.
class SessionLog {
 public:
  enum class State { detached, attached, reattached /* by a later attempt */, released };

  SessionLog(LogWriter& writer, RunState& run) : writer_(writer), run_(run), open_step_(writer, run) {}

  /// Waits for the session's lease, and ends the last step of a turn that was killed. With a `policy`, also loads as
  /// much of the history into the run's state as that may show. `compacts` is whether the run moves its window itself.
  asio::awaitable<void> attach(const ContextPolicy* policy, bool compacts);
  State get_state() const { return state_; }
  bool is_attached() const { return state_ == State::attached || state_ == State::reattached; }
  std::size_t get_saved_count() const { return saved_count_; }
  /// For a writer that has discarded what `append_turn` appended.
  void restore_saved_count(std::size_t count) { saved_count_ = count; }
  OpenStep& get_open_step() { return open_step_; }

  /// Reserves the session for a durable run until that run ends, even while the run holds no lease.
  void reserve();
  /// Makes the run's journal part of the session, so that the store removes it with the session.
  asio::awaitable<void> adopt_journal();
  /// Commits the calls and results so far of a run that has no journal. A crew's first call is left unsaved until its
  /// member starts a call, so that a query that got no reply leaves no trace.
  asio::awaitable<void> commit_progress();
  bool has_unsaved_progress() const { return has_unsaved_progress_; }
  /// Erases the open step's documents. With `stores_checkpoint`, also stores a checkpoint if that saves later turns
  /// much loading. A failure of the store is ignored.
  asio::awaitable<void> try_update_documents(bool stores_checkpoint);
  /// Appends the run's remaining messages, and ends the reservation.
  void append_turn();
  /// Ends the reservation of a run that failed before `attach`. The session gets the run's calls as after a kill, so
  /// that a next turn sees them, while the open ones stay open for a retry.
  asio::awaitable<void> try_release();
  /// Returns the log state that ends the reservation and changes nothing else.
  LogState make_unreserved_state() const;

 private:
  LogKey make_key() const { return {writer_.options.run_key.tenant, LogKind::session, run_.start.session_id}; }
  asio::awaitable<LogInfo> claim(LogKey key);
  asio::awaitable<void> check_is_unchanged(const LogInfo& session);
  void restore_view(const ContextPolicy& policy, std::size_t position, bool compacts);
  void append_messages(std::size_t end);
  void append_ended_steps();
  /// Whether the run can return to the queue, and so need not wait for its session.
  bool is_queued_turn() const;
  asio::awaitable<void> wait_for_holder(const LogKey& session, const LogInfo& holder);
  asio::awaitable<void> append_stored_step();
  void store_metadata(std::string reserving_run_id, bool has_open_step = false);

  LogWriter& writer_;
  RunState& run_;
  OpenStep open_step_;
  State state_ = State::detached;
  bool summarize_ = false;  // From the `ContextPolicy`.
  bool has_unsaved_progress_ = false;
  std::size_t saved_count_ = 0;  // How many of the run's messages the session has.
  SessionMetadata stored_;       // As it was at `attach`.
  SessionWindow window_;         // Its `bytes` exclude the run's own messages.
  LoadedHistory loaded_;         // Its entries have moved to the run's state.
};

}  // namespace libagent::detail
