#pragma once

#include <libagent/core/error.hpp>
#include <libagent/core/request.hpp>
#include <libagent/net/http_options.hpp>
#include <libagent/net/url.hpp>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace libagent {

namespace detail {
struct HttpRoute;
}

/// It and its views must last until the reply's head has come, or the exchange has failed.
struct HttpRequest {
  std::string_view method = "GET";
  std::string_view target = "/";  ///< Path and query, percent-encoded.
  std::vector<std::pair<std::string_view, std::string_view>> headers{};
  std::vector<std::string_view> body{};  ///< Sent one after another, and never joined.
  /// Whether the request may go out twice. If so it may use a pooled connection, and is sent again on a new one when
  /// that dies before any byte of a reply. If not, it gets a new connection, or an HTTP/2 connection that is known to
  /// be alive. Any request is sent again if an HTTP/2 server says that it did not process it.
  bool repeatable = true;
  /// Lets a request that is not repeatable use a pooled connection. It fails if the server closes that one just then.
  bool pooled = false;
  bool keeps_connection = true;  ///< Whether the connection goes to the pool afterwards.
};

/// The first value, or "". `name` is spelled as in `headers`.
std::string_view find_header(const Headers& headers, std::string_view name);

struct ResponseHead {
  int status = 0;
  Headers headers{};  ///< Names are in lower case.

  /// The first value, or "". `name` is in lower case.
  std::string_view header(std::string_view name) const;
};

/// Takes a reply as it arrives. Whatever it throws ends the exchange and reaches the caller.
class ResponseSink {
 public:
  virtual void on_head(ResponseHead head) = 0;
  virtual void on_body(std::string_view bytes) = 0;

  /// While this is true, nothing is read and `drained` is awaited.
  virtual bool congested() { return false; }
  virtual boost::asio::awaitable<void> drained();
  /// Set once the sink has all that it needs: the time to wait for the rest of the reply before failing with `timeout`.
  virtual std::optional<Duration> get_trailer_timeout() const { return std::nullopt; }

 protected:
  ~ResponseSink() = default;
};

struct HttpResponse : ResponseHead {
  std::string body{};
  bool truncated = false;  ///< There was more than the caller allowed.
};

/// HTTP to one server. A cheap shared handle, safe on any thread. Connections are pooled in the caller's execution
/// context, and shared there by all clients with the same server, trust and proxy. Redirects are not followed.
class HttpClient {
 public:
  /// Uses only the URL's scheme, host and port. Throws `Error` with `invalid_config`.
  HttpClient(const Url& server, const HttpOptions& options);

  /// Throws `Error`: `connection`, `tls`, `timeout`, `protocol`, `limit_exceeded`, `truncated` if the reply broke off,
  /// or `invalid_config` for a header or target that would break the request's framing. `sink` outlives the call.
  boost::asio::awaitable<void> send(const HttpRequest& request, ResponseSink& sink) const;
  /// `send`, keeping at most `max_body_bytes`.
  boost::asio::awaitable<HttpResponse> fetch(const HttpRequest& request, std::size_t max_body_bytes) const;

 private:
  std::shared_ptr<const detail::HttpRoute> route_;
};

/// Throws `Error` with `invalid_config`, without quoting the value, unless the header can be sent as it is.
void check_header(std::string_view name, std::string_view value);

}  // namespace libagent
