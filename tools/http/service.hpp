#pragma once

#include <libagent/core/retry.hpp>
#include <libagent/net/http_client.hpp>
#include <libagent/tools/http_auth.hpp>

namespace libagent {

/// One server as a tool talks to it: with credentials, a deadline and retries.
class HttpService {
 public:
  HttpService(const Url& server, HttpAuth auth, const HttpOptions& http, Duration timeout, RetryPolicy retry);

  /// Retries only a `repeatable` request. Returns a reply of any status, and throws `ToolError` if none came.
  boost::asio::awaitable<HttpResponse> fetch(HttpRequest request, std::size_t max_body_bytes) const;

  /// The reply as a model reads it: status, the headers that matter and the body, without credentials.
  std::string describe(const HttpResponse& response) const;

  const HttpAuth& auth() const { return auth_; }

 private:
  std::string describe_body(const HttpResponse& response) const;

  HttpClient client_;
  HttpAuth auth_;
  RetryPolicy retry_;
};

}  // namespace libagent
