#pragma once

#include "net/client/descriptors/budget.hpp"
#include "net/client/tls.hpp"

#include <libagent/core/async.hpp>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <array>
#include <span>
#include <string>
#include <string_view>

namespace libagent::detail {

/// A TCP connection, perhaps with TLS, that holds no large buffer while it waits. OpenSSL works directly on the
/// non-blocking socket, through Asio, so that a closed peer raises no SIGPIPE. It is not thread-safe.
class Connection {
 public:
  explicit Connection(boost::asio::ip::tcp::socket socket, DescriptorPermit permit = {});
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() = default;

  /// Throws `Error` with `tls`, or with `connection` if the peer disconnected.
  boost::asio::awaitable<void> start_tls(TlsHandle tls, std::string peer);

  /// Returns false if the write failed; the peer may still have replied.
  boost::asio::awaitable<bool> write(std::span<const std::string_view> buffers);

  enum class SendResult : std::uint8_t { sent, would_block, failed };
  /// Encrypts `bytes` without sending them. Returns false if TLS has failed.
  bool queue_plaintext(std::string_view bytes);
  /// Sends what is queued, as far as that does not block.
  SendResult send_queued_bytes();
  template <class Token>
  auto wait_until_writable(Token&& token) {
    return socket_.async_wait(boost::asio::socket_base::wait_write, std::forward<Token>(token));
  }
  /// Sends all that is queued. Returns false if the write failed.
  boost::asio::awaitable<bool> flush();

  /// Reads without blocking. If it returns 0, check `is_closed`.
  std::size_t read_some(std::span<char> buffer);
  /// Whether `read_some` is worth calling before `receive`.
  bool may_have_more() const;
  /// Waits for bytes; pass the outcome to `record_read_result`.
  template <class Token>
  auto receive(Token&& token) {
    return socket_.async_read_some(boost::asio::buffer(read_buffer_), std::forward<Token>(token));
  }
  void record_read_result(boost::system::error_code error, std::size_t size);
  /// As the two above, with the caller's `buffer`. `read_some` then consumes those bytes and makes no system call.
  template <class Token>
  auto receive(std::span<char> buffer, Token&& token) {
    return socket_.async_read_some(boost::asio::buffer(buffer.data(), buffer.size()), std::forward<Token>(token));
  }
  void record_received_bytes(boost::system::error_code error, std::span<const char> bytes);
  /// Does both without waiting. Call it only while no `receive` is pending and no received byte is unread.
  void receive_available(std::span<char> buffer);
  /// Ends a `receive`.
  void cancel();

  bool is_closed() const { return !close_reason_.empty(); }
  const std::string& get_close_reason() const { return close_reason_; }
  /// The peer ended the stream itself, in a way that no third party could have forged.
  bool is_closed_cleanly() const { return closed_cleanly_; }
  /// Throws `Error` with `tls` if `peer` closed the connection with an alert that refuses the handshake. In TLS 1.3
  /// that arrives after the client has finished its part, so call it when a connection closes before any reply.
  void throw_if_tls_alert(const std::string& peer) const;
  /// For an idle connection: true if the peer has neither closed it nor sent anything.
  bool is_reusable();
  /// Whether it has been in the pool.
  bool is_reused() const { return is_reused_; }
  void mark_reused() { is_reused_ = true; }
  /// Whether the server chose `h2` through ALPN.
  bool is_http2() const;
  bool has_outlived_certificate() const { return std::time(nullptr) >= certificate_expiry_; }

 private:
  static const BIO_METHOD* get_bio_method();

  std::size_t read_socket(std::span<char> buffer);
  void queue_bytes(std::string_view bytes);
  std::size_t queue_record(std::span<const std::string_view> buffers, std::size_t offset);
  void return_send_buffer();
  [[noreturn]] void throw_handshake_failure(const std::string& peer);
  void record_tls_failure();
  void release_tls_buffers();

  DescriptorPermit permit_;  // Released after the socket is closed.
  boost::asio::ip::tcp::socket socket_;
  TlsHandle tls_;
  std::time_t certificate_expiry_ = std::numeric_limits<std::time_t>::max();

  std::span<const char> unread_;
  boost::system::error_code read_error_;
  bool socket_may_have_more_ = false;
  bool wants_read_ = false;  // The last OpenSSL call needs more input.
  std::string unsent_;       // Several records go out in one system call.
  bool closed_cleanly_ = false;
  bool is_reused_ = false;
  std::uint8_t tls_alert_ = 0;  // The fatal alert that the peer sent, or 0.
  std::string close_reason_;
  // Waiting by reading, rather than for readiness, avoids a change of the epoll set for each token.
  std::array<char, 512> read_buffer_{};
};

}  // namespace libagent::detail
