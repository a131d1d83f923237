#include "net/server/client_socket.hpp"

#include <boost/asio/bind_executor.hpp>

namespace libagent::detail {

ClientSocket::ClientSocket(asio::ip::tcp::socket socket, asio::any_io_executor strand, Duration write_timeout)
    : socket_(std::move(socket)),
      strand_(std::move(strand)),
      write_timer_(socket_.get_executor()),
      write_timeout_(write_timeout) {
  boost::system::error_code ignored_error;
  std::ignore = socket_.non_blocking(true, ignored_error);
  std::ignore = socket_.set_option(asio::ip::tcp::no_delay(true), ignored_error);
  std::ignore = socket_.set_option(asio::socket_base::keep_alive(true), ignored_error);
}

void ClientSocket::start(std::size_t max_unread, std::function<void()> on_disconnect) {
  max_unread_ = max_unread;
  on_disconnect_ = std::move(on_disconnect);
  read();
}

void ClientSocket::read() {
  if (reading_ || disconnected_ || unread_.size() > max_unread_) return;
  reading_ = true;
  auto received = [self = shared_from_this()](boost::system::error_code error, std::size_t size) {
    self->reading_ = false;
    self->unread_.append(self->read_buffer_.data(), size);
    self->changed_.notify();
    error ? self->handle_disconnect() : self->read();
  };
  socket_.async_read_some(asio::buffer(read_buffer_), asio::bind_executor(strand_, std::move(received)));
}

void ClientSocket::consume(std::size_t bytes) {
  unread_.erase(0, bytes);
  read();
}

void ClientSocket::send(std::string_view bytes) {
  const bool idle = unsent() == 0;
  if (idle && !disconnected_) bytes.remove_prefix(write_now(bytes));
  if (disconnected_ || bytes.empty()) return;
  unsent_ += bytes;
  if (idle) write_later();
}

std::size_t ClientSocket::write_now(std::string_view bytes) {
  boost::system::error_code error;
  const std::size_t size = socket_.write_some(asio::buffer(bytes), error);
  if (error && error != asio::error::would_block) handle_disconnect();
  return size;
}

void ClientSocket::write_later() {
  write_timer_.expires_at(deadline_after(write_timeout_));
  write_timer_.async_wait(asio::bind_executor(strand_, [self = shared_from_this()](boost::system::error_code) {
    if (self->unsent() > 0 && self->write_timer_.expiry() <= get_current_time()) self->handle_disconnect();
  }));
  auto writable = [self = shared_from_this()](boost::system::error_code) {
    if (self->disconnected_) return;
    const std::size_t size = self->write_now(std::string_view(self->unsent_).substr(self->sent_));
    if (self->disconnected_) return;
    self->sent_ += size;
    if (self->sent_ >= self->unsent()) self->unsent_ = self->unsent_.substr(std::exchange(self->sent_, 0));
    self->changed_.notify();
    if (self->unsent() > 0) return self->write_later();
    self->unsent_.shrink_to_fit();
    self->write_timer_.cancel();
  };
  socket_.async_wait(asio::socket_base::wait_write, asio::bind_executor(strand_, std::move(writable)));
}

void ClientSocket::end_sending() {
  boost::system::error_code ignored_error;
  std::ignore = socket_.shutdown(asio::socket_base::shutdown_send, ignored_error);
}

void ClientSocket::handle_disconnect() {
  const auto callback = std::move(on_disconnect_);
  close();
  if (callback) callback();
}

void ClientSocket::close() {
  disconnected_ = true;
  on_disconnect_ = nullptr;
  unsent_.clear();
  sent_ = 0;
  boost::system::error_code ignored_error;
  std::ignore = socket_.close(ignored_error);
  write_timer_.cancel();
  changed_.notify();
}

}  // namespace libagent::detail
