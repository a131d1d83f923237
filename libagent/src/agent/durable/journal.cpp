#include "agent/durable/journal.hpp"

#include "agent/durable/stored_logs.hpp"
#include "agent/state/replay.hpp"
#include "agent/state/suspension.hpp"
#include "agent/view/rejection.hpp"
#include "support/async/offload.hpp"
#include "support/text/message_size.hpp"

namespace libagent::detail {
namespace {

std::size_t count_message_bytes(const record::Record& change) {
  if (const auto* appended = std::get_if<record::MessageAppended>(&change))
    return measure_size(appended->message).get_total_bytes();
  if (const auto* submitted = std::get_if<record::ResultSubmitted>(&change))
    return measure_size(submitted->result).get_total_bytes();
  const auto* ended = std::get_if<record::CallEnded>(&change);
  if (ended == nullptr) return 0;
  return measure_size(ended->result).get_total_bytes() + measure_size(ended->added).get_total_bytes();
}

}  // namespace

asio::awaitable<RunStatus> Journal::load() {
  const LogKey& key = writer_->options.run_key;
  check_id("run_id", key.id);
  check_id("tenant", key.tenant);
  const LogInfo log = co_await writer_->claim(key);
  journal_state_ = log.length == 0 ? JournalState::absent : JournalState::unreadable;
  if (log.length == 0) co_return RunStatus::none;
  state_.apply(record::Started{.agent = log.state.agent});  // `close` needs the name even if the replay fails.
  auto entries = co_await read_entries(writer_->options.memory, key, 0, log.length);
  auto replaying = replay_off_loop(std::move(entries));
  state_ = co_await std::move(replaying);
  stored_token_count_ = state_.usage.total_tokens();
  // A writer whose store handle has no coordinator does not set `has_session`.
  const bool has_started = log.state.status == RunStatus::running || log.state.status == RunStatus::paused;
  had_session_ = log.state.has_session || (has_started && state_.session_position);
  journal_state_ = JournalState::loaded;
  co_return log.state.status;
}

void Journal::start_writing() {
  if (is_writing() || journal_state_ == JournalState::unreadable) return;
  if (std::exchange(journal_state_, JournalState::writing) != JournalState::loaded) {
    if (session_.is_attached())
      state_.apply(record::Attached{state_.session_position.value(), session_.get_saved_count()});
    for (const auto& entry : make_snapshot(state_)) {
      // Messages are stored with step 0, which keeps those of an earlier conversation out of the run's events.
      const bool is_message = entry.path.empty() && std::holds_alternative<record::MessageAppended>(entry.record);
      append_entry(entry.record, is_message ? record::Totals() : entry.totals, entry.path);
    }
  } else if (session_.get_state() == SessionLog::State::attached) {
    append(record::Attached{state_.session_position.value()}, {});
  }
  writer_->set_state(LogKind::run, make_log_state(RunStatus::running));
  if (session_.is_attached()) session_.reserve();
}

void Journal::start_reading_inbox() {
  writer_->start_reading_inbox(state_.inbox_position,
                               [this](std::string text) { record(record::InputReceived{std::move(text), true}); });
}

LogState Journal::make_log_state(RunStatus status) const {
  if (is_terminal(status) || writer_->options.memory->get_coordinator() == nullptr) return {status, state_.start.agent};
  return {status, state_.start.agent, "", state_.start.session_id, had_session_ || session_.is_attached()};
}

std::size_t Journal::append_entry(const record::Record& change, const record::Totals& totals,
                                  const record::Path& path) {
  stored_token_count_ = totals.usage.total_tokens();
  if (count_message_bytes(change) <= max_inline_bytes)
    return writer_->append(LogKind::run, record::encode(change, totals, path));
  return writer_->append_large(LogKind::run,
                               [change = change, totals, path = path] { return record::encode(change, totals, path); });
}

std::size_t Journal::append(const record::Record& change, const record::Path& path) {
  return is_writing() ? append_entry(change, state_, path) : 0;
}

std::size_t Journal::record(record::Record change) {
  const std::size_t cursor = append(change, {});
  state_.apply(std::move(change));
  return cursor;
}

void Journal::record_interrupted_calls() {
  if (session_.is_attached() && is_crew_without_effect(state_)) state_.apply(plan_crew_turn_omission(state_));
  for (auto& ended : state_.make_interrupted_results()) record(std::move(ended));
}

void Journal::record_failure(const Error& error) {
  if (session_.is_attached()) record_interrupted_calls();
  const std::size_t saved = session_.is_attached() ? state_.get_own_messages().size()
                                                   : std::max(state_.last_failure.saved, session_.get_saved_count());
  record(record::Failed{error.code(), error.what(), saved});
}

void Journal::record_unstored_usage(const Error& error) {
  if (journal_state_ == JournalState::writing && state_.usage.total_tokens() != stored_token_count_)
    record(record::Failed{error.code(), error.what(), state_.last_failure.saved});
}

void Journal::record_rejection(const Error& error, bool has_model) {
  auto withholding = plan_withholding(state_, error, has_model);
  if (!withholding) return;
  // A bad request may be the fault of the settings, so the run itself sends the same input again if it is resumed.
  if (is_content_rejection(error)) append(*withholding, {});
  state_.apply(std::move(*withholding));
}

void Journal::prepare_close(const FinalStatus& final_status) {
  const RunStatus status = final_status.status;
  if (status != RunStatus::none && (is_writing() || journal_state_ == JournalState::unreadable)) {
    // A worker continues a paused run once all its calls have timed out.
    const bool wakes = status == RunStatus::paused && writer_->options.memory->get_coordinator() != nullptr;
    writer_->set_state(LogKind::run, make_log_state(status),
                       wakes ? get_time_until_expiry(get_pending_calls(state_)) : final_status.delay);
  }
  if (session_.is_attached() && is_terminal(status)) session_.append_turn();
}

asio::awaitable<bool> Journal::close(FinalStatus final_status) {
  const bool is_finishing = final_status.status == RunStatus::finished && is_writing();
  if (is_finishing && !state_.unread_input.empty()) co_return false;
  if (final_status.keeps_lease) writer_->stop_renewing(LogKind::run);
  LogWriter::Closing closing;
  closing.prepare = [&] { prepare_close(final_status); };
  closing.requires_empty_inbox = is_finishing;
  // If the store is full, a worker fails the run. Workers would otherwise repeat a request whose reply cannot be
  // stored.
  if (!writer_->options.worker_lease.empty()) {
    closing.states_if_full[LogKind::run] = make_log_state(RunStatus::failed);
    if (session_.get_state() != SessionLog::State::detached)
      closing.states_if_full[LogKind::session] = session_.make_unreserved_state();
  }
  const std::size_t saved_count = session_.get_saved_count();
  const bool is_closed = co_await writer_->close(closing);
  if (!is_closed) session_.restore_saved_count(saved_count);
  co_return is_closed;
}

}  // namespace libagent::detail
