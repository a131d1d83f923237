#include "agent/durable/log_writer.hpp"

#include "agent/durable/stored_logs.hpp"
#include "support/async/async_event.hpp"
#include "support/async/offload.hpp"
#include "support/posix/random.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>

#include <cstdint>

namespace libagent::detail {
namespace {

const std::optional<LogState> no_state;

// Process-wide, because several writers may use one lease owner in sequence.
std::size_t make_commit_number() {
  static std::atomic<std::size_t> last_number = 0;
  return ++last_number;
}

}  // namespace

LogWriter::LogWriter(Options writer_options)
    : options(std::move(writer_options)),
      lease_{options.worker_lease.empty() ? make_random_id("") : options.worker_lease, options.lease_time},
      lock_deadline_(deadline_after(options.lock_wait)) {}

asio::awaitable<void> LogWriter::wait_before_retry(const LogKey& key) {
  if (get_current_time() >= lock_deadline_) throw_lock_timeout(key);
  retry_delay_ = std::min(retry_delay_ * 2, Duration(200));
  return sleep_for(std::chrono::ceil<Duration>(retry_delay_ * (0.5 + get_random_fraction() / 2)));
}

asio::awaitable<LogInfo> LogWriter::claim(LogKey key) {
  for (;;) {
    auto log = co_await try_claim(key);
    if (log) co_return std::move(*log);
    co_await wait_before_retry(key);
  }
}

void LogWriter::start_renewal(const asio::any_io_executor& executor) {
  renewal_task_ = std::make_shared<CancellableTask>(executor);
  renewal_task_->start(renew_periodically(shared_from_this()), {}, [](const std::exception_ptr& /*cancelled*/) {});
}

asio::awaitable<std::optional<LogInfo>> LogWriter::try_claim(LogKey key) {
  if (!renewal_task_) start_renewal(co_await asio::this_coro::executor);
  pending_claim_ = key;
  auto info = co_await options.memory->claim(key, lease_);
  pending_claim_.reset();
  if (info) logs_[key.kind] = LogWrite{key, info->length};
  co_return info;
}

asio::awaitable<void> LogWriter::release_lease(LogKind kind) {
  const auto permit = co_await commit_lock_.acquire();
  pending_claim_ = logs_.extract(kind).mapped().key;
  co_await try_release(*pending_claim_, no_state);
  pending_claim_.reset();
}

std::size_t LogWriter::append(LogKind kind, std::string entry) {
  LogWrite& log = logs_.at(kind);
  log.entries.push_back(std::move(entry));
  return log.position + log.entries.size();
}

std::size_t LogWriter::append_large(LogKind kind, std::function<std::string()> encode) {
  const std::size_t length = append(kind, "");
  unencoded_.push_back({kind, length - 1, std::make_shared<const std::function<std::string()>>(std::move(encode))});
  return length;
}

// The caller must hold `commit_lock_`.
asio::awaitable<void> LogWriter::encode_large_entries() {
  while (!unencoded_.empty()) {
    const UnencodedEntry next = unencoded_.front();
    auto encoding = offload_if_large(SIZE_MAX, [encode = next.encode] { return (*encode)(); });
    std::string entry = co_await std::move(encoding);
    unencoded_.erase(unencoded_.begin());
    if (!logs_.contains(next.kind)) continue;
    LogWrite& log = logs_.at(next.kind);
    log.entries.at(next.position - log.position) = std::move(entry);
  }
}

std::vector<LogWrite> LogWriter::make_writes(std::map<LogKind, LogWrite> logs, bool checks_inbox) const {
  std::vector<LogWrite> writes;
  writes.reserve(logs.size());
  for (auto& [kind, write] : logs) {
    writes.push_back(std::move(write));
    writes.back().commit_number = make_commit_number();
    if (checks_inbox && receive_ && kind == LogKind::run) writes.back().inbox_length = inbox_position_;
  }
  return writes;
}

void LogWriter::start_reading_inbox(std::size_t position, std::function<void(std::string)> receive) {
  if (options.memory->get_coordinator() == nullptr) return;
  inbox_position_ = position;
  receive_ = std::move(receive);
}

asio::awaitable<std::vector<std::string>> LogWriter::read_inbox() {
  if (!receive_) co_return std::vector<std::string>();
  co_return co_await read_inbox_messages(options.memory, options.run_key, inbox_position_);
}

void LogWriter::receive_messages(std::vector<std::string> messages) {
  if (!receive_) return;  // The writer began to close meanwhile.
  inbox_position_ += messages.size();
  for (std::string& message : messages) receive_(std::move(message));
}

// Parallel calls that wait here share the next commit.
asio::awaitable<void> LogWriter::commit_writes(bool is_renewal, std::function<void()> prepare) {
  const auto permit = co_await commit_lock_.acquire();
  if (is_detached_) throw_fenced();
  if (prepare) prepare();
  std::vector<LogWrite> sent;
  // The second try does not check the inbox, so that a stream of messages cannot starve the run.
  for (bool checks_inbox = true;; checks_inbox = false) {
    if (!unencoded_.empty()) co_await encode_large_entries();
    sent = make_writes(logs_, checks_inbox);
    if (!is_renewal) std::erase_if(sent, [](const LogWrite& write) { return write.entries.empty() && !write.state; });
    if (sent.empty()) co_return;
    const bool is_accepted = co_await options.memory->commit(sent, lease_);
    if (is_accepted) break;
    if (!checks_inbox || !receive_) throw_fenced();
    auto messages = co_await read_inbox();
    receive_messages(std::move(messages));
  }
  for (const auto& write : sent) {
    if (!logs_.contains(write.key.kind)) continue;
    LogWrite& log = logs_.at(write.key.kind);
    log.position += write.entries.size();
    log.entries.erase(log.entries.begin(), log.entries.begin() + std::ssize(write.entries));
    if (log.state == write.state) log.state.reset();
  }
}

asio::awaitable<void> LogWriter::commit_shared(std::shared_ptr<LogWriter> self) { co_await self->commit(); }

void LogWriter::start_commit() {
  asio::co_spawn(renewal_task_->get_executor(), commit_shared(shared_from_this()), asio::detached);
}

asio::awaitable<void> LogWriter::renew_periodically(std::shared_ptr<LogWriter> self) {
  // Every run with a lease ends by cancelling this wait, so that must not cost an exception, as `sleep_for` would.
  AsyncEvent timer;
  for (;;) {
    const AsyncEvent::Cause cause = co_await timer.wait_nothrow(deadline_after(self->lease_.time / 3));
    if (cause == AsyncEvent::Cause::cancelled) co_return;
    try {
      co_await self->commit_writes(true, nullptr);
    } catch (const Error& error) {
      // A store that is down may come back. Until then, the run's own commits block it.
      if (error.code() == ErrorCode::conflict) co_return self->options.on_lease_lost(error);
    }
  }
}

asio::awaitable<void> LogWriter::try_release(const LogKey& key, const std::optional<LogState>& state) {
  const std::vector<LogWrite> writes(1, LogWrite{.key = key, .state = state, .commit_number = make_commit_number()});
  const Lease expired_lease{lease_.owner};
  try {
    co_await options.memory->commit(writes, expired_lease);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the lease then expires
  }
}

void LogWriter::detach() {
  is_detached_ = true;
  if (renewal_task_) renewal_task_->cancel();
}

asio::awaitable<void> LogWriter::release_rejected_logs(const std::vector<LogWrite>& writes, const Closing& closing,
                                                       bool is_full) {
  for (const auto& write : writes) {
    std::optional<LogState> state;
    if (is_full && closing.states_if_full.contains(write.key.kind)) state = closing.states_if_full.at(write.key.kind);
    co_await try_release(write.key, state);
    if (!is_full) co_await try_remove_orphaned_documents(options.memory, write.key);
  }
}

asio::awaitable<bool> LogWriter::close(const Closing& closing) {
  if (is_detached_) throw_fenced();
  if (renewal_task_) renewal_task_->cancel();
  // A renewal that is still reading the inbox must not append to the journal any more.
  auto receive = std::exchange(receive_, nullptr);
  const auto permit = co_await commit_lock_.acquire();
  if (closing.requires_empty_inbox) receive_ = std::move(receive);
  if (!unencoded_.empty()) co_await encode_large_entries();
  auto unprepared_logs = receive_ ? logs_ : decltype(logs_)();
  if (closing.prepare) closing.prepare();
  if (!unencoded_.empty()) co_await encode_large_entries();
  const std::vector<LogWrite> last = make_writes(std::exchange(logs_, {}), true);
  if (pending_claim_) co_await try_release(*pending_claim_, no_state);
  if (last.empty()) co_return true;
  const Lease expired_lease{lease_.owner};
  std::exception_ptr rejection;
  bool is_full = false;
  try {
    const bool is_accepted = co_await options.memory->commit(last, expired_lease);
    if (is_accepted) co_return true;
    auto messages = co_await read_inbox();
    if (messages.empty()) throw_fenced();
    logs_ = std::move(unprepared_logs);
    receive_messages(std::move(messages));
    start_renewal(renewal_task_->get_executor());
    co_return false;
  } catch (const Error& error) {
    if (error.code() == ErrorCode::store) throw;
    is_full = error.code() == ErrorCode::limit_exceeded;
    rejection = std::current_exception();
  }
  co_await release_rejected_logs(last, closing, is_full);
  if (is_full) std::rethrow_exception(rejection);
  // If the store's reply was lost, its repetition of the release is refused once another owner has claimed a log.
  const bool is_stored = co_await are_writes_stored(options.memory, last);
  if (!is_stored) std::rethrow_exception(rejection);
  co_return true;
}

}  // namespace libagent::detail
