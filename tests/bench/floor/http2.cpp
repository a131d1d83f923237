#include "floor.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <nghttp2/nghttp2.h>
#include <vector>

namespace bench_floor {
namespace {

constexpr int stream_window_bytes = 1 << 20;
constexpr std::size_t write_batch_bytes = 1 << 16;

struct Stream {
  RunPosition run;
  std::size_t unsent_bytes = 0;
};

nghttp2_nv make_header(std::string_view name, std::string_view value) {
  const auto to_bytes = [](std::string_view text) {
    return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));  // NOLINT(*-const-cast): nghttp2 copies it
  };
  return {to_bytes(name), to_bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE};
}

ssize_t read_request_body(nghttp2_session* /*session*/, std::int32_t /*stream_id*/, std::uint8_t* buffer,
                          std::size_t capacity, std::uint32_t* flags, nghttp2_data_source* source,
                          void* /*user_data*/) {
  auto& stream = *static_cast<Stream*>(source->ptr);
  const std::size_t size = std::min(capacity, stream.unsent_bytes);
  std::memset(buffer, ' ', size);
  stream.unsent_bytes -= size;
  if (stream.unsent_bytes == 0) *flags |= NGHTTP2_DATA_FLAG_EOF;
  return static_cast<ssize_t>(size);
}

class Http2Connection final : public Connection {
 public:
  Http2Connection(TlsSocket socket, Batch& batch) : socket_(socket), batch_(batch) {
    nghttp2_session_callbacks* callbacks = nullptr;
    nghttp2_session_callbacks_new(&callbacks);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_close);
    nghttp2_session_client_new(&session_, callbacks, this);
    nghttp2_session_callbacks_del(callbacks);
    const nghttp2_settings_entry window{NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, stream_window_bytes};
    nghttp2_submit_settings(session_, NGHTTP2_FLAG_NONE, &window, 1);
    nghttp2_session_set_local_window_size(session_, NGHTTP2_FLAG_NONE, 0, NGHTTP2_MAX_WINDOW_SIZE);
  }
  Http2Connection(const Http2Connection&) = delete;
  Http2Connection& operator=(const Http2Connection&) = delete;
  ~Http2Connection() override { nghttp2_session_del(session_); }

  void start_runs(int run_count) override {
    streams_.resize(run_count);
    for (Stream& stream : streams_) {
      if (batch_.start_run(stream.run)) submit_request(stream);
    }
    flush_frames();
  }

  void on_readable() override {
    do {
      const std::string_view record = socket_.read_record();
      if (record.empty()) break;
      const auto* bytes = reinterpret_cast<const std::uint8_t*>(record.data());
      require(nghttp2_session_mem_recv(session_, bytes, record.size()) == std::ssize(record), "parsing frames");
    } while (socket_.has_buffered_input());
    flush_frames();
  }

 private:
  static int on_stream_close(nghttp2_session* session, std::int32_t stream_id, std::uint32_t error_code,
                             void* user_data) {
    require(error_code == NGHTTP2_NO_ERROR, "a stream");
    auto& self = *static_cast<Http2Connection*>(user_data);
    auto& stream = *static_cast<Stream*>(nghttp2_session_get_stream_user_data(session, stream_id));
    if (self.batch_.advance_run(stream.run)) self.submit_request(stream);
    return 0;
  }

  void submit_request(Stream& stream) {
    stream.unsent_bytes = batch_.get_body_size(stream.run);
    const std::string task = batch_.get_task_header(stream.run);
    const std::string step = std::to_string(stream.run.step);
    const std::array headers{
        make_header(":method", "POST"), make_header(":scheme", "https"), make_header(":authority", "localhost"),
        make_header(":path", "/floor"), make_header("task", task),       make_header("step", step)};
    const nghttp2_data_provider body{{.ptr = &stream}, read_request_body};
    require(nghttp2_submit_request(session_, nullptr, headers.data(), headers.size(), &body, &stream) > 0,
            "nghttp2_submit_request");
  }

  void flush_frames() {
    static std::string output;
    for (ssize_t size = 1; size > 0;) {
      output.clear();
      const std::uint8_t* frame = nullptr;
      while (output.size() < write_batch_bytes && (size = nghttp2_session_mem_send(session_, &frame)) > 0)
        output.append(reinterpret_cast<const char*>(frame), size);
      if (!output.empty()) socket_.write_all(output);
    }
  }

  TlsSocket socket_;
  Batch& batch_;
  nghttp2_session* session_ = nullptr;
  std::vector<Stream> streams_;
};

}  // namespace

std::unique_ptr<Connection> make_http2_connection(TlsSocket socket, Batch& batch) {
  return std::make_unique<Http2Connection>(socket, batch);
}

}  // namespace bench_floor
