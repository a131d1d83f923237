#pragma once

#include "agent/durable/session_log.hpp"
#include "agent/state/final_status.hpp"

namespace libagent::detail {

/// Stores the records of a run, and owns the log of its session. Used from one strand.
class Journal {
 public:
  Journal(LogWriter::Options options, RunState& state)
      : writer_(std::make_shared<LogWriter>(std::move(options))), state_(state), session_(*writer_, state) {}

  /// Waits for the journal's lease, and replays its entries into the state. Returns `none` if there is no such run.
  asio::awaitable<RunStatus> load();
  /// Stores every later record. A new run starts with a snapshot of its state. Call it only after `load`.
  void start_writing();
  /// From now on, each commit records the messages that the store's inbox has received.
  void start_reading_inbox();
  LogWriter& get_writer() const { return *writer_; }

  JournalState get_state() const { return journal_state_; }
  bool is_writing() const { return journal_state_ >= JournalState::writing; }
  SessionLog& get_session() { return session_; }

  /// Stores a record of the run at `path`. Returns its cursor, or 0 if the journal is not writing.
  std::size_t append(const record::Record& change, const record::Path& path);
  /// Stores and applies a record of the root run.
  std::size_t record(record::Record change);
  void record_interrupted_calls();
  /// A session receives the run's messages, so with a session the open calls get results first.
  void record_failure(const Error& error);
  /// For an attempt that leaves its run to another. Stores the usage since the last entry, as of a cancelled request.
  void record_unstored_usage(const Error& error);
  /// Records what no model may see again, now that the run has failed with `error`. See `plan_withholding`.
  void record_rejection(const Error& error, bool has_model);
  /// Unless the journal is writing, commits the run's calls and results to its session.
  asio::awaitable<void> commit() { return is_writing() ? writer_->commit() : session_.commit_progress(); }
  void set_commit_failed() {
    if (is_writing()) journal_state_ = JournalState::commit_failed;
  }

  /// Commits the status and releases the leases. With `finished` or `failed`, also appends the run's messages to its
  /// session. Must be awaited, uncancelled, however the run ends. Returns false instead of finishing a run that has
  /// unread input.
  asio::awaitable<bool> close(FinalStatus final_status);

 private:
  LogState make_log_state(RunStatus status) const;
  void prepare_close(const FinalStatus& final_status);
  std::size_t append_entry(const record::Record& change, const record::Totals& totals, const record::Path& path);

  std::shared_ptr<LogWriter> writer_;
  RunState& state_;
  SessionLog session_;
  JournalState journal_state_ = JournalState::unloaded;
  std::int64_t stored_token_count_ = 0;
  bool had_session_ = false;  // Whether the run had reserved its session at `load`.
};

}  // namespace libagent::detail
