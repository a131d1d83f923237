#include "net/client/http2/multiplexer.hpp"

#include "net/client/transport.hpp"
#include "support/async/strand.hpp"

#include <boost/asio/post.hpp>

namespace libagent::detail {
namespace {

constexpr std::size_t max_record_bytes = 16384;
// A server that keeps up with a large request must not keep the thread from other work.
constexpr std::size_t max_records_per_write = 16;
constexpr Duration silence_before_suspicion{100};
constexpr Duration silence_before_probe{1000};

// Calls `notify` with the strand and a handler for each stream of a list.
template <class Notify>
void notify_observers(std::shared_ptr<Http2Stream> stream, Notify notify) {
  while (stream) {
    // Once its observer has been called, a stream may be linked into another list.
    std::shared_ptr<Http2Stream> next = std::move(stream->next_updated);
    notify(stream->strand, [stream] {
      if (stream->observer != nullptr) stream->observer->on_stream_update();
    });
    stream = std::move(next);
  }
}

}  // namespace

Multiplexer::Multiplexer(const asio::any_io_executor& executor, std::unique_ptr<Connection> connection,
                         const HttpRoute& route)
    : executor_(get_io_executor(executor)),
      connection_(std::move(connection)),
      session_(route.first_stream_id),
      liveness_(route.options.timeouts.connect),
      timer_(executor_) {}

asio::awaitable<void> Multiplexer::exchange_settings(const HttpRoute& route) {
  // The acknowledgement of the server's SETTINGS goes out with the first request.
  while (!session_.has_settings()) {
    queue_output();
    co_await connection_->flush();
    if (!session_.get_protocol_error().empty()) throw make_invalid_reply_error(session_.get_protocol_error());
    if (connection_->is_closed()) {
      connection_->throw_if_tls_alert(route.server.authority());
      throw make_no_reply_error(route, connection_->get_close_reason());
    }
    if (!connection_->may_have_more()) {
      const auto [error, size] = co_await connection_->receive(asio::as_tuple(asio::use_awaitable));
      connection_->record_read_result(error, size);
    }
    decode_input();
  }
  stream_limit_ = session_.get_stream_limit();
}

void Multiplexer::open_stream(const std::shared_ptr<Http2Stream>& stream, bool needs_live_connection) {
  std::unique_lock lock(mutex_);
  const bool was_idle = !has_streams() && session_.has_sent_request();
  const bool was_silent = liveness_.is_awaiting_answer() || liveness_.has_been_silent_for(silence_before_probe);
  if (connection_ && !is_reading_) {
    // Nothing reads an idle connection, so GOAWAY or its end may be waiting in the socket.
    connection_->receive_available(read_buffer_);
    decode_input();
    if (connection_->is_closed()) disconnect(connection_->get_close_reason());
  }
  if (connection_ && connection_->has_outlived_certificate()) session_.stop_accepting_streams();
  // With a read pending, the answer may be behind this call in the context's queue. The timer runs after that read.
  if (connection_ && !is_reading_ && !is_ping_queued_ && liveness_.is_awaiting_answer()) check_liveness();

  const bool is_held =
      (is_suspect_ && liveness_.is_awaiting_answer()) || (needs_live_connection && (was_idle || was_silent));
  const bool is_accepting = session_.get_stream_limit() > 0;
  if (is_accepting && (is_held || was_silent)) send_ping();
  if (is_accepting && is_held) {
    held_streams_.push_back(stream);
  } else {
    submit_request(stream);
  }
  schedule_io();
  post_updates(lock);
}

StreamUpdate Multiplexer::take_update(Http2Stream& stream) {
  const std::scoped_lock lock(mutex_);
  StreamUpdate update = session_.take_update(stream);
  if (stream.unacknowledged_bytes == 0) schedule_write();
  return update;
}

void Multiplexer::cancel_stream(const std::shared_ptr<Http2Stream>& stream) {
  const std::scoped_lock lock(mutex_);
  if (stream->update.has_ended) return;
  std::erase(held_streams_, stream);
  session_.cancel_stream(*stream);
  // A dead connection may be why the caller gave up, and a retry must not be lost on it too.
  if (liveness_.is_awaiting_answer() || liveness_.has_been_silent_for(silence_before_suspicion)) {
    is_suspect_ = true;
    send_ping();
  }
  schedule_io();
}

bool Multiplexer::close() {
  const std::scoped_lock lock(mutex_);
  const bool was_open = connection_ != nullptr;
  if (was_open) close_gracefully();
  return was_open;
}

template <class Function>
void Multiplexer::run_handler(Function function) {
  std::unique_lock lock(mutex_);
  if (!connection_) return;
  function();
  if (connection_ && (connection_->is_closed() || !session_.get_protocol_error().empty()))
    disconnect(connection_->get_close_reason());
  if (!liveness_.is_awaiting_answer() || session_.get_stream_limit() == 0) release_held_streams();
  // The next read starts first, so that another thread can decode while this one runs the observers.
  schedule_io();
  auto updated_streams = session_.take_updated_streams();
  lock.unlock();
  notify_observers(std::move(updated_streams),
                   [](const asio::any_io_executor& strand, auto handler) { strand.execute(std::move(handler)); });
}

// For callers that are inside an exchange, where no other exchange may run.
void Multiplexer::post_updates(std::unique_lock<std::mutex>& lock) {
  auto updated_streams = session_.take_updated_streams();
  lock.unlock();
  notify_observers(std::move(updated_streams),
                   [](const asio::any_io_executor& strand, auto handler) { asio::post(strand, std::move(handler)); });
}

void Multiplexer::schedule_io() {
  stream_limit_.store(session_.get_stream_limit(), std::memory_order_relaxed);
  if (!connection_) return;
  if (has_streams()) {
    start_read();
    start_timer();
  } else if (session_.get_stream_limit() == 0 || is_write_blocked_) {
    return close_gracefully();
  } else {
    if (is_reading_) connection_->cancel();
    stop_timer();
  }
  schedule_write();
}

void Multiplexer::start_read() {
  if (std::exchange(is_reading_, true)) return;
  connection_->receive(read_buffer_,
                       [self = shared_from_this(), this](boost::system::error_code error, std::size_t size) {
                         run_handler([&] {
                           is_reading_ = false;
                           if (error == asio::error::operation_aborted) return;
                           connection_->record_received_bytes(error, std::span(read_buffer_).first(size));
                           decode_input();
                         });
                       });
}

// Not a coroutine, so the buffer is on the thread's stack.
void Multiplexer::decode_input() {
  std::array<char, max_record_bytes> buffer;  // NOLINT(*-member-init): written before it is read
  bool has_input = false;
  while (connection_->may_have_more() && !connection_->is_closed()) {
    const std::size_t size = connection_->read_some(buffer);
    if (size == 0) break;
    has_input = true;
    if (session_.get_protocol_error().empty()) session_.receive_bytes({buffer.data(), size});
  }
  if (!has_input) return;
  liveness_.record_activity();
  is_suspect_ = false;
}

void Multiplexer::schedule_write() {
  if (!connection_ || is_write_scheduled_ || !session_.has_output()) return;
  is_write_scheduled_ = true;
  asio::post(executor_, [self = shared_from_this(), this] { run_handler([this] { write_output(); }); });
}

void Multiplexer::write_output() {
  if (!std::exchange(is_write_blocked_, false)) {
    queue_output();
    // The time that a PING has spent in the context's queue does not count against the server.
    if (std::exchange(is_ping_queued_, false) && liveness_.is_awaiting_answer()) liveness_.record_ping();
  }
  const Connection::SendResult result = connection_->send_queued_bytes();
  is_write_scheduled_ = is_write_blocked_ = result == Connection::SendResult::would_block;
  // The server may have replied before it closed, so reading goes on.
  if (result == Connection::SendResult::failed) session_.stop_accepting_streams();
  if (!is_write_blocked_) return;
  connection_->wait_until_writable([self = shared_from_this(), this](boost::system::error_code /*error*/) {
    run_handler([this] {
      liveness_.record_activity();  // The server is receiving, although a PING is behind the upload.
      write_output();
    });
  });
}

void Multiplexer::queue_output() {
  std::array<char, max_record_bytes> record;  // NOLINT(*-member-init): written before it is read
  std::size_t size = 0;
  for (std::size_t record_count = 0; record_count < max_records_per_write;) {
    std::string_view frame = session_.take_output();
    if (frame.empty()) break;
    while (!frame.empty()) {
      const std::size_t copied = frame.copy(record.data() + size, record.size() - size);
      frame.remove_prefix(copied);
      size += copied;
      if (size < record.size()) continue;
      connection_->queue_plaintext({record.data(), std::exchange(size, 0)});
      ++record_count;
    }
  }
  if (size > 0) connection_->queue_plaintext({record.data(), size});
}

// Activity postpones the deadline without touching the timer.
void Multiplexer::start_timer() {
  if (timer_expiry_ <= liveness_.get_deadline()) return;
  timer_expiry_ = liveness_.get_deadline();
  timer_.expires_at(timer_expiry_);
  timer_.async_wait([self = shared_from_this(), this](boost::system::error_code aborted) {
    if (aborted) return;
    run_handler([this] {
      timer_expiry_ = Clock::time_point::max();
      if (has_streams()) check_liveness();
    });
  });
}

void Multiplexer::stop_timer() {
  timer_expiry_ = Clock::time_point::max();
  timer_.cancel();
}

void Multiplexer::check_liveness() {
  switch (liveness_.take_due_action()) {
    case LivenessMonitor::Action::none:
      return;
    case LivenessMonitor::Action::send_ping:
      return send_ping();
    case LivenessMonitor::Action::retire:
      session_.stop_accepting_streams();
      return release_held_streams();
    case LivenessMonitor::Action::close:
      return disconnect("no answer to PING within " + std::to_string(LivenessMonitor::ping_timeout.count()) + " ms");
  }
}

void Multiplexer::send_ping() {
  if (liveness_.is_awaiting_answer()) return;
  session_.submit_ping();
  is_ping_queued_ = true;
  liveness_.record_ping();
}

void Multiplexer::release_held_streams() {
  for (const auto& stream : std::exchange(held_streams_, {})) submit_request(stream);
}

void Multiplexer::submit_request(const std::shared_ptr<Http2Stream>& stream) {
  if (session_.get_stream_limit() > 0) return session_.submit_request(stream);
  session_.reject_stream(stream, "the connection closed before the request was sent");
}

void Multiplexer::disconnect(const std::string& reason) {
  session_.fail_streams(reason);
  release_held_streams();
  stream_limit_ = 0;
  stop_timer();
  connection_.reset();
}

void Multiplexer::close_gracefully() {
  session_.submit_goaway();
  queue_output();
  connection_->send_queued_bytes();
  disconnect({});
}

}  // namespace libagent::detail
