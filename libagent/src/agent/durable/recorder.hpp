#pragma once

#include "agent/durable/journal.hpp"

namespace libagent::detail {

/// Owns the state of a run, which it changes only by applying records, and the journal of a root run.
class Recorder {
 public:
  /// `parent` and `source` are null for a root run. With a `call_index`, the parent's open call at that index holds the
  /// state, so that a later attempt can continue it.
  Recorder(Recorder* parent, const EventSource* source, std::optional<std::size_t> call_index)
      : parent_(parent),
        root_(parent != nullptr ? parent->root_ : *this),
        source_(source),
        call_index_(call_index),
        state_(call_index ? parent->state_.get_or_add_child(*call_index, source->call_id) : own_state_) {}

  const RunState& get_state() const { return state_; }
  /// Copies the state of a child run, which a later attempt may continue from.
  RunState take_state() { return parent_ != nullptr ? state_ : std::move(state_); }

  /// Applies a record, and appends it to the journal if the run is durable. Returns its cursor, or 0.
  std::size_t record(record::Record change) {
    last_cursor_ = is_durable() ? root_.journal_->append(change, make_path()) : 0;
    state_.apply(std::move(change));
    return last_cursor_;
  }
  void record(record::Transient change) { state_.apply(std::move(change)); }
  std::size_t get_last_cursor() const { return last_cursor_; }

  bool can_suspend() const { return parent_ == nullptr || call_index_; }
  bool is_durable() const { return can_suspend() && root_.journal_ && root_.journal_->is_writing(); }
  /// Whether a call is committed before it starts and after it ends: to the journal, or else to the session.
  bool commits_calls() const {
    if (is_durable()) return true;
    if (!root_.journal_) return false;
    const SessionLog& session = root_.journal_->get_session();
    return parent_ == nullptr ? session.is_attached() : session.has_unsaved_progress();
  }
  /// Null for a child run, and for a run that has not needed a store.
  Journal* get_journal() const { return journal_.get(); }
  void create_journal(LogWriter::Options options) { journal_ = std::make_unique<Journal>(std::move(options), state_); }

 private:
  record::Path make_path() const {
    if (parent_ == nullptr) return {};
    record::Path path = parent_->make_path();
    path.push_back({call_index_.value(), source_->call_id, source_->agent, state_});
    return path;
  }

  Recorder* parent_;
  Recorder& root_;
  const EventSource* source_;
  std::optional<std::size_t> call_index_;
  RunState own_state_;
  RunState& state_;
  std::unique_ptr<Journal> journal_;
  std::size_t last_cursor_ = 0;
};

}  // namespace libagent::detail
