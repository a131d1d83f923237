#include "testing/server/http2/server_session.hpp"

#include "support/namespace.hpp"
#include "testing/server/http_wire.hpp"

#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>

#include <array>
#include <map>
#include <nghttp2/nghttp2.h>
#include <span>

namespace libagent::testing {
namespace {

constexpr std::size_t max_write_bytes = 65536;

struct ServedStream {
  explicit ServedStream(const asio::any_io_executor& executor) : timer(executor) {}

  ReceivedRequest request;
  ServerReply reply;
  std::optional<ReplyWriter> writer;
  std::string_view piece;
  asio::steady_timer timer;
  bool is_paused = false;
};

nghttp2_nv make_field(const std::string& name, const std::string& value) {
  const auto to_bytes = [](const std::string& text) {
    return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));  // NOLINT(*-const-cast)
  };
  return {to_bytes(name), to_bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE};
}

class ServerSession : public std::enable_shared_from_this<ServerSession> {
 public:
  ServerSession(Http2Peer peer, ServerState& state) : peer_(std::move(peer)), state_(&state) {
    nghttp2_session_callbacks* callbacks = nullptr;
    if (nghttp2_session_callbacks_new(&callbacks) != 0) throw std::bad_alloc();
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, on_frame_sent);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_close);
    nghttp2_option* options = nullptr;
    int result = nghttp2_option_new(&options);
    if (result == 0) {
      nghttp2_option_set_max_send_header_block_length(options, NGHTTP2_MAX_WINDOW_SIZE);
      result = nghttp2_session_server_new2(&session_, callbacks, this, options);
    }
    nghttp2_option_del(options);
    nghttp2_session_callbacks_del(callbacks);
    if (result != 0) throw std::bad_alloc();
    const nghttp2_settings_entry limit{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS,
                                       state.get_options().max_concurrent_streams};
    nghttp2_submit_settings(session_, NGHTTP2_FLAG_NONE, &limit, 1);
  }
  ServerSession(const ServerSession&) = delete;
  ServerSession& operator=(const ServerSession&) = delete;
  ~ServerSession() { nghttp2_session_del(session_); }

  asio::awaitable<void> serve() {
    std::array<std::uint8_t, 16384> input{};
    for (;;) {
      write_frames();
      const std::size_t size = co_await peer_.tls->async_read_some(asio::buffer(input), asio::use_awaitable);
      if (nghttp2_session_mem_recv(session_, input.data(), size) < 0) co_return;
    }
  }

 private:
  static ServerSession& get_self(void* user_data) { return *static_cast<ServerSession*>(user_data); }

  ServedStream& get_stream(std::int32_t id) {
    return streams_.try_emplace(id, peer_.tls->get_executor()).first->second;
  }

  static int on_header(nghttp2_session* /*session*/, const nghttp2_frame* frame, const std::uint8_t* name_bytes,
                       std::size_t name_size, const std::uint8_t* value_bytes, std::size_t value_size,
                       std::uint8_t /*flags*/, void* user_data) {
    ReceivedRequest& request = get_self(user_data).get_stream(frame->hd.stream_id).request;
    const std::string name(name_bytes, name_bytes + name_size);
    const std::string value(value_bytes, value_bytes + value_size);
    if (name == ":method") request.method = value;
    if (name == ":path") request.target = value;
    if (name == ":authority") request.headers.emplace_back("host", value);
    if (!name.starts_with(':')) request.headers.emplace_back(name, value);
    return 0;
  }

  static int on_data(nghttp2_session* /*session*/, std::uint8_t /*flags*/, std::int32_t id, const std::uint8_t* bytes,
                     std::size_t size, void* user_data) {
    get_self(user_data).get_stream(id).request.body.append(reinterpret_cast<const char*>(bytes), size);
    return 0;
  }

  static int on_frame(nghttp2_session* /*session*/, const nghttp2_frame* frame, void* user_data) {
    const bool has_content = frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA;
    if (has_content && (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) != 0)
      get_self(user_data).answer_request(frame->hd.stream_id);
    return 0;
  }

  static int on_frame_sent(nghttp2_session* /*session*/, const nghttp2_frame* frame, void* user_data) {
    if (frame->hd.type == NGHTTP2_DATA) get_self(user_data).state_->add_bytes_sent(frame->hd.length);
    return 0;
  }

  static int on_stream_close(nghttp2_session* /*session*/, std::int32_t id, std::uint32_t /*error*/, void* user_data) {
    get_self(user_data).streams_.erase(id);
    return 0;
  }

  static ssize_t read_body(nghttp2_session* /*session*/, std::int32_t id, std::uint8_t* buffer, std::size_t capacity,
                           std::uint32_t* flags, nghttp2_data_source* /*source*/, void* user_data) {
    return get_self(user_data).read_piece(id, {reinterpret_cast<char*>(buffer), capacity}, *flags);
  }

  void answer_request(std::int32_t id) {
    ServedStream& stream = get_stream(id);
    stream.request.http2 = true;
    stream.reply = peer_.answer(stream.request);
    stream.writer.emplace(stream.reply, stream.request.method);
    if (stream.reply.delay.count() == 0) return submit_head(id);
    call_after(stream.reply.delay, id, &ServerSession::submit_head);
  }

  void submit_head(std::int32_t id) {
    const ServerReply& reply = get_stream(id).reply;
    if (reply.raw && reply.body.empty()) return apply_ending(id);
    if (reply.raw) return reset_stream(id, NGHTTP2_HTTP_1_1_REQUIRED);
    const std::string status_name = ":status";
    const std::string status = std::to_string(reply.status);
    std::vector<nghttp2_nv> fields{make_field(status_name, status)};
    for (const auto& [name, value] : reply.headers) fields.push_back(make_field(name, value));
    const nghttp2_data_provider body{.source = {}, .read_callback = read_body};
    nghttp2_submit_response(session_, id, fields.data(), fields.size(), &body);
  }

  ssize_t read_piece(std::int32_t id, std::span<char> buffer, std::uint32_t& flags) {
    ServedStream& stream = get_stream(id);
    ReplyWriter& writer = *stream.writer;  // NOLINT(bugprone-unchecked-optional-access): set with the reply
    if (stream.is_paused) return NGHTTP2_ERR_DEFERRED;
    if (stream.piece.empty() && writer.has_piece()) stream.piece = writer.take_piece();
    const std::size_t size = stream.piece.copy(buffer.data(), buffer.size());
    stream.piece.remove_prefix(size);
    if (stream.piece.empty() && writer.has_piece() && stream.reply.pace.count() > 0) {
      stream.is_paused = true;
      call_after(stream.reply.pace, id, &ServerSession::resume_body);
    }
    if (!stream.piece.empty() || writer.has_piece()) return static_cast<ssize_t>(size);
    const bool ends_stream = stream.reply.ending == Ending::clean || stream.reply.ending == Ending::close;
    if (ends_stream) flags |= NGHTTP2_DATA_FLAG_EOF;
    // Any other ending follows the frame with the last bytes.
    if (ends_stream || size == 0) apply_ending(id);
    return ends_stream || size > 0 ? static_cast<ssize_t>(size) : ssize_t{NGHTTP2_ERR_DEFERRED};
  }

  void resume_body(std::int32_t id) {
    get_stream(id).is_paused = false;
    nghttp2_session_resume_data(session_, id);
  }

  void apply_ending(std::int32_t id) {
    const Ending ending = get_stream(id).reply.ending;
    if (ending == Ending::cut) is_cut_ = true;
    if (ending == Ending::reset) reset_stream(id, NGHTTP2_INTERNAL_ERROR);
    if (ending != Ending::close) return;
    nghttp2_submit_goaway(session_, NGHTTP2_FLAG_NONE, nghttp2_session_get_last_proc_stream_id(session_),
                          NGHTTP2_NO_ERROR, nullptr, 0);
  }

  void reset_stream(std::int32_t id, std::uint32_t error_code) {
    nghttp2_submit_rst_stream(session_, NGHTTP2_FLAG_NONE, id, error_code);
  }

  void call_after(std::chrono::milliseconds delay, std::int32_t id, void (ServerSession::*function)(std::int32_t)) {
    asio::steady_timer& timer = get_stream(id).timer;
    timer.expires_after(delay);
    timer.async_wait([weak = weak_from_this(), id, function](boost::system::error_code aborted) {
      const auto self = weak.lock();
      if (aborted || !self || !self->streams_.contains(id)) return;
      ((*self).*function)(id);
      self->write_frames();
    });
  }

  void write_frames() {
    if (!output_.empty()) return;
    while (output_.size() < max_write_bytes && !is_cut_) {
      const std::uint8_t* frame = nullptr;
      const auto size = nghttp2_session_mem_send(session_, &frame);
      if (size <= 0) break;
      output_.append(reinterpret_cast<const char*>(frame), static_cast<std::size_t>(size));
    }
    if (output_.empty()) {
      boost::system::error_code ignored;
      // Closing would reset the connection over unread input, and the client could lose the last frames.
      if (is_cut_ || nghttp2_session_want_read(session_) == 0)
        std::ignore = peer_.tls->lowest_layer().shutdown(asio::socket_base::shutdown_send, ignored);
      return;
    }
    asio::async_write(*peer_.tls, asio::buffer(output_),
                      [self = shared_from_this()](boost::system::error_code error, std::size_t /*size*/) {
                        if (error) return;
                        self->output_.clear();
                        self->write_frames();
                      });
  }

  Http2Peer peer_;
  ServerState* state_;
  nghttp2_session* session_ = nullptr;
  std::map<std::int32_t, ServedStream> streams_;
  std::string output_;  // Not empty while a write is pending.
  bool is_cut_ = false;
};

int select_http2(SSL* /*tls*/, const unsigned char** selected, unsigned char* selected_size,
                 const unsigned char* offered, unsigned offered_size, void* /*argument*/) {
  // NOLINTNEXTLINE(*-const-cast): nghttp2 only assigns the pointer
  const int result =
      nghttp2_select_next_protocol(const_cast<unsigned char**>(selected), selected_size, offered, offered_size);
  return result < 0 ? SSL_TLSEXT_ERR_NOACK : SSL_TLSEXT_ERR_OK;
}

}  // namespace

void accept_http2(SSL_CTX* context) { SSL_CTX_set_alpn_select_cb(context, select_http2, nullptr); }

bool has_selected_http2(const SSL* tls) {
  const unsigned char* protocol = nullptr;
  unsigned size = 0;
  SSL_get0_alpn_selected(tls, &protocol, &size);
  return size == NGHTTP2_PROTO_VERSION_ID_LEN;  // The only other choice is "http/1.1".
}

asio::awaitable<void> serve_http2(Http2Peer peer, ServerState& state) {
  const auto session = std::make_shared<ServerSession>(std::move(peer), state);
  co_await session->serve();
}

}  // namespace libagent::testing
