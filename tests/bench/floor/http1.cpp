#include "floor.hpp"

#include <algorithm>

namespace bench_floor {
namespace {

class Http1Connection final : public Connection {
 public:
  Http1Connection(TlsSocket socket, Batch& batch) : socket_(socket), batch_(batch) {}

  void start_runs(int /*run_count*/) override {
    if (batch_.start_run(run_)) send_request();
  }

  void on_readable() override {
    constexpr std::string_view last_chunk = "\r\n0\r\n\r\n";
    do {
      const std::string_view record = socket_.read_record();
      if (record.empty()) return;
      tail_ += record.substr(record.size() - std::min(record.size(), last_chunk.size()));
      tail_.erase(0, tail_.size() - std::min(tail_.size(), last_chunk.size()));
    } while (tail_ != last_chunk && socket_.has_buffered_input());
    if (tail_ != last_chunk) return;
    tail_.clear();
    if (batch_.advance_run(run_)) send_request();
  }

 private:
  void send_request() const {
    static std::string request;
    const std::size_t size = batch_.get_body_size(run_);
    request = "POST /floor HTTP/1.1\r\nHost: localhost\r\nTask: " + batch_.get_task_header(run_) +
              "\r\nStep: " + std::to_string(run_.step) + "\r\nContent-Length: " + std::to_string(size) + "\r\n\r\n";
    socket_.write_all(request.append(size, ' '));
  }

  TlsSocket socket_;
  Batch& batch_;
  RunPosition run_;
  std::string tail_;  // The last bytes read, in which the end of a chunked body shows.
};

}  // namespace

std::unique_ptr<Connection> make_http1_connection(TlsSocket socket, Batch& batch) {
  return std::make_unique<Http1Connection>(socket, batch);
}

}  // namespace bench_floor
