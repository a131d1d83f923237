#pragma once

#include "net/client/connection.hpp"
#include "net/client/http2/liveness.hpp"
#include "net/client/http2/session.hpp"
#include "support/async/timer.hpp"

#include <atomic>
#include <mutex>

namespace libagent::detail {

/// Does the I/O of one HTTP/2 connection for all of its streams. Safe on any thread.
///
/// One handler reads and decodes under the mutex, and then calls each updated stream's observer on that stream's
/// strand, which runs at once unless it is busy. Writes are posted, so that those of one loop iteration share a TLS
/// record. Without streams it has no pending operation, so that `io_context::run` returns.
class Multiplexer : public std::enable_shared_from_this<Multiplexer> {
 public:
  Multiplexer(const boost::asio::any_io_executor& executor, std::unique_ptr<Connection> connection,
              const HttpRoute& route);

  /// Sends the preface and awaits the server's SETTINGS. It must complete before any other use. Throws `Error`.
  boost::asio::awaitable<void> exchange_settings(const HttpRoute& route);

  /// How many streams may be open at once; 0 if the connection takes no more.
  std::uint32_t get_stream_limit() const { return stream_limit_.load(std::memory_order_relaxed); }

  /// If `needs_live_connection`, a connection that may have gone stale must answer a PING before the request is sent.
  void open_stream(const std::shared_ptr<Http2Stream>& stream, bool needs_live_connection);
  /// Call it once after each `StreamObserver::on_stream_update`.
  StreamUpdate take_update(Http2Stream& stream);
  /// Resets the stream unless it has ended.
  void cancel_stream(const std::shared_ptr<Http2Stream>& stream);
  /// Closes a connection that has no streams. Returns false if it was closed already.
  bool close();

 private:
  template <class Function>
  void run_handler(Function function);
  void post_updates(std::unique_lock<std::mutex>& lock);

  // These need the mutex.
  bool has_streams() const { return session_.has_streams() || !held_streams_.empty(); }
  void schedule_io();
  void start_read();
  void decode_input();
  void schedule_write();
  void write_output();
  void queue_output();
  void start_timer();
  void stop_timer();
  void check_liveness();
  void send_ping();
  void release_held_streams();
  void submit_request(const std::shared_ptr<Http2Stream>& stream);
  void disconnect(const std::string& reason);
  void close_gracefully();

  boost::asio::any_io_executor executor_;
  std::atomic<std::uint32_t> stream_limit_ = 0;
  std::mutex mutex_;
  std::unique_ptr<Connection> connection_;  // Null once closed.
  Http2Session session_;
  LivenessMonitor liveness_;
  Timer timer_;
  Clock::time_point timer_expiry_ = Clock::time_point::max();
  std::vector<std::shared_ptr<Http2Stream>> held_streams_;  // They await the answer to a PING.
  bool is_suspect_ = false;  // A stream was abandoned during silence, so all new streams are held.
  bool is_ping_queued_ = false;
  bool is_reading_ = false;
  bool is_write_scheduled_ = false;
  bool is_write_blocked_ = false;
  // Large enough that one system call reads the events of many streams.
  std::array<char, 16384> read_buffer_{};
};

}  // namespace libagent::detail
