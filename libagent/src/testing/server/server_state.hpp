#pragma once

#include <libagent/testing/scripted_server.hpp>

#include <atomic>
#include <condition_variable>
#include <mutex>

namespace libagent::testing {

/// The script, and what the server has seen. The server's thread changes it; any thread may read it.
class ServerState {
 public:
  struct Counts {
    std::size_t requests = 0;
    std::size_t connections = 0;
    std::size_t open_connections = 0;
  };

  ServerState(ScriptedServer::Handler handler, ServerOptions options)
      : handler_(std::move(handler)), options_(options) {}

  const ServerOptions& get_options() const { return options_; }

  /// Returns the connection's ordinal.
  std::size_t connection_opened();
  void connection_closed();
  ServerReply answer(const ReceivedRequest& request);
  void add_bytes_sent(std::size_t count) { bytes_sent_ += count; }

  std::size_t bytes_sent() const { return bytes_sent_; }
  Counts counts() const;
  std::vector<ReceivedRequest> requests() const;
  bool wait_until(const std::function<bool(const Counts&)>& condition, std::chrono::milliseconds timeout) const;

 private:
  ScriptedServer::Handler handler_;
  ServerOptions options_;
  std::atomic<std::size_t> bytes_sent_ = 0;
  mutable std::mutex mutex_;
  mutable std::condition_variable changed_;
  Counts counts_;
  std::vector<ReceivedRequest> requests_;
};

}  // namespace libagent::testing
