#include "unit/net/http2/frame_server.hpp"

#ifdef LIBAGENT_WITH_HTTP2

#include "testing/server/http2/server_session.hpp"

#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>

namespace libagent::testing {
namespace {

std::uint32_t decode_big_endian(std::string_view bytes) {
  std::uint32_t value = 0;
  for (const unsigned char byte : bytes) value = (value << 8U) | byte;
  return value;
}

}  // namespace

std::string encode_uint32(std::uint32_t value) {
  std::string bytes;
  for (const unsigned shift : {24U, 16U, 8U, 0U}) bytes += static_cast<char>(value >> shift);
  return bytes;
}

template <class Start>
void FrameConnection::run_operation(Start start) {
  boost::system::error_code result = asio::error::timed_out;
  start([&](boost::system::error_code error, auto... /*size*/) { result = error; });
  context_->restart();
  context_->run_for(20s);
  if (result) throw boost::system::system_error(result);
}

FrameConnection::FrameConnection(asio::io_context& context, asio::ip::tcp::acceptor& acceptor, asio::ssl::context& tls)
    : context_(&context), tls_(context, tls) {
  run_operation([&](auto done) { acceptor.async_accept(tls_.next_layer(), done); });
  tls_.next_layer().set_option(asio::ip::tcp::no_delay(true));
  run_operation([&](auto done) { tls_.async_handshake(asio::ssl::stream_base::server, done); });
  EXPECT_EQ(read_bytes(NGHTTP2_CLIENT_MAGIC_LEN), NGHTTP2_CLIENT_MAGIC);
}

std::string FrameConnection::read_bytes(std::size_t size) {
  std::string bytes(size, '\0');
  run_operation([&](auto done) { asio::async_read(tls_, asio::buffer(bytes), done); });
  return bytes;
}

Frame FrameConnection::read_frame() {
  const std::string header = read_bytes(9);
  return {.type = static_cast<std::uint8_t>(header[3]),
          .flags = static_cast<std::uint8_t>(header[4]),
          .stream_id = static_cast<std::int32_t>(decode_big_endian(header.substr(5))),
          .payload = read_bytes(decode_big_endian(header.substr(0, 3)))};
}

Frame FrameConnection::read_frame_of_type(std::uint8_t type) {
  Frame frame = read_frame();
  while (frame.type != type) frame = read_frame();
  return frame;
}

Frame FrameConnection::read_ping() {
  Frame frame = read_frame();
  for (; frame.type != NGHTTP2_PING; frame = read_frame()) EXPECT_NE(frame.type, NGHTTP2_HEADERS);
  return frame;
}

void FrameConnection::send_frame(const Frame& frame) {
  const std::string bytes = encode_uint32(frame.payload.size()).substr(1) + static_cast<char>(frame.type) +
                            static_cast<char>(frame.flags) + encode_uint32(frame.stream_id) + frame.payload;
  run_operation([&](auto done) { asio::async_write(tls_, asio::buffer(bytes), done); });
}

// Each field is an HPACK literal, with a name and a value of less than 127 bytes.
void FrameConnection::send_headers(std::int32_t stream_id, const HeaderList& headers, std::uint8_t flags) {
  std::string block;
  for (const auto& [name, value] : headers) {
    block += '\0';
    for (const std::string& text : {name, value}) block.append(1, static_cast<char>(text.size())).append(text);
  }
  send_frame({NGHTTP2_HEADERS, static_cast<std::uint8_t>(flags | NGHTTP2_FLAG_END_HEADERS), stream_id, block});
}

void FrameConnection::send_reply(std::int32_t stream_id, const std::string& body) {
  send_headers(stream_id, {{":status", "200"}});
  send_frame({NGHTTP2_DATA, NGHTTP2_FLAG_END_STREAM, stream_id, body});
}

void FrameConnection::send_goaway(std::int32_t last_stream_id) {
  send_frame({NGHTTP2_GOAWAY, 0, 0, encode_uint32(last_stream_id) + encode_uint32(NGHTTP2_NO_ERROR)});
}

void FrameConnection::send_reset(std::int32_t stream_id, std::uint32_t error_code) {
  send_frame({NGHTTP2_RST_STREAM, 0, stream_id, encode_uint32(error_code)});
}

void FrameConnection::answer_ping() { send_frame({NGHTTP2_PING, NGHTTP2_FLAG_ACK, 0, read_ping().payload}); }

void FrameConnection::shut_down() { tls_.next_layer().shutdown(asio::socket_base::shutdown_send); }

FrameServer::FrameServer() { accept_http2(tls_.native_handle()); }

HttpClient FrameServer::make_client(HttpOptions options) const {
  options.ca_file = authority_.file();
  options.http2 = true;
  return {Url::parse("https://127.0.0.1:" + std::to_string(acceptor_.local_endpoint().port()), "url"), options};
}

FrameConnection FrameServer::accept_connection(const std::string& settings) {
  FrameConnection connection = accept_silently();
  connection.send_frame({NGHTTP2_SETTINGS, 0, 0, settings});
  connection.send_frame({NGHTTP2_SETTINGS, NGHTTP2_FLAG_ACK});
  return connection;
}

}  // namespace libagent::testing

#endif
