#include "builtin.hpp"
#include "http/scope.hpp"
#include "http/service.hpp"
#include "support/json/json_parser.hpp"

#include <libagent/core/json.hpp>
#include <libagent/core/text.hpp>
#include <libagent/tools/web_search.hpp>

#include <array>

namespace libagent {
namespace {

constexpr std::size_t max_search_reply_bytes = std::size_t{2} << 20;
constexpr std::size_t max_search_field_bytes = 2048;
constexpr int usual_result_count = 10;

// What helps a model. The rest is ranks, sizes, and thumbnails that may be whole images as data URLs.
constexpr std::array useful_fields{"title",    "link",   "answer",      "snippet",    "description",
                                   "date",     "source", "imageUrl",    "website",    "address",
                                   "category", "rating", "ratingCount", "phoneNumber"};

class WebSearch {
 public:
  WebSearch(const Secret& api_key, const WebSearchOptions& options)
      : scope_(Url::parse(options.base_url, "base_url")),
        service_(scope_.base(), HttpAuth::header("X-API-KEY", api_key), options.http, options.timeout, options.retry) {
    if (!options.country.empty()) locale_["gl"] = options.country;
    if (!options.language.empty()) locale_["hl"] = options.language;
  }

  asio::awaitable<json::object> operator()(std::string query, std::string type, int count) const {
    json::object question = locale_;
    question["q"] = query;
    question["num"] = count;
    const std::string body = json_text(question);
    const std::string target = scope_.target(type, json::object());
    HttpRequest request{.method = "POST", .target = target};
    request.headers.emplace_back("content-type", "application/json");
    request.body.emplace_back(body);
    const HttpResponse response = co_await service_.fetch(std::move(request), max_search_reply_bytes);
    co_return summarise(read_reply(response), type, static_cast<std::size_t>(count));
  }

 private:
  json::object read_reply(const HttpResponse& response) const {
    if (response.status / 100 != 2) {
      throw ToolError("The search failed: " + clip(service_.describe(response), max_search_field_bytes));
    }
    if (response.truncated) throw ToolError("The search service's reply is too large.");
    auto reply = parse_repaired_json(response.body);
    if (!reply || !reply->is_object()) throw ToolError("The search service's reply is not a JSON object.");
    return std::move(reply->get_object());
  }

  json::object summarise(json::object reply, const std::string& type, std::size_t count) const {
    json::object summary;
    if (auto answer = useful_part(reply["answerBox"]); !answer.empty()) summary["answer"] = std::move(answer);
    if (auto about = useful_part(reply["knowledgeGraph"]); !about.empty()) summary["about"] = std::move(about);
    json::array& results = summary["results"].emplace_array();
    const json::value& found = reply[type == "search" ? "organic" : type];
    if (found.is_null()) return summary;
    if (!found.is_array()) throw ToolError("The search service's results are not a list.");
    for (const auto& item : found.get_array()) {
      if (results.size() == count) break;
      if (auto result = useful_part(item); !result.empty()) results.push_back(std::move(result));
    }
    return summary;
  }

  json::object useful_part(const json::value& item) const {
    json::object part;
    for (const char* name : useful_fields) {
      const json::value* field = item.is_object() ? item.get_object().if_contains(name) : nullptr;
      if (field == nullptr) continue;
      if (field->is_number()) part[name] = *field;
      if (field->is_string() && !field->get_string().starts_with("data:")) {
        part[name] = clip(service_.auth().erase_from(detail::plain_text(*field)), max_search_field_bytes);
      }
    }
    return part;
  }

  UrlScope scope_;
  HttpService service_;
  json::object locale_;
};

}  // namespace

Tool make_web_search_tool(const Secret& api_key) { return make_web_search_tool(api_key, WebSearchOptions()); }

Tool make_web_search_tool(const Secret& api_key, const WebSearchOptions& options) {
  require_positive(options.max_count, "max_count");
  return make_reading_tool(
      options.name, "Search the web. Gives titles, links and snippets, not whole pages.", WebSearch(api_key, options),
      arg("query", "What to search for").length(1, 2048),
      arg("type", "The kind of results").one_of("search", "news", "images", "videos", "places") = "search",
      arg("count", "How many results").range(1, options.max_count) = std::min(usual_result_count, options.max_count));
}

}  // namespace libagent
