#include "agent/durable/open_step.hpp"
#include "agent/durable/session_history.hpp"
#include "agent/durable/stored_logs.hpp"

#include <libagent/agent/sessions.hpp>

namespace libagent {
namespace {

using SessionEdit = std::function<asio::awaitable<void>(LogWriter&, const LogInfo&)>;

asio::awaitable<void> edit_and_release(Memory memory, LogKey key, const SessionEdit& edit) {
  // Long enough for a turn that was just cancelled to end.
  constexpr Duration lock_wait = std::chrono::seconds(2);
  const auto writer = std::make_shared<LogWriter>(LogWriter::Options{std::move(memory), {}, lock_wait});
  std::exception_ptr failure;
  try {
    const LogInfo session = co_await writer->claim(key);
    co_await edit(*writer, session);
  } catch (...) {
    failure = std::current_exception();
  }
  co_await asio::this_coro::reset_cancellation_state(asio::disable_cancellation());
  const LogWriter::Closing closing;
  co_await writer->close(closing);
  if (failure) std::rethrow_exception(failure);
}

// Applies `edit` under the session's lease.
asio::awaitable<void> edit_session(Memory memory, LogKey key, const SessionEdit& edit) {
  check_id("session_id", key.id);
  if (key.id.empty()) throw Error(ErrorCode::invalid_config, "session_id is empty");
  const auto task = std::make_shared<CancellableTask>(co_await asio::this_coro::executor);
  auto work = edit_and_release(std::move(memory), std::move(key), edit);
  co_await task->run(std::move(work));
}

// Replaces the log's entries from `length` on and its metadata, and releases it.
asio::awaitable<void> commit_truncation(LogWriter& writer, LogKey key, std::size_t length, SessionMetadata metadata) {
  const std::string meta = make_session_state(metadata).meta;
  const bool is_owner =
      co_await writer.options.memory->get_coordinator()->truncate_log(key, length, meta, writer.get_lease().owner);
  writer.stop_renewing(LogKind::session);
  if (!is_owner) throw Error(ErrorCode::conflict, describe_log(key) + " is in use", {.retryable = true});
}

// Returns the largest length up to `message_count` that separates no call from its result.
asio::awaitable<std::size_t> find_boundary(Memory memory, const LogInfo& session, std::size_t message_count) {
  if (message_count == 0 || message_count >= session.length) co_return std::min(message_count, session.length);
  const auto next = co_await read_entries(memory, session.key, message_count, 1);
  co_return record::decode_message(next.front()).role() == Role::tool ? message_count - 1 : message_count;
}

// Returns the metadata of the session's first `length` messages. The next turn chooses its window again.
SessionMetadata truncate_metadata(const SessionMetadata& stored, std::size_t length) {
  SessionMetadata metadata{.compacted = stored.compacted, .truncation_count = stored.truncation_count + 1};
  record::Compacted& compacted = metadata.compacted;
  if (compacted.position > length) {
    compacted.position = 0;
    compacted.summary.clear();
  }
  if (compacted.too_long_before > length) compacted.too_long_before = 0;
  for (record::Reduction& reduction : compacted.reductions) reduction.to = std::min(reduction.to, length);
  std::erase_if(compacted.reductions,
                [](const record::Reduction& reduction) { return reduction.from >= reduction.to; });
  return metadata;
}

asio::awaitable<std::size_t> truncate_stored_session(Memory memory, LogKey key, std::size_t message_count) {
  require_coordinator(*memory, "truncate_session");
  std::size_t length = 0;
  const SessionEdit edit = [&](LogWriter& writer, const LogInfo& session) -> asio::awaitable<void> {
    const SessionMetadata stored = parse_session_metadata(session);
    const auto holder = co_await find_holder(memory, key.tenant, stored.run);
    if (holder) throw_session_reserved(key, stored.run, false);
    length = co_await find_boundary(memory, session, message_count);
    if (length == session.length && length > 0) co_return;
    const DocumentKey checkpoint_key = make_checkpoint_key(key);
    co_await memory->erase(checkpoint_key);
    co_await erase_step_documents(memory, key, stored.open_step_documents);
    co_await commit_truncation(writer, key, length, truncate_metadata(stored, length));
  };
  co_await edit_session(memory, key, edit);
  co_return length;
}

struct SessionPrefix {
  std::vector<std::string> entries{};
  SessionMetadata metadata{};
};

// Takes no lease, so that a running turn neither delays it nor is delayed. Such a turn only appends.
asio::awaitable<SessionPrefix> read_prefix(Memory memory, LogKey key, std::size_t message_count) {
  for (auto source = co_await find_log(memory, key); source;) {
    const SessionMetadata stored = parse_session_metadata(*source);
    SessionPrefix prefix;
    std::exception_ptr failure;
    try {
      const std::size_t length = co_await find_boundary(memory, *source, message_count);
      prefix.entries = co_await read_entries(memory, key, 0, length);
      prefix.metadata = truncate_metadata(stored, length);
      if (message_count > source->length) {
        auto step = co_await load_open_step(memory, key, stored);
        if (length + step.size() <= message_count) std::ranges::move(step, std::back_inserter(prefix.entries));
      }
    } catch (const Error&) {
      failure = std::current_exception();
    }
    source = co_await memory->find(key);
    if (!source || parse_session_metadata(*source).truncation_count != stored.truncation_count) continue;
    if (failure) std::rethrow_exception(failure);
    co_return prefix;
  }
  throw Error(ErrorCode::not_found, "there is no session '" + key.id + "'");
}

asio::awaitable<std::size_t> fork_stored_session(Memory memory, LogKey source, LogKey target,
                                                 std::size_t message_count) {
  BaseCoordinator& coordinator = require_coordinator(*memory, "fork_session");
  SessionPrefix prefix = co_await read_prefix(memory, source, message_count);
  const std::size_t length = prefix.entries.size();
  const SessionEdit edit = [&](LogWriter& writer, const LogInfo& session) -> asio::awaitable<void> {
    if (session.length > 0) throw Error(ErrorCode::conflict, describe_log(target) + " already has messages");
    co_await coordinator.copy_documents(source, target);
    if (length == 0) co_return co_await commit_truncation(writer, target, 0, prefix.metadata);
    for (std::string& entry : prefix.entries) writer.append(LogKind::session, std::move(entry));
    writer.set_state(LogKind::session, make_session_state(prefix.metadata));
  };
  co_await edit_session(memory, target, edit);
  co_return length;
}

}  // namespace

asio::awaitable<std::size_t> Sessions::truncate_session(std::string id, std::size_t message_count) const {
  return truncate_stored_session(memory_, {tenant_, LogKind::session, std::move(id)}, message_count);
}

asio::awaitable<std::size_t> Sessions::fork_session(std::string source_id, std::string target_id,
                                                    std::size_t message_count) const {
  return fork_stored_session(memory_, {tenant_, LogKind::session, std::move(source_id)},
                             {tenant_, LogKind::session, std::move(target_id)}, message_count);
}

}  // namespace libagent
