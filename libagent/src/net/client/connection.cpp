#include "net/client/connection.hpp"

#include "support/async/async_event.hpp"
#include "support/async/start_throttle.hpp"

#include <libagent/core/error.hpp>

#include <boost/asio/post.hpp>
#include <openssl/err.h>

#include <algorithm>
#include <cstring>
#include <netinet/tcp.h>

namespace libagent::detail {
namespace {

constexpr EstimatedCpuTime handshake_step_cost{1000};
constexpr std::size_t tls_record_bytes = 16384;
constexpr std::size_t batch_bytes = 24 * tls_record_bytes;
constexpr std::size_t batches_between_yields = 2;

// Lent to a connection while it has bytes to send, so that an idle one has no buffer and a busy one allocates none.
thread_local std::string spare_send_buffer;

// A dead peer is found within a minute: by keepalive probes while the connection is silent, and by TCP_USER_TIMEOUT
// while sent bytes are unacknowledged. Failures are ignored: the connection works without these.
void set_socket_options(asio::ip::tcp::socket& socket) {
  const auto set = [&](int level, int name, int value) {
    setsockopt(socket.native_handle(), level, name, &value, sizeof value);
  };
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
#ifdef TCP_KEEPIDLE
  set(IPPROTO_TCP, TCP_KEEPIDLE, 30);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 10);
  set(IPPROTO_TCP, TCP_KEEPCNT, 3);
#endif
#ifdef TCP_USER_TIMEOUT
  set(IPPROTO_TCP, TCP_USER_TIMEOUT, 60'000);
#endif
}

}  // namespace

Connection::Connection(asio::ip::tcp::socket socket, DescriptorPermit permit)
    : permit_(std::move(permit)), socket_(std::move(socket)) {
  socket_.non_blocking(true);
  set_socket_options(socket_);
}

const BIO_METHOD* Connection::get_bio_method() {
  static const BIO_METHOD* const method = [] {
    BIO_METHOD* new_method = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "libagent");
    BIO_meth_set_read(new_method, [](BIO* bio, char* data, int size) {
      auto& self = *static_cast<Connection*>(BIO_get_data(bio));
      const std::size_t bytes = self.read_socket({data, static_cast<std::size_t>(size)});
      self.wants_read_ = bytes == 0 && !self.read_error_;
      BIO_clear_retry_flags(bio);
      if (self.wants_read_) BIO_set_retry_read(bio);
      return bytes > 0 ? static_cast<int>(bytes) : -1;
    });
    BIO_meth_set_write(new_method, [](BIO* bio, const char* data, int size) {
      static_cast<Connection*>(BIO_get_data(bio))->queue_bytes({data, static_cast<std::size_t>(size)});
      return size;
    });
    BIO_meth_set_ctrl(new_method, [](BIO*, int command, long, void*) { return command == BIO_CTRL_FLUSH ? 1L : 0L; });
    return new_method;
  }();
  return method;
}

asio::awaitable<void> Connection::start_tls(TlsHandle tls, std::string peer) {
  tls_ = std::move(tls);
  BIO* const bio = BIO_new(get_bio_method());
  if (bio == nullptr) throw std::bad_alloc();
  BIO_set_data(bio, this);
  BIO_set_init(bio, 1);
  SSL_set_bio(tls_.get(), bio, bio);
  for (;;) {
    co_await wait_for_start_permit(handshake_step_cost);
    wants_read_ = false;
    const bool done = SSL_do_handshake(tls_.get()) == 1;
    if (!done && !wants_read_) throw_handshake_failure(peer);
    co_await flush();
    if (done) break;
    const auto [error, size] = co_await receive(asio::as_tuple(asio::use_awaitable));
    record_read_result(error, size);
  }
  certificate_expiry_ = get_earliest_expiry(SSL_get0_peer_certificate(tls_.get()), SSL_get_certificate(tls_.get()));
  release_tls_buffers();
}

