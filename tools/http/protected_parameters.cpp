#include "http/protected_parameters.hpp"

#include "support/text/percent_decoding.hpp"

#include <libagent/core/text.hpp>

#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <re2/re2.h>

#include <algorithm>

namespace libagent {
namespace {

constexpr int max_name_decodings = 4;

std::vector<std::string> split_at_any(std::string_view text, std::string_view separators) {
  std::vector<std::string> fields;
  boost::algorithm::split(fields, text, [&](char c) { return separators.find(c) != std::string_view::npos; });
  return fields;
}

// Each proxy may decode once more. IIS also decodes `%u00XX`.
std::string decode_repeatedly(std::string_view encoded) {
  std::string text(encoded);
  for (int round = 0; round < max_name_decodings && text.find('%') != std::string::npos; ++round) {
    boost::algorithm::replace_all(text, "%u00", "%");
    text = percent_decode(text);
  }
  std::ranges::replace(text, '+', ' ');
  return text;
}

// PHP drops leading spaces, and replaces '.', ' ' and an unclosed '[' with '_' in the first key.
std::string convert_to_php_name(std::string name) {
  name.erase(0, name.find_first_not_of(' '));
  const std::size_t bracket = name.find('[');
  const std::size_t key_size = name.find(']', bracket) == std::string::npos ? name.size() : bracket;
  const auto is_replaced = [](char c) { return c == '.' || c == ' ' || c == '['; };
  std::replace_if(name.begin(), name.begin() + static_cast<std::ptrdiff_t>(key_size), is_replaced, '_');
  return name;
}

// Rack and qs ignore stray brackets; qs, Spring and ASP.NET nest at dots; Spring strips the quotes of `a['b']`.
// The keys end before `[]` or an index, because another element changes the whole array.
std::vector<std::string> parse_keys(std::string_view name) {
  const auto is_padding = [](unsigned char c) { return c <= ' ' || c == '\'' || c == '"'; };
  std::vector<std::string> keys;
  for (std::string& key : split_at_any(name.substr(0, name.find("[]", name.find_first_not_of("[] "))), "[].")) {
    boost::algorithm::trim_if(key, is_padding);
    if (key.empty()) continue;
    if (!keys.empty() && key.find_first_not_of("0123456789") == std::string::npos) break;
    // Java's case-insensitive comparison equates the Turkish letters with 'i'; Unicode case folding does not.
    for (const char* letter : {"\u0130", "\u0131"}) boost::algorithm::replace_all(key, letter, "i");
    keys.push_back(lower_case(to_valid_utf8(std::move(key))));
  }
  return keys;
}

// ASCII letters are already in lower case. RE2 folds the case of all others.
bool is_same_key(const std::string& first, const std::string& second) {
  const auto is_ascii = [](unsigned char c) { return c < 0x80; };
  if (first == second) return true;
  if (std::ranges::all_of(first, is_ascii) && std::ranges::all_of(second, is_ascii)) return false;
  return RE2::FullMatch(first, RE2("(?i)" + RE2::QuoteMeta(second), RE2::Quiet));
}

// Whether one path is a prefix of the other. Siblings, such as `filter[tenant]` and `filter[status]`, do not overlap.
bool have_overlap(const std::vector<std::string>& keys, const std::vector<std::string>& protected_keys) {
  if (keys.empty() || protected_keys.empty()) return false;
  const auto [key, protected_key] = std::ranges::mismatch(keys, protected_keys, is_same_key);
  return key == keys.end() || protected_key == protected_keys.end();
}

}  // namespace

ProtectedParameters::ProtectedParameters(std::string_view base_query) : names_(parse_names("_method")) {
  // Values are removed before decoding, so that an encoded separator in a value does not protect another name.
  for (const std::string& parameter : split_at_any(base_query, "&;")) {
    std::ranges::move(parse_names(parameter.substr(0, parameter.find('='))), std::back_inserter(names_));
  }
}

std::vector<ProtectedParameters::ParsedName> ProtectedParameters::parse_names(std::string_view query) {
  std::vector<ParsedName> names;
  for (const std::string& parameter : split_at_any(decode_repeatedly(query), "&;")) {
    // A name ends at a null character for servers that are written in C, such as PHP.
    const std::size_t start = std::min(parameter.find_first_not_of('\0'), parameter.size());
    const std::size_t end = parameter.find_first_of(std::string_view("=\0", 2), start);
    const std::string name = parameter.substr(start, end - start);
    names.push_back({parse_keys(name), parse_keys(convert_to_php_name(name))});
  }
  return names;
}

bool ProtectedParameters::matches(std::string_view name) const {
  return std::ranges::any_of(parse_names(name), [&](const ParsedName& parsed) {
    return std::ranges::any_of(names_, [&](const ParsedName& protected_name) {
      return have_overlap(parsed.keys, protected_name.keys) || have_overlap(parsed.php_keys, protected_name.php_keys);
    });
  });
}

bool ProtectedParameters::is_set_in_path(std::string_view path) const {
  const auto fields = split_at_any(decode_repeatedly(path), "?;");
  return std::any_of(fields.begin() + 1, fields.end(), [&](const std::string& field) { return matches(field); });
}

}  // namespace libagent
