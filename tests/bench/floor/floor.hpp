#pragma once

#include <openssl/ssl.h>

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

namespace bench_floor {

/// Exits the process, naming `operation`, unless `condition` holds.
void require(bool condition, const char* operation);

/// The position of one run in its script.
struct RunPosition {
  int task = 0;
  int step = 0;
};

/// The runs that the referee has ordered.
struct Batch {
  /// Sets `run` to the first request of a new run. Returns false if all have started.
  bool start_run(RunPosition& run);
  /// Sets `run` to the request that follows a reply, in the same run or a new one. Returns false if there is none.
  bool advance_run(RunPosition& run);
  std::string get_task_header(const RunPosition& run) const { return workload + ' ' + std::to_string(run.task); }
  /// Returns the size of a real request at this step.
  std::size_t get_body_size(const RunPosition& run) const {
    return 1900 + run.step * (workload == "long" ? 8700 : 450);
  }

  std::string workload;
  int next_task = 0;
  int end_task = 0;
  int unfinished_run_count = 0;
};

/// A connected non-blocking TLS socket.
struct TlsSocket {
  void write_all(std::string_view bytes) const;
  /// Returns at most one record, which is valid until the next read of any socket, or nothing if none has arrived.
  std::string_view read_record() const;
  bool has_buffered_input() const { return SSL_has_pending(tls) == 1; }

  int descriptor;
  SSL* tls;
};

/// Plays the runs of a batch over one socket.
class Connection {
 public:
  Connection() = default;
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  virtual ~Connection() = default;

  /// `run_count` is at most the protocol's limit for a connection.
  virtual void start_runs(int run_count) = 0;
  virtual void on_readable() = 0;
};

std::unique_ptr<Connection> make_http1_connection(TlsSocket socket, Batch& batch);
std::unique_ptr<Connection> make_http2_connection(TlsSocket socket, Batch& batch);

}  // namespace bench_floor
