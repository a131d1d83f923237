#include "support/json/json_number.hpp"

#include <libagent/core/tool_output.hpp>

namespace libagent {

std::string ToolOutput::text() const {
  if (const auto* text = std::get_if<std::string>(&value_)) return *text;
  if (const auto* value = std::get_if<boost::json::value>(&value_)) return detail::plain_text(*value);
  if (const auto* blocks = std::get_if<Content>(&value_)) return result_text(*blocks);
  return "ok";
}

boost::json::value ToolOutput::json() const {
  if (const auto* value = std::get_if<boost::json::value>(&value_)) {
    boost::json::value resolved = *value;
    resolve_verbatim_numbers(resolved);
    return resolved;
  }
  if (std::holds_alternative<std::monostate>(value_)) return nullptr;
  return boost::json::string(text());
}

bool ToolOutput::is_object() const {
  const auto* value = std::get_if<boost::json::value>(&value_);
  return value != nullptr && value->is_object();
}

Content ToolOutput::content() && {
  if (auto* blocks = std::get_if<Content>(&value_)) return std::move(*blocks);
  auto* const own = std::get_if<std::string>(&value_);
  Content blocks;
  blocks.emplace_back(Text{own != nullptr ? std::move(*own) : text()});
  return blocks;
}

}  // namespace libagent
