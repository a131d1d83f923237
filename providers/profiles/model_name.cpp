#include "profiles/model_name.hpp"

#include <libagent/core/text.hpp>

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>

#include <charconv>
#include <optional>
#include <vector>

namespace libagent::detail {
namespace {

// A larger number is a date, a size, or a version without its dot, as in Azure's `gpt-35-turbo`.
constexpr int max_version_number = 29;

std::optional<int> parse_version_number(std::string_view word) {
  int number = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
  const bool valid = error == std::errc() && end == word.data() + word.size() && word.size() <= 2;
  return valid && number <= max_version_number ? std::optional(number) : std::nullopt;
}

}  // namespace

ModelName::ModelName(std::string_view name) {
  std::string base_name = lower_case(name.substr(name.rfind('/') + 1));
  // OpenAI's fine-tuned models are named `ft:BASE:ORGANISATION:SUFFIX:ID`.
  if (base_name.starts_with("ft:")) base_name.erase(0, 3);
  // Gateways to Amazon Bedrock use its ids, such as `us.anthropic.claude-opus-5-6-v1:0`.
  constexpr std::string_view vendor = "anthropic.";
  if (const auto offset = base_name.find(vendor); offset != std::string::npos)
    base_name.erase(0, offset + vendor.size());
  std::vector<std::string> words;
  boost::algorithm::split(words, base_name, boost::algorithm::is_any_of("-._:@"));
  bool has_version = false;
  for (std::size_t index = 0; index < words.size(); ++index) {
    const auto major = has_version ? std::nullopt : parse_version_number(words[index]);
    family += major ? "#-" : words[index] + '-';
    if (!major) continue;
    const auto minor = index + 1 < words.size() ? parse_version_number(words[index + 1]) : std::nullopt;
    if (minor) ++index;
    version = {*major, minor.value_or(0)};
    has_version = true;
  }
}

}  // namespace libagent::detail
