#pragma once

#include <libagent/core/retry.hpp>
#include <libagent/core/tool.hpp>
#include <libagent/net/http_options.hpp>
#include <libagent/tools/http_auth.hpp>

namespace libagent {

struct HttpToolOptions {
  /// Tells the model what the API offers. It follows the tool's own description.
  std::string description{};
  /// Among GET, HEAD, OPTIONS, PUT, DELETE, POST and PATCH. The first is the default. The last two are never repeated.
  std::vector<std::string> methods{"GET", "HEAD"};
  Headers headers{};                            ///< Sent with each request. Give credentials as `HttpAuth` instead.
  std::size_t max_reply_bytes = 65536;          ///< Of a body. The rest is not read.
  Duration timeout = std::chrono::seconds(30);  ///< For each request sent.
  RetryPolicy retry{.max_retry_after = std::chrono::seconds(10)};
  HttpOptions http{};
};

/// A tool of `method`, `path`, `query` and `body` that reaches only what is under `base_url`, whatever path it is given
/// and wherever it is redirected. It returns the status, the content type and the body as text, without `auth`'s
/// credentials. A refused request, a status of 400 or more and a network failure are `ToolError`s.
/// Throws `Error` with `invalid_config`.
Tool make_http_tool(std::string_view base_url, HttpAuth auth = HttpAuth(), std::string_view name = "http_request");
Tool make_http_tool(std::string_view base_url, HttpAuth auth, std::string_view name, HttpToolOptions options);

}  // namespace libagent
