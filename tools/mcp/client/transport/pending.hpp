#pragma once

#include "mcp/client/settings.hpp"
#include "support/async/async_event.hpp"
#include "support/async/cancellable_task.hpp"

#include <vector>

namespace libagent::mcp {

/// A message on its way, and what has come for it. Any thread delivers here, and one coroutine takes.
class Pending {
 public:
  struct News {
    std::vector<RpcMessage> messages;  ///< Progress, and the server's requests.
    json::value result;
    std::string unparsed;  ///< In place of `result`: the whole response.
    std::exception_ptr error;
    bool done = false;
  };

  /// False if it has ended, or if too many messages wait already.
  bool offer(RpcMessage& message);
  /// Only the first of these counts.
  void finish(json::value result, std::exception_ptr error = nullptr, std::string unparsed = "");
  template <class Failure>
  void fail(const Failure& failure) {
    finish(nullptr, std::make_exception_ptr(failure));
  }
  /// For a stream: the server has accepted it.
  void mark_open();

  /// Only on the carrier's own execution context, or while that is known to be alive.
  void cancel_carrier() const {
    if (const auto task = carrier.lock()) task->cancel();
  }

  /// For a request that was answered on another stream: keeps its own exchange from waiting for ever. On the caller's
  /// context.
  void hurry_carrier() const;

  /// A reply or a notice that no caller waits for, and not a standing stream.
  bool is_aside() const { return background && id == 0 && !text.empty(); }
  bool done() const { return done_; }
  bool opened() const { return opened_; }
  News take();

  // Set before it is sent.
  std::int64_t id = 0;  ///< 0 unless it is a request.
  std::string_view method;
  std::string text;  ///< Empty for the GET of a server's own stream.
  Headers headers;
  std::size_t max_progress = 0;  ///< How many notes may wait to be taken.
  bool background = false;       ///< No caller waits for it.
  /// Its HTTP exchange. Weak, because another thread may be the last to hold this, after the caller's context is gone.
  std::weak_ptr<CancellableTask> carrier;
  std::shared_ptr<const HostHeaders> credentials;  ///< What the host's callbacks gave for it; the carrier's own.

  std::atomic<bool> carrier_has_head = false;
  std::atomic<bool> overtaken = false;  ///< For a watch: listings no longer wait for it to open.

  AsyncEvent wakeup;

 private:
  std::mutex mutex_;
  News news_;
  std::atomic<bool> done_ = false;
  std::atomic<bool> opened_ = false;
};

}  // namespace libagent::mcp
