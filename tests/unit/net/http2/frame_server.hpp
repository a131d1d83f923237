#pragma once

#ifdef LIBAGENT_WITH_HTTP2

#include "testing/server/certificates.hpp"
#include "unit/net/http_support.hpp"

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/stream.hpp>

#include <nghttp2/nghttp2.h>

namespace libagent::testing {

struct Frame {
  std::uint8_t type = 0;
  std::uint8_t flags = 0;
  std::int32_t stream_id = 0;
  std::string payload{};
};

/// Four bytes in network order.
std::string encode_uint32(std::uint32_t value);

/// The server's end of one HTTP/2 connection. Each call blocks, and throws after 20 seconds.
class FrameConnection {  // NOLINT(bugprone-exception-escape): Asio's move constructor
 public:
  /// Does the TLS handshake, and reads the client's magic bytes.
  FrameConnection(asio::io_context& context, asio::ip::tcp::acceptor& acceptor, asio::ssl::context& tls);

  Frame read_frame();
  /// Skips frames of other types.
  Frame read_frame_of_type(std::uint8_t type);
  /// Returns the stream id of the next HEADERS frame.
  std::int32_t read_request() { return read_frame_of_type(NGHTTP2_HEADERS).stream_id; }
  /// Waits for a PING, and fails the test if a request comes first.
  Frame read_ping();

  void send_frame(const Frame& frame);
  void send_headers(std::int32_t stream_id, const HeaderList& headers, std::uint8_t flags = 0);
  void send_reply(std::int32_t stream_id, const std::string& body);
  void send_goaway(std::int32_t last_stream_id);
  void send_reset(std::int32_t stream_id, std::uint32_t error_code);
  void answer_ping();
  /// Ends the TCP stream after the frames that were sent.
  void shut_down();

 private:
  template <class Start>
  void run_operation(Start start);
  std::string read_bytes(std::size_t size);

  asio::io_context* context_;
  asio::ssl::stream<asio::ip::tcp::socket> tls_;
};

/// An HTTP/2 server that the test's own thread drives frame by frame.
class FrameServer {
 public:
  FrameServer();

  HttpClient make_client(HttpOptions options = {}) const;
  /// Accepts the next connection, and sends `settings` as the payload of its SETTINGS.
  FrameConnection accept_connection(const std::string& settings = {});
  /// Accepts the next connection, and sends no frame.
  FrameConnection accept_silently() { return {context_, acceptor_, tls_}; }

 private:
  asio::io_context context_;
  asio::ssl::context tls_{asio::ssl::context::tls_server};
  TestAuthority authority_{tls_.native_handle(), Certificate::valid};
  asio::ip::tcp::acceptor acceptor_{context_, {asio::ip::address_v4::loopback(), 0}};
};

}  // namespace libagent::testing

#endif
