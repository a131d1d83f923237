#include "schema/keys/argument_keys.hpp"

#include "support/json/json_view.hpp"

#include <libagent/core/json.hpp>
#include <libagent/core/text.hpp>

#include <unordered_set>
#include <utility>
#include <vector>

namespace libagent::detail {
namespace {

/// The range `[begin, end)` includes the quotes.
struct KeyToken {
  std::size_t begin = 0;
  std::size_t end = 0;
  std::string key{};
};

std::size_t find_string_token_end(std::string_view text, std::size_t begin) {
  std::size_t index = begin + 1;
  while (index < text.size() && text[index] != '"') index += text[index] == '\\' ? 2U : 1U;
  return std::min(index + 1, text.size());
}

std::vector<KeyToken> find_top_level_keys(std::string_view text) {
  std::vector<KeyToken> tokens;
  std::ptrdiff_t depth = 0;
  bool expects_key = false;
  for (std::size_t index = 0; index < text.size();) {
    const char character = text[index];
    const std::size_t end = character == '"' ? find_string_token_end(text, index) : index + 1;
    if (character == '{' || character == '[') ++depth;
    if (character == '}' || character == ']') --depth;
    if (character == '{' || character == ',') expects_key = depth == 1;
    if (character == '"' && std::exchange(expects_key, false)) {
      if (const auto key = parse_json(text.substr(index, end - index))) {
        tokens.push_back({index, end, std::string(JsonView(*key).text())});
      }
    }
    index = end;
  }
  return tokens;
}

}  // namespace

boost::json::object rename_argument_keys(std::string& arguments, const boost::json::object& replacements) {
  boost::json::object inverse;
  if (replacements.empty() || !trim(arguments).starts_with('{')) return inverse;
  const std::vector<KeyToken> tokens = find_top_level_keys(arguments);
  std::unordered_set<std::string_view> present_keys;
  for (const KeyToken& token : tokens) present_keys.insert(token.key);
  std::string renamed;
  std::size_t copied_size = 0;
  for (const KeyToken& token : tokens) {
    const auto* replacement = replacements.if_contains(token.key);
    if (replacement == nullptr || !replacement->is_string() || present_keys.contains(replacement->get_string()))
      continue;
    renamed.append(arguments, copied_size, token.begin - copied_size);
    append_json_string(renamed, replacement->get_string());
    copied_size = token.end;
    inverse[replacement->get_string()] = token.key;
  }
  renamed.append(arguments, copied_size);
  arguments = std::move(renamed);
  return inverse;
}

}  // namespace libagent::detail
