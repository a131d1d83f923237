#include "mcp/client/remote_tool.hpp"

#include "mcp/wire/content.hpp"
#include "support/json/json_number.hpp"
#include "support/json/json_parser.hpp"

namespace libagent::mcp {
namespace {

// Providers refuse a whole request over one attachment that they cannot read.
bool models_can_read(const Media& media) {
  constexpr std::array types = {"image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf"};
  return std::ranges::find(types, media.media_type) != types.end();
}

void describe_unreadable_media(Content& content) {
  for (auto& block : content) {
    const auto* media = std::get_if<Media>(&block);
    if (media == nullptr || models_can_read(*media)) continue;
    block = Text{holds_text(*media) ? media->bytes
                                    : "[" + std::to_string(media->bytes.size()) + " bytes of " + media->media_type +
                                          ", which cannot be shown.]"};
  }
}

// A structured result is usually repeated as text, or only wraps it. The model should read it exactly once.
ToolOutput output_of(MCPResult result) {
  const bool has_media = !parts_of<Media>(result.content).empty();
  if (has_media) describe_unreadable_media(result.content);
  if (result.structured.is_null() || has_media) return std::move(result.content);
  const std::string text = result_text(result.content);
  if (text.empty() || parse_json_verbatim(text) == result.structured) return std::move(result.structured);
  const json::object* const members = result.structured.if_object();
  const json::value& inner = members != nullptr && members->size() == 1 ? members->begin()->value() : result.structured;
  if (detail::plain_text(inner) != text) result.content.emplace_back(Text{json_text(result.structured)});
  return std::move(result.content);
}

// A schema can check an oversized number only as a double, so the value is copied if it contains one.
std::vector<Violation> validate_structured_content(const Schema& schema, const json::value& content) {
  if (!contains_verbatim_number(content)) return schema.validate(content);
  json::value approximated = content;
  approximate_verbatim_numbers(approximated);
  return schema.validate(approximated);
}

}  // namespace

RemoteTool::RemoteTool(std::shared_ptr<Session> session, JsonView listed)
    : session_(std::move(session)),
      remote_name_(listed["name"].text()),
      description_(listed["description"].otherwise(listed["title"]).text()) {
  if (remote_name_.empty()) throw Error(ErrorCode::invalid_config, "it has no name");
  const JsonView schema = listed["inputSchema"];
  if (schema && !schema.is_object()) throw Error(ErrorCode::invalid_config, "its inputSchema is not an object");
  if (schema) schema_ = (*schema).get_object();
  if (session_->settings().http) mirrored_ = mirrored_params(schema_);
  if (listed["outputSchema"]) output_schema_.emplace(*listed["outputSchema"], SchemaOptions{.limits = schema_limits()});
}

asio::awaitable<ToolOutput> RemoteTool::run(json::object arguments, AgentContext& context) {
  const json::value sent(std::move(arguments));
  MCPResult result;
  try {
    result = co_await session_->call(remote_name_, sent, mirrored_, &context);
  } catch (const MCPError& error) {
    throw ToolError(error.what());
  }
  if (result.is_error) {
    if (result.content.empty() && result.structured.is_null()) throw ToolError(name() + " failed without saying why.");
    throw ToolError(output_of(std::move(result)).text());
  }
  if (output_schema_ && !result.structured.is_null()) {
    const auto violations = validate_structured_content(*output_schema_, result.structured);
    if (!violations.empty()) {
      throw ToolError(name() + " ran, but its result does not fit its own outputSchema:\n" + to_string(violations));
    }
  }
  co_return output_of(std::move(result));
}

}  // namespace libagent::mcp
