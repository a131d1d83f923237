#include "builtin.hpp"
#include "http/scope.hpp"
#include "http/service.hpp"
#include "support/http/credentials.hpp"
#include "support/json/json_parser.hpp"
#include "support/text/bounded_output.hpp"

#include <libagent/core/json.hpp>
#include <libagent/core/text.hpp>
#include <libagent/tools/http_tool.hpp>

#include <algorithm>

namespace libagent {
namespace {

constexpr int max_redirects = 5;

bool only_reads(std::string_view method) { return method == "GET" || method == "HEAD" || method == "OPTIONS"; }
bool may_repeat(std::string_view method) { return only_reads(method) || method == "PUT" || method == "DELETE"; }

// After any other redirect a write has been carried out, and the model is told so and where to look.
bool calls_for_resending(const HttpResponse& response, std::string_view method) {
  if (response.header("location").empty()) return false;
  const int status = response.status;
  return status == 307 || status == 308 || (only_reads(method) && status >= 301 && status <= 303);
}

void check_http_options(const HttpToolOptions& options) {
  require_positive(options.max_reply_bytes, "max_reply_bytes");
  require_positive(options.methods.size(), "the number of methods");
  for (const auto& method : options.methods) {
    if (may_repeat(method) || method == "POST" || method == "PATCH") continue;
    throw Error(ErrorCode::invalid_config,
                "the method '" + method + "' is not one of GET, HEAD, OPTIONS, PUT, DELETE, POST and PATCH");
  }
  for (const auto& [name, value] : options.headers) check_header(name, value);
}

HttpAuth credentials_for(const Url& base, HttpAuth given) {
  if (base.credentials.empty()) return given;
  if (!given.empty()) throw Error(ErrorCode::invalid_config, "give credentials in base_url or in auth, not in both");
  const std::string_view both = base.credentials.reveal();
  return HttpAuth::basic(both.substr(0, both.find(':')), both.substr(both.find(':') + 1));
}

HttpAuth hiding_other_keys(HttpAuth auth, const Url& base, const Headers& headers, std::vector<Secret>& short_keys) {
  // A shorter one may be a word that replies hold, as in `X-Partition-Key: customers`. It is still a known key.
  const auto hide = [&](std::string_view key) {
    key.size() >= shortest_key_in_results ? auth.hide(key) : void(short_keys.emplace_back(key));
  };
  for (const Secret& key : base.keys) hide(key.reveal());
  for (const auto& [name, value] : headers) std::ranges::for_each(keys_in_header(name, value), hide);
  return auth;
}

// The base's path and query are left out, as some services put a key there.
std::string describe_http_tool(const Url& base, const HttpToolOptions& options) {
  return "Send an HTTP request to the API at " + base.host + ". Authentication is added for you." +
         (options.description.empty() ? "" : " ") + options.description;
}

class HttpTool final : public TypedTool {
 public:
  HttpTool(const Url& base, HttpAuth auth, std::string name, HttpToolOptions options)
      : TypedTool(std::move(name), describe_http_tool(base, options), &HttpTool::request,
                  arg("method", "The HTTP method") = options.methods.front(),
                  arg("path", "Path below the API's base URL, such as /items/1, without a query"),
                  arg("query", "Query parameters; a list repeats the name"),
                  arg("body", "For methods that write: JSON, or a string that is sent as it is")),
        scope_(base),
        service_(base, hiding_other_keys(credentials_for(base, std::move(auth)), base, options.headers, short_keys_),
                 options.http, options.timeout, options.retry),
        options_(std::move(options)) {}

  // The schema is what holds a call to the host's methods.
  json::object args_schema() const override {
    json::object schema = TypedTool::args_schema();
    schema.at("properties").at("method").as_object()["enum"] = libagent::to_json(options_.methods);
    return schema;
  }

  bool idempotent() const override { return std::ranges::all_of(options_.methods, may_repeat); }

 private:
  asio::awaitable<std::string> request(std::string method, std::string path, std::optional<json::object> query,
                                       std::optional<json::value> body) const {
    std::string target = scope_.target(path, query.value_or(json::object()));
    const std::string content = body ? detail::plain_text(*body) : std::string();
    for (int redirects = 0; redirects <= max_redirects; ++redirects) {
      HttpRequest outgoing = make_request(method, target, content);
      const HttpResponse response = co_await service_.fetch(std::move(outgoing), options_.max_reply_bytes);
      if (response.status >= 400) throw ToolError(service_.describe(response));
      if (!calls_for_resending(response, method)) co_return service_.describe(response);
      auto next = scope_.redirect(target, response.header("location"));
      if (!next) {
        throw ToolError("HTTP " + std::to_string(response.status) +
                        ": the redirect leads outside the base URL, so it was not followed.");
      }
      target = std::move(*next);
    }
    throw ToolError("Gave up after " + std::to_string(max_redirects) + " redirects.");
  }

  HttpRequest make_request(std::string_view method, std::string_view target, std::string_view content) const {
    HttpRequest request{.method = method, .target = target, .repeatable = may_repeat(method)};
    request.headers.assign(options_.headers.begin(), options_.headers.end());
    // Some models fill in every argument, wanted or not.
    if (content.empty() || (only_reads(method) && content == "{}")) return request;
    if (only_reads(method)) throw ToolError("A " + std::string(method) + " request takes no body.");
    request.body.push_back(content);
    const auto names_type = [](const auto& header) { return lower_case(header.first) == "content-type"; };
    if (std::ranges::none_of(options_.headers, names_type)) {
      request.headers.emplace_back("content-type",
                                   is_valid_json(content) ? "application/json" : "text/plain; charset=utf-8");
    }
    return request;
  }

  UrlScope scope_;
  std::vector<Secret> short_keys_;
  HttpService service_;
  HttpToolOptions options_;
};

}  // namespace

Tool make_http_tool(std::string_view base_url, HttpAuth auth, std::string_view name) {
  return make_http_tool(base_url, std::move(auth), name, HttpToolOptions());
}

Tool make_http_tool(std::string_view base_url, HttpAuth auth, std::string_view name, HttpToolOptions options) {
  check_http_options(options);
  return std::make_shared<HttpTool>(Url::parse(base_url, "base_url"), std::move(auth), std::string(name),
                                    std::move(options));
}

}  // namespace libagent
