#include "http/service.hpp"

#include "builtin.hpp"

#include <libagent/core/text.hpp>

#include <algorithm>
#include <charconv>

namespace libagent {
namespace {

constexpr std::size_t max_shown_header_bytes = 1024;

HttpOptions with_total_timeout(HttpOptions http, Duration timeout) {
  require_positive(timeout, "timeout");
  http.timeouts.total = std::min(http.timeouts.total, timeout);
  return http;
}

std::optional<Duration> pause_after(const ResponseHead& head, const RetryPolicy& policy, int retry) {
  if (head.status != 408 && head.status != 429 && (head.status < 502 || head.status > 504)) return std::nullopt;
  const std::string_view asked = head.header("retry-after");
  if (asked.empty()) return policy.backoff(retry);
  // A date, like a long wait, is left for the model to read.
  unsigned seconds = 0;
  const auto parsed = std::from_chars(asked.data(), asked.data() + asked.size(), seconds);
  if (parsed.ec != std::errc()) return std::nullopt;
  return policy.delay_after({.retryable = true, .retry_after = std::chrono::seconds(seconds)}, retry);
}

bool is_binary_body(std::string_view body, std::string_view content_type) {
  if (body.find('\0') != std::string_view::npos) return true;
  const bool called_text = content_type.starts_with("text/") || content_type.find("charset=") != std::string::npos;
  return !called_text && !is_valid_utf8(body);
}

}  // namespace

HttpService::HttpService(const Url& server, HttpAuth auth, const HttpOptions& http, Duration timeout, RetryPolicy retry)
    : client_(server, with_total_timeout(http, timeout)), auth_(std::move(auth)), retry_(retry) {
  retry_.check();
}

asio::awaitable<HttpResponse> HttpService::fetch(HttpRequest request, std::size_t max_body_bytes) const {
  if (!auth_.empty()) request.headers.emplace_back(auth_.header_name(), auth_.header_value().reveal());
  request.headers.emplace_back("accept-encoding", "identity");
  for (int retry = 0;; ++retry) {
    const bool may_retry = request.repeatable && retry < retry_.max_retries;
    std::optional<Duration> pause;
    try {
      HttpResponse response = co_await client_.fetch(request, max_body_bytes);
      if (may_retry) pause = pause_after(response, retry_, retry);
      if (!pause) co_return response;
    } catch (const Error& error) {
      if (!may_retry || !error.details().retryable) {
        const char* doubt = request.repeatable ? "" : ". It may have been carried out all the same.";
        throw ToolError("The request failed: " + auth_.erase_from(error.what()) + doubt);
      }
      pause = retry_.backoff(retry);
    }
    co_await sleep_for(*pause);
  }
}

std::string HttpService::describe(const HttpResponse& response) const {
  std::string text = "HTTP " + std::to_string(response.status);
  for (const std::string name : {"content-type", "location", "link", "retry-after"}) {
    const std::string value = to_valid_utf8(auth_.erase_from(std::string(response.header(name))));
    if (!value.empty()) text.append("\n").append(name).append(": ").append(clip(value, max_shown_header_bytes));
  }
  return response.body.empty() ? text : text + "\n\n" + describe_body(response);
}

std::string HttpService::describe_body(const HttpResponse& response) const {
  const std::string size = std::to_string(response.body.size());
  // The last character of a body that was cut may be incomplete.
  const std::string body(response.truncated ? utf8_prefix(response.body, response.body.size() - 1) : response.body);
  if (is_binary_body(body, response.header("content-type"))) {
    return std::string("[Binary content of ") + (response.truncated ? "more than " : "") + size + " bytes, not shown.]";
  }
  if (!response.truncated) return to_valid_utf8(auth_.erase_from(body));
  return to_valid_utf8(auth_.erase_from_cut(body)) + "\n[The body was cut at the limit of " + size + " bytes.]";
}

}  // namespace libagent
