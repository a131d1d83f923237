#pragma once

#include <libagent/core/async.hpp>
#include <libagent/core/request.hpp>

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace libagent {

struct IncomingRequest {
  std::string method{};
  std::string target{};  ///< Path and query, as they were sent.
  Headers headers{};     ///< Names are in lower case.
  std::string body{};

  /// The first value, or "". `name` is in lower case.
  std::string_view header(std::string_view name) const;
  std::string_view path() const { return std::string_view(target).substr(0, target.find('?')); }
};

/// The way back to one request's client. Use it only on the handler's executor, and only until the handler returns.
/// `send` and `start` throw `Error` with `invalid_config` for a second response, or a header that would break framing.
class Responder {
 public:
  /// The whole response.
  virtual void send(int status, const Headers& headers, std::string_view body) = 0;

  /// The head of a streamed response, which ends when the handler returns.
  virtual void start(int status, const Headers& headers) = 0;
  virtual bool started() const = 0;
  /// Sends the next piece, and waits while the client is far behind.
  virtual boost::asio::awaitable<void> write(std::string bytes) = 0;
  /// `write` without the wait, for a caller that cannot suspend and heeds `congested` itself.
  virtual void queue(std::string_view bytes) = 0;
  virtual bool congested() const = 0;

  /// Lets the handler go on for `time` after its client has left. What it writes then is dropped.
  virtual void outlive_client(Duration time) = 0;

 protected:
  ~Responder() = default;
};

/// Answers one request, on its connection's strand; other connections run on other threads at the same time. It is
/// cancelled when the client leaves. If it throws or does not respond, the client gets a 500, or a broken stream.
using HttpHandler = std::function<boost::asio::awaitable<void>(const IncomingRequest&, Responder&)>;

/// Receives what an `HttpHandler` threw, other than its own cancellation, on the connection's strand. What it throws
/// itself is ignored.
using HttpErrorHandler = std::function<void(const IncomingRequest&, std::exception_ptr)>;

/// Owns nothing, so that it is safe in braces inside `co_await` on GCC 12.
struct HttpServerOptions {
  std::string_view address = "127.0.0.1";
  std::uint16_t port = 0;                             ///< 0 takes a free one.
  bool reuse_port = false;                            ///< Lets one server for each `io_context` share the port.
  std::size_t max_connections = 10'000;               ///< Further ones get a 503.
  std::uint32_t max_header_bytes = 16 * 1024;         ///< Beyond it, 431.
  std::size_t max_body_bytes = std::size_t{4} << 20;  ///< Beyond it, 413.
  Duration idle_timeout = std::chrono::seconds(75);   ///< Between requests.
  Duration read_timeout = std::chrono::seconds(30);   ///< From a request's first byte to its last.
  Duration write_timeout = std::chrono::seconds(30);  ///< A client that takes no byte for this long has left.
  Duration stop_timeout = std::chrono::seconds(0);    ///< How long handlers may go on once the server stops.
};

/// A small HTTP/1.1 server without TLS, on the host's executor. A cheap shared handle, safe on any thread, that must
/// not outlive the executor's context.
class HttpServer {
 public:
  /// Listens at once. Throws `Error` with `invalid_config` if it cannot.
  HttpServer(const boost::asio::any_io_executor& executor, const HttpServerOptions& options, HttpHandler handler,
             HttpErrorHandler on_error = nullptr);

  std::uint16_t port() const;
  /// `http://address:port`.
  std::string url() const;

  /// Serves until `stop` or cancellation, and returns once every handler has ended. Call it once.
  boost::asio::awaitable<void> run() const;
  void stop() const;

 private:
  class Listener;
  std::shared_ptr<Listener> listener_;
};

}  // namespace libagent
