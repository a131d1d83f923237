#include "net/server/served_connection.hpp"

#include "net/message_head.hpp"

#include <libagent/core/error.hpp>

#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <charconv>

namespace libagent::detail {
namespace {

// Call it only in a `catch` block.
bool is_cancellation_in_flight() {
  try {
    throw;
  } catch (const boost::system::system_error& error) {
    return error.code() == asio::error::operation_aborted;
  } catch (const Error& error) {
    return error.code() == ErrorCode::cancelled;
  } catch (...) {
    return false;
  }
}

}  // namespace

ServedConnection::ServedConnection(asio::ip::tcp::socket socket, const HttpServerOptions& options,
                                   const HttpHandler& handler, const HttpErrorHandler& on_error)
    : options_(options),
      handler_(handler),
      on_error_(on_error),
      strand_(ensure_strand(socket.get_executor())),
      task_(std::make_shared<CancellableTask>(strand_)),
      socket_(std::make_shared<ClientSocket>(std::move(socket), strand_, options.write_timeout)),
      reader_(options) {}

void ServedConnection::begin(bool refuse, std::function<void()> ended) {
  task_->start(serve(refuse), {}, [self = shared_from_this(), ended = std::move(ended)](const std::exception_ptr&) {
    self->socket_->close();
    self->hard_deadline_ = Clock::time_point::min();
    ended();
  });
}

void ServedConnection::stop() {
  asio::post(strand_, [self = shared_from_this(), time = options_.stop_timeout] {
    self->keep_alive_ = false;
    self->end_within(self->phase_ == Phase::reading ? Duration(0) : time);
  });
}

void ServedConnection::end_within(Duration time) {
  const auto deadline = deadline_after(time);
  if (deadline >= hard_deadline_) return;
  hard_deadline_ = deadline;
  time > Duration(0) ? task_->set_deadline(deadline) : task_->cancel();
}

void ServedConnection::set_timeout(Duration time) {
  task_->set_deadline(std::min(deadline_after(time), hard_deadline_));
}

asio::awaitable<void> ServedConnection::serve(bool refuse) {
  // `read_request` sees a disconnection itself. Cancelling it would throw through three frames for every client.
  socket_->start(options_.max_header_bytes, [this] {
    if (phase_ != Phase::reading) end_within(grace_);
  });
  if (refuse) send(503, {}, "");
  for (bool more = !refuse; more; more = keep_alive_ && !socket_->is_disconnected()) {
    const bool has_request = co_await read_request();
    if (!has_request) break;
    co_await handle();
    while (socket_->unsent() > 0) co_await socket_->changed();
  }
  co_await lingering_close();
}

asio::awaitable<bool> ServedConnection::read_request() {
  phase_ = Phase::reading;
  keep_alive_ = head_only_ = false;
  grace_ = {};
  set_timeout(options_.idle_timeout);
  while (socket_->unread().empty() && !socket_->is_disconnected()) co_await socket_->changed();
  set_timeout(options_.read_timeout);
  for (bool sent_100_continue = false; !socket_->is_disconnected(); co_await socket_->changed()) {
    socket_->consume(reader_.feed(socket_->unread()));
    if (reader_.refusal() != 0) {
      send(reader_.refusal(), {}, "");
      break;
    }
    if (reader_.done()) co_return true;
    if (reader_.expects_continue() && !std::exchange(sent_100_continue, true))
      socket_->send("HTTP/1.1 100 Continue\r\n\r\n");
  }
  co_return false;
}

asio::awaitable<void> ServedConnection::handle() {
  keep_alive_ = reader_.keep_alive();
  chunked_ = reader_.understands_chunks();
  const IncomingRequest request = reader_.take();
  head_only_ = request.method == "HEAD";
  phase_ = Phase::handling;
  set_timeout(Duration::max());
  try {
    co_await handler_(request, *this);
  } catch (...) {
    report_exception(request);
    // Without its last chunk, the client can tell that the stream broke.
    if (task_->is_cancelled() || phase_ == Phase::streaming) throw;
  }
  if (phase_ == Phase::handling) send(500, {}, "");
  if (phase_ == Phase::streaming && chunked_ && !head_only_) socket_->send("0\r\n\r\n");
}

void ServedConnection::report_exception(const IncomingRequest& request) const {
  if (!on_error_ || (task_->is_cancelled() && is_cancellation_in_flight())) return;
  try {
    on_error_(request, std::current_exception());
  } catch (...) {  // NOLINT(bugprone-empty-catch): the client must still get its 500
  }
}

// Closing with unread bytes would reset the connection, and the client could lose the response.
asio::awaitable<void> ServedConnection::lingering_close() {
  socket_->end_sending();
  set_timeout(std::chrono::seconds(2));
  while (!socket_->is_disconnected() && hard_deadline_ == Clock::time_point::max()) {
    socket_->consume(socket_->unread().size());
    co_await socket_->changed();
  }
}

std::string ServedConnection::head(int status, const Headers& headers) const {
  if (started()) throw Error(ErrorCode::invalid_config, "a request can get only one response");
  if (status < 200 || status > 599) throw Error(ErrorCode::invalid_config, "a status must be from 200 to 599");
  std::string text = format_response_head(status, headers);
  if (!keep_alive_) text += "connection: close\r\n";
  return text;
}

void ServedConnection::send(int status, const Headers& headers, std::string_view body) {
  std::string text = head(status, headers);
  const bool has_body = status != 204 && status != 304;
  if (has_body) text.append("content-length: ").append(std::to_string(body.size())).append("\r\n");
  text += "\r\n";
  if (has_body && !head_only_) text += body;
  phase_ = Phase::answered;
  socket_->send(text);
}

void ServedConnection::start(int status, const Headers& headers) {
  const std::string text = head(status, headers) + (chunked_ ? "transfer-encoding: chunked\r\n\r\n" : "\r\n");
  phase_ = Phase::streaming;
  socket_->send(text);
}

void ServedConnection::queue(std::string_view bytes) {
  if (phase_ != Phase::streaming) throw Error(ErrorCode::invalid_config, "call start before writing a response");
  if (bytes.empty() || head_only_) return;
  if (!chunked_) return socket_->send(bytes);
  std::array<char, 16> size{};
  std::string chunk(size.data(), std::to_chars(size.data(), size.data() + size.size(), bytes.size(), 16).ptr);
  chunk.reserve(chunk.size() + bytes.size() + 4);
  socket_->send(chunk.append("\r\n").append(bytes).append("\r\n"));
}

bool ServedConnection::congested() const { return socket_->unsent() > std::size_t{64} * 1024; }

asio::awaitable<void> ServedConnection::write(std::string bytes) {
  queue(bytes);
  // A handler that never has to wait would keep its thread, and never hear that it was cancelled.
  if (!congested()) co_await asio::post(asio::use_awaitable);
  while (congested()) co_await socket_->changed();
}

}  // namespace libagent::detail