void Connection::throw_handshake_failure(const std::string& peer) {
  record_tls_failure();
  const long verify_result = SSL_get_verify_result(tls_.get());
  if (verify_result != X509_V_OK) {
    throw Error(ErrorCode::tls,
                "the certificate of " + peer + " was refused: " + X509_verify_cert_error_string(verify_result));
  }
  throw_if_tls_alert(peer);
  const bool peer_disconnected = read_error_.failed();
  throw Error(peer_disconnected ? ErrorCode::connection : ErrorCode::tls,
              "the TLS handshake with " + peer + " failed: " + close_reason_, {.retryable = peer_disconnected});
}

void Connection::throw_if_tls_alert(const std::string& peer) const {
  if (tls_alert_ == 0 || tls_alert_ == SSL_AD_INTERNAL_ERROR || tls_alert_ == SSL_AD_BAD_RECORD_MAC) return;
  // TLS 1.2 has no alert for a missing certificate.
  const bool may_need_certificate = tls_alert_ == SSL_AD_CERTIFICATE_REQUIRED || tls_alert_ == SSL_AD_BAD_CERTIFICATE ||
                                    tls_alert_ == SSL_AD_HANDSHAKE_FAILURE;
  const bool has_certificate = SSL_get_certificate(tls_.get()) != nullptr;
  std::string message = "the TLS handshake with " + peer + " failed: " + close_reason_;
  if (has_certificate) message += "; the server may have refused the certificate in client_certificate_file";
  if (!has_certificate && may_need_certificate)
    message += "; if it requires a client certificate, set client_certificate_file";
  throw Error(ErrorCode::tls, message);
}

// Even with SSL_MODE_RELEASE_BUFFERS, OpenSSL keeps a write buffer after a handshake or a session ticket.
// Releasing is safe only between records, which older versions do not check.
void Connection::release_tls_buffers() {
  if (SSL_has_pending(tls_.get()) == 0 && std::string_view(SSL_rstate_string(tls_.get())) == "RH")
    SSL_free_buffers(tls_.get());
}

void Connection::record_tls_failure() {
  if (tls_alert_ != 0) return;  // A later read fails without a reason.
  tls_alert_ = peek_tls_alert();
  close_reason_ = take_tls_error();
  if (tls_alert_ != 0) return;
  closed_cleanly_ =
      (SSL_get_shutdown(tls_.get()) & SSL_RECEIVED_SHUTDOWN) != 0 && SSL_is_init_finished(tls_.get()) == 1;
  if (read_error_) close_reason_ = read_error_.message();
  if (closed_cleanly_ || read_error_ == asio::error::eof) close_reason_ = "closed by the peer";
}

// Neither user of the spare buffer is inlined: a coroutine that moves to another thread could keep the first one's.
[[gnu::noinline]] void Connection::queue_bytes(std::string_view bytes) {
  if (unsent_.empty()) unsent_.swap(spare_send_buffer);
  unsent_ += bytes;
}

bool Connection::queue_plaintext(std::string_view bytes) {
  if (!tls_) {
    queue_bytes(bytes);
  } else if (SSL_write(tls_.get(), bytes.data(), static_cast<int>(bytes.size())) <= 0) {
    ERR_clear_error();
    return false;
  }
  return true;
}

Connection::SendResult Connection::send_queued_bytes() {
  boost::system::error_code error;
  std::size_t sent = 0;
  while (sent < unsent_.size() && !error) sent += socket_.write_some(asio::buffer(unsent_) + sent, error);
  if (error == asio::error::would_block) {
    unsent_.erase(0, sent);
    return SendResult::would_block;
  }
  return_send_buffer();
  return error ? SendResult::failed : SendResult::sent;
}

asio::awaitable<bool> Connection::flush() {
  SendResult result = send_queued_bytes();
  for (; result == SendResult::would_block; result = send_queued_bytes())
    co_await wait_until_writable(asio::use_awaitable);
  co_return result == SendResult::sent;
}

[[gnu::noinline]] void Connection::return_send_buffer() {
  std::string buffer;
  buffer.swap(unsent_);
  buffer.clear();
  if (buffer.capacity() > spare_send_buffer.capacity()) spare_send_buffer.swap(buffer);
}

