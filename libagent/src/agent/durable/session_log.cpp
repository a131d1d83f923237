#include "agent/durable/session_log.hpp"

#include "agent/durable/run_edit.hpp"
#include "agent/durable/stored_logs.hpp"
#include "agent/view/reduction.hpp"
#include "agent/view/rejection.hpp"
#include "support/async/offload.hpp"
#include "support/text/message_size.hpp"

#include <cstdint>

namespace libagent::detail {
namespace {

// Returns how many of the run's messages its earlier attempts have appended to the session.
std::size_t count_saved_messages(const RunState& run) {
  return std::max({std::size_t{1}, run.attached_saved_count, run.last_failure.saved});
}

std::vector<std::size_t> find_large_positions(const RunState& run) {
  std::vector<std::size_t> positions;
  for (std::size_t index = 0; index < run.messages.size(); ++index) {
    if (measure_size(run.messages[index]).get_total_bytes() > max_inline_bytes)
      positions.push_back(run.get_position(index).value);
  }
  return positions;
}

asio::awaitable<bool> is_entry_of_message(std::string entry, const Message& message) {
  const std::size_t bytes = entry.size();
  return offload_if_large(bytes, [entry = std::move(entry), message] {
    return record::encode(record::decode_message(entry)) == record::encode(message);
  });
}

}  // namespace

// Returns when the session may be free of the unfinished run `holder`, or throws `conflict`.
asio::awaitable<void> SessionLog::wait_for_holder(const LogKey& session, const LogInfo& holder) {
  const Memory& memory = writer_.options.memory;
  const bool is_worker = !writer_.options.worker_lease.empty();
  bool can_wait = is_worker && holder.state.status != RunStatus::paused;  // Workers take over an interrupted run.
  if (!is_worker && holder.state.status == RunStatus::running) {
    // The host gave no run_id to a turn that the session owns, and so does not expect to resume it after a crash.
    const DocumentKey ownership_key{session, std::string(owned_runs_space), holder.key.id};
    const auto ownership = co_await memory->get(ownership_key);
    can_wait = ownership.has_value();
  }
  if (!can_wait || is_queued_turn()) throw_session_reserved(session, holder.key.id, is_queued_turn());
  if (!is_worker) {
    const Error error(ErrorCode::cancelled, "the run was interrupted, and its session has continued");
    const bool is_ended = co_await try_end_interrupted_run(memory, holder.key, error);
    if (is_ended) co_return;
  }
  co_await writer_.wait_before_retry(session);
}

bool SessionLog::is_queued_turn() const {
  return !writer_.options.worker_lease.empty() && writer_.options.memory->get_coordinator() != nullptr;
}

asio::awaitable<LogInfo> SessionLog::claim(LogKey key) {
  for (;;) {
    auto session = co_await writer_.try_claim(key);
    if (!session) {
      if (is_queued_turn()) throw Error(ErrorCode::conflict, describe_log(key) + " is in use", {.retryable = true});
      co_await writer_.wait_before_retry(key);
      continue;
    }
    stored_ = parse_session_metadata(*session);
    if (stored_.run == writer_.options.run_key.id) co_return std::move(*session);
    const auto holder = co_await find_holder(writer_.options.memory, key.tenant, stored_.run);
    if (!holder) co_return std::move(*session);
    co_await writer_.release_lease(LogKind::session);
    co_await wait_for_holder(key, *holder);
  }
}

// Ends the last step of a turn that was killed.
asio::awaitable<void> SessionLog::append_stored_step() {
  auto entries = co_await load_open_step(writer_.options.memory, make_key(), stored_);
  for (auto& entry : entries) writer_.append(LogKind::session, std::move(entry));
  stored_.open_step.clear();
  const std::vector<std::string> document_keys = std::exchange(stored_.open_step_documents, {});
  writer_.set_state(LogKind::session, make_unreserved_state());
  co_await writer_.commit();
  const Memory store = writer_.fence_store(LogKind::session);
  co_await erase_step_documents(store, make_key(), document_keys);
}

asio::awaitable<void> SessionLog::check_is_unchanged(const LogInfo& session) {
  if (run_.session_position.value() + saved_count_ == session.length) {
    // The session may have been removed, and its id reused for another conversation of the same length.
    auto last = co_await read_entries(writer_.options.memory, session.key, session.length - 1, 1);
    auto comparing = is_entry_of_message(std::move(last.front()), run_.get_own_messages()[saved_count_ - 1]);
    const bool is_unchanged = co_await std::move(comparing);
    if (is_unchanged) co_return;
  }
  throw Error(ErrorCode::conflict,
              describe_log(session.key) + " has changed since this run stopped, so it cannot resume");
}

// Merges the session's compaction into the run's, and chooses the window to load.
void SessionLog::restore_view(const ContextPolicy& policy, std::size_t position, bool compacts) {
  summarize_ = policy.summarize;
  const std::vector<std::size_t> limits{policy.max_messages, policy.max_tokens.value_or(0), policy.max_bytes,
                                        summarize_ ? 1U : 0U};
  const bool is_same_policy = window_.limits == limits;
  if (!is_same_policy) window_ = {.limits = limits, .bytes = position == 0 ? 0 : SIZE_MAX};

  record::Compacted compacted = run_.compacted;
  if (summarize_ && stored_.compacted.position > compacted.position) {
    compacted.position = stored_.compacted.position;
    compacted.summary = stored_.compacted.summary;
  }
  for (record::Reduction reduction : stored_.compacted.reductions) {
    // If the run is resuming, its journal has what still applies to its own messages.
    reduction.to = std::min(reduction.to, position);
    if (is_same_policy || !reduction.by_policy) add_reduction(compacted.reductions, reduction);
  }

  // A summary needs every message that it does not cover yet.
  if (!summarize_) {
    window_.start = std::max(window_.start, stored_.compacted.too_long_before);
    const bool is_too_long = position - std::min(position, window_.start) > policy.max_messages;
    if (is_too_long && !is_same_policy) window_.start = position - policy.max_messages;
    if (is_too_long && is_same_policy && !compacts) window_.start = position - policy.max_messages / 2;
  }
  window_.start = std::min(position, std::max(window_.start, compacted.position));
  run_.apply(std::move(compacted));
}

asio::awaitable<void> SessionLog::attach(const ContextPolicy* policy, bool compacts) {
  const LogKey key = make_key();
  check_id("tenant", key.tenant);
  const LogInfo session = co_await claim(key);
  const bool is_reattaching = run_.session_position.has_value();
  saved_count_ = is_reattaching ? count_saved_messages(run_) : 0;
  if (is_reattaching) co_await check_is_unchanged(session);
  const std::size_t position = run_.session_position.value_or(session.length + stored_.open_step.size());
  if (!is_reattaching && !stored_.open_step.empty()) co_await append_stored_step();
  window_ = stored_.window;
  if (policy != nullptr) {
    restore_view(*policy, position, compacts);
    loaded_ = co_await load_history(writer_.options.memory, key, window_, position, run_.compacted, policy->max_bytes);
    window_.bytes = loaded_.bytes;
    if (!loaded_.entries.empty()) window_.start = loaded_.entries.front().position.value;
  } else {
    record::Compacted compacted = stored_.compacted;
    compacted.position = 0;
    for (const auto& reduction : run_.compacted.reductions) add_reduction(compacted.reductions, reduction);
    run_.apply(std::move(compacted));
  }
  state_ = is_reattaching ? State::reattached : State::attached;
  run_.apply(record::Attached{position, run_.attached_saved_count});
  run_.apply(record::HistoryLoaded{std::exchange(loaded_.entries, {})});
}

void SessionLog::store_metadata(std::string reserving_run_id, bool has_open_step) {
  SessionMetadata metadata{.run = std::move(reserving_run_id),
                           .compacted = summarize_ ? run_.compacted : stored_.compacted,
                           .window = window_,
                           .truncation_count = stored_.truncation_count};
  if (has_open_step) open_step_.encode(metadata);
  metadata.compacted.too_long_before = std::max(run_.compacted.too_long_before, stored_.compacted.too_long_before);
  metadata.compacted.reductions = run_.compacted.reductions;
  metadata.compacted.event.reset();
  metadata.window.start = std::max(window_.start, run_.compacted.position);
  metadata.window.bytes += measure_size(run_.get_own_messages()).get_total_bytes();
  metadata.window.large_positions = find_large_positions(run_);
  writer_.set_state(LogKind::session, make_session_state(metadata));
}

// Appends the run's messages up to `end`, which counts from its query.
void SessionLog::append_messages(std::size_t end) {
  for (; saved_count_ < end; ++saved_count_) {
    const Message& message = run_.get_own_messages()[saved_count_];
    const bool is_query = saved_count_ == 0;
    if (measure_size(message).get_total_bytes() <= max_inline_bytes) {
      writer_.append(LogKind::session, record::encode_session_entry(message, is_query));
    } else {
      writer_.append_large(LogKind::session,
                           [message, is_query] { return record::encode_session_entry(message, is_query); });
    }
  }
}

void SessionLog::append_ended_steps() {
  append_messages(run_.get_own_messages().size() - (run_.open_calls.empty() ? 0 : 1));
}

void SessionLog::reserve() {
  store_metadata(writer_.options.run_key.id);
  // The query is appended immediately, because the store removes an empty log, and its metadata, with the lease.
  append_messages(1);
}

asio::awaitable<void> SessionLog::adopt_journal() {
  const DocumentKey key{make_key(), std::string(owned_runs_space), writer_.options.run_key.id};
  const std::string value = "true";
  const Memory store = writer_.fence_store(LogKind::session);
  co_await store->put(key, value);
}

asio::awaitable<void> SessionLog::commit_progress() {
  if (run_.ended_call_count > 0 && !run_.open_calls.empty()) co_await open_step_.store_documents(make_key());
  has_unsaved_progress_ = true;
  // Parallel calls share a commit, so the open step is encoded only when that commit starts.
  const std::function<void()> prepare = [this] {
    if (is_crew_without_effect(run_) || !std::exchange(has_unsaved_progress_, false)) return;
    append_ended_steps();
    store_metadata("", true);
  };
  co_await writer_.commit(prepare);
}

asio::awaitable<void> SessionLog::try_update_documents(bool stores_checkpoint) {
  std::optional<Checkpoint> checkpoint;
  if (stores_checkpoint) checkpoint = plan_checkpoint(run_, loaded_);
  if (!checkpoint && !open_step_.has_documents()) co_return;
  try {
    co_await open_step_.erase_documents(make_key());
    if (!checkpoint) co_return;
    auto storing = store_checkpoint(writer_.fence_store(LogKind::session), make_key(), *checkpoint);
    window_.checkpoint_id = co_await std::move(storing);
  } catch (const Error&) {
    co_return;
  }
  window_.checkpoint_end = checkpoint->end;
  window_.bytes = checkpoint->window_bytes;
}

void SessionLog::append_turn() {
  append_messages(run_.get_own_messages().size());
  store_metadata("");
}

asio::awaitable<void> SessionLog::try_release() {
  try {
    const auto session = co_await writer_.try_claim(make_key());
    if (!session || parse_session_metadata(*session).run != writer_.options.run_key.id) co_return;
    stored_ = parse_session_metadata(*session);
    state_ = State::released;
    saved_count_ = count_saved_messages(run_);
    append_ended_steps();
    SessionMetadata metadata = stored_;
    metadata.run.clear();
    for (const auto& reduction : run_.compacted.reductions) add_reduction(metadata.compacted.reductions, reduction);
    open_step_.encode(metadata);
    writer_.set_state(LogKind::session, make_session_state(metadata));
  } catch (const std::exception&) {
    co_return;  // The run's failure must still be recorded. The session's next turn ends the reservation.
  }
}

LogState SessionLog::make_unreserved_state() const {
  SessionMetadata metadata = stored_;
  metadata.run.clear();
  return make_session_state(metadata);
}

}  // namespace libagent::detail
