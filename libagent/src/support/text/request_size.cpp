#include "support/text/request_size.hpp"

#include "support/text/token_estimate.hpp"

#include <libagent/core/json.hpp>

#include <functional>

namespace libagent::detail {
namespace {

const std::size_t size_memo_key = std::hash<std::string_view>()("request size");

double estimate_text_tokens(std::string_view text) { return static_cast<double>(text.size()) / bytes_per_token; }

double estimate_tool_tokens(const ToolSpecs& tools) {
  double total = 0;
  for (const ToolSpec& tool : tools.all()) {
    total += estimate_text_tokens(tool.name) + estimate_text_tokens(tool.description) +
             estimate_text_tokens(json_text(tool.schema.json()));
  }
  return total;
}

}  // namespace

RequestSize estimate_request_size(const Request& request) {
  RequestSize size{.max_output = request.settings.max_tokens};
  for (const Message& message : request.messages) size.input += static_cast<double>(estimate_tokens(message));
  if (!request.tools.empty()) {
    size.input += request.tools.memo().get(size_memo_key, [&] { return estimate_tool_tokens(request.tools); });
  }
  return size;
}

}  // namespace libagent::detail
