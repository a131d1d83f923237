#pragma once

#include "mcp/wire/rpc.hpp"
#include "support/async/async_event.hpp"
#include "support/async/cancellable_task.hpp"
#include "support/async/shutdown_guard.hpp"

#include <libagent/mcp/server.hpp>

#include <map>
#include <unordered_map>

namespace libagent::mcp {

/// Where the messages that come before a request's response go. Only the request's strand uses it.
class Outlet {
 public:
  virtual void send(std::string_view message) = 0;
  virtual bool congested() = 0;
  /// Shows that an idle stream is alive.
  virtual void keep_alive() {}

 protected:
  ~Outlet() = default;
};

/// What is kept about a stdio client or an HTTP session. Safe on any thread.
class Peer {
 public:
  /// A request of ours that awaits the client's response.
  struct Question {
    AsyncEvent answered;
    RpcMessage response;
  };

  /// False if a request of that id is under way. Where a peer is shared between execution contexts, `end` must follow
  /// before the task is freed, even if its context is destroyed.
  bool begin(const std::string& key, const std::shared_ptr<CancellableTask>& task, bool endless = false);
  void end(const std::string& key);
  /// All requests, or only those that never end by themselves.
  void cancel_requests(bool only_endless);
  std::size_t requests();

  /// Takes a notification or a response.
  void hear(RpcMessage message);
  /// Sends a request, and returns its result. Throws `ToolError` if there is none.
  asio::awaitable<json::object> ask(Outlet& outlet, std::string_view method, json::object params, Duration timeout);

  std::atomic<bool> can_elicit = false;
  std::atomic<bool> can_sample = false;
  std::atomic<MCPLogLevel> log_level = MCPLogLevel::info;

 private:
  struct Request {
    std::weak_ptr<CancellableTask> task;
    ShutdownGuard<CancellableTask>& access;
    bool endless = false;

    void cancel() const;
  };

  std::mutex mutex_;
  std::unordered_map<std::string, Request> requests_;  // By the JSON text of the id.
  std::map<std::int64_t, std::shared_ptr<Question>> questions_;
  std::int64_t next_question_ = 1;
};

}  // namespace libagent::mcp
