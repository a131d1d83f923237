#pragma once

#include <libagent/core/retry.hpp>
#include <libagent/core/secret.hpp>
#include <libagent/core/tool.hpp>
#include <libagent/net/http_options.hpp>

namespace libagent {

struct WebSearchOptions {
  std::string base_url = "https://google.serper.dev";  ///< The type of search is appended, as in `/news`.
  std::string name = "web_search";
  std::string country{};                        ///< Such as "pt".
  std::string language{};                       ///< Such as "en".
  int max_count = 20;                           ///< The most results that the model may ask for.
  Duration timeout = std::chrono::seconds(30);  ///< For each request sent.
  RetryPolicy retry{.max_retry_after = std::chrono::seconds(10)};
  HttpOptions http{};
};

/// A tool of `query`, `type` and `count` that asks Serper, or a service that speaks like it. It returns
/// `{"results": [...]}`, with `answer` and `about` if the service has them. The environment is never searched for a
/// key. Throws `Error` with `invalid_config`.
Tool make_web_search_tool(const Secret& api_key);
Tool make_web_search_tool(const Secret& api_key, const WebSearchOptions& options);

}  // namespace libagent