// Queues up to one full record from `offset` in the first buffer, and returns its size; 0 if TLS has failed.
std::size_t Connection::queue_record(std::span<const std::string_view> buffers, std::size_t offset) {
  std::array<char, tls_record_bytes> record;  // NOLINT(*-member-init): filled below
  std::size_t size = 0;
  for (auto buffer = buffers.begin(); buffer != buffers.end() && size < record.size(); ++buffer) {
    size += buffer->copy(record.data() + size, record.size() - size, std::exchange(offset, 0));
  }
  return queue_plaintext({record.data(), size}) ? size : 0;
}

asio::awaitable<bool> Connection::write(std::span<const std::string_view> buffers) {
  for (std::size_t offset = 0, batch_count = 0;;) {
    for (; !buffers.empty() && offset >= buffers.front().size(); buffers = buffers.subspan(1))
      offset -= buffers.front().size();
    if (buffers.empty() || unsent_.size() >= batch_bytes) {
      const bool sent = co_await flush();
      if (buffers.empty() || !sent) co_return sent;
      // A peer that keeps up with a large request must not keep the thread from other work.
      if (++batch_count % batches_between_yields == 0) co_await asio::post(asio::use_awaitable);
    }
    const std::size_t queued = queue_record(buffers, offset);
    if (queued == 0) co_return false;
    offset += queued;
  }
}

void Connection::cancel() {
  boost::system::error_code closed_already;
  std::ignore = socket_.cancel(closed_already);
}

void Connection::record_read_result(boost::system::error_code error, std::size_t size) {
  if (error == asio::error::operation_aborted) throw_cancelled();
  record_received_bytes(error, std::span(read_buffer_).first(size));
  socket_may_have_more_ = size == read_buffer_.size();
}

void Connection::record_received_bytes(boost::system::error_code error, std::span<const char> bytes) {
  read_error_ = error;
  unread_ = bytes;
  socket_may_have_more_ = false;
}

void Connection::receive_available(std::span<char> buffer) {
  socket_may_have_more_ = true;
  const std::size_t size = read_socket(buffer);
  record_received_bytes(read_error_, buffer.first(size));
}

std::size_t Connection::read_socket(std::span<char> buffer) {
  if (!unread_.empty()) {
    const std::size_t size = std::min(unread_.size(), buffer.size());
    std::memcpy(buffer.data(), unread_.data(), size);
    unread_ = unread_.subspan(size);
    return size;
  }
  if (!socket_may_have_more_) return 0;
  boost::system::error_code error;
  const std::size_t size = socket_.read_some(asio::buffer(buffer.data(), buffer.size()), error);
  if (error != asio::error::would_block) read_error_ = error;
  socket_may_have_more_ = size == buffer.size();
  return size;
}

std::size_t Connection::read_some(std::span<char> buffer) {
  std::size_t size = 0;
  if (tls_) {
    wants_read_ = false;
    if (SSL_read_ex(tls_.get(), buffer.data(), buffer.size(), &size) != 1 && !wants_read_) record_tls_failure();
    release_tls_buffers();
    return size;
  }
  size = read_socket(buffer);
  if (size == 0 && read_error_) {
    closed_cleanly_ = read_error_ == asio::error::eof;
    close_reason_ = closed_cleanly_ ? "closed by the peer" : read_error_.message();
  }
  return size;
}

bool Connection::may_have_more() const {
  if (!unread_.empty() || socket_may_have_more_ || read_error_) return true;
  // While `wants_read_` is set, OpenSSL holds only an incomplete record.
  return tls_ && !wants_read_ && SSL_has_pending(tls_.get()) == 1;
}

bool Connection::is_http2() const {
  const unsigned char* protocol = nullptr;
  unsigned size = 0;
  if (tls_) SSL_get0_alpn_selected(tls_.get(), &protocol, &size);
  return std::string_view(reinterpret_cast<const char*>(protocol), size) == "h2";
}

bool Connection::is_reusable() {
  std::array<char, 1> byte{};
  socket_may_have_more_ = true;
  return read_some(byte) == 0 && !is_closed();
}

}  // namespace libagent::detail
