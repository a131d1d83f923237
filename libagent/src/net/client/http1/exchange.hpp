#pragma once

#include "net/client/exchange_deadline.hpp"
#include "net/client/http1/response_parser.hpp"
#include "net/client/pool.hpp"
#include "support/async/cancellable_task.hpp"

namespace libagent::detail {

/// One request and its reply, as a task that the route's deadlines cancel. `perform` is its work.
class Exchange : public CancellableTask {
 public:
  /// `new_connection` may be null.
  Exchange(const boost::asio::any_io_executor& executor, const HttpRoute& route, const ExchangeDeadline& deadline,
           std::unique_ptr<Connection> new_connection)
      : CancellableTask(executor),
        route_(route),
        exchange_deadline_(deadline),
        connection_(std::move(new_connection)) {}

  boost::asio::awaitable<void> perform(const HttpRequest& request, ResponseSink& sink);
  /// The error for the deadline that has expired.
  Error make_timeout_error() const;

 private:
  template <class Done>
  struct ReadLoop;

  boost::asio::awaitable<void> send(const HttpRequest& request);
  /// Returns false if the connection closed before any byte of a reply.
  boost::asio::awaitable<bool> receive(ResponseSink& sink, bool head_only);
  /// Reads until the reply is complete, the connection closes or the sink is congested.
  boost::asio::awaitable<void> run_read_loop();
  /// Reads without blocking. Returns false if the read loop must stop.
  bool read_available();
  /// Calls `change` on the deadline, unless that has expired already, and applies the result.
  template <class Change, class... Arguments>
  void update_deadline(Change change, const Arguments&... arguments);

  const HttpRoute& route_;
  std::optional<ResponseParser> parser_;
  ResponseSink* sink_ = nullptr;
  ExchangeDeadline exchange_deadline_;
  bool request_sent_ = false;
  std::shared_ptr<Pool> pool_;
  std::unique_ptr<Connection> connection_;  // After the pool, whose session cache it uses.
};

/// Has the contract of `HttpClient::send`. A transport that falls back passes its running `deadline`, and the
/// `new_connection` on which the server chose HTTP/1.1. Either may be null.
boost::asio::awaitable<void> send_over_http1(std::shared_ptr<const HttpRoute> route, const HttpRequest& request,
                                             ResponseSink& sink, const ExchangeDeadline* deadline,
                                             std::unique_ptr<Connection> new_connection);

}  // namespace libagent::detail
