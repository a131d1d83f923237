#include "http/scope.hpp"

#include "support/text/percent_decoding.hpp"

#include <libagent/core/error.hpp>
#include <libagent/core/json_mapping.hpp>
#include <libagent/core/text.hpp>

#include <boost/algorithm/string/join.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/url/rfc/pchars.hpp>

#include <algorithm>
#include <charconv>

namespace libagent {

namespace urls = boost::urls;

namespace {

constexpr std::size_t max_target_bytes = 8192;
constexpr int max_decodings = 4;

std::vector<std::string_view> pieces_of(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (std::size_t start = 0; start < text.size(); start += pieces.back().size() + 1) {
    pieces.push_back(text.substr(start, text.find(separator, start) - start));
  }
  return pieces;
}

// Proxies and servers may each decode again, fold look-alike characters, or drop `;parameters` and spaces.
bool may_climb(std::string_view raw_segment) {
  std::string segment(raw_segment);
  for (int round = 0; round < max_decodings; ++round) segment = percent_decode(segment);
  if (segment != percent_decode(segment) || !is_valid_utf8(segment)) return true;
  for (const char* dot : {"\uFF0E", "\uFE52", "\u2024"}) boost::algorithm::replace_all(segment, dot, ".");
  for (const char* sign : {"/", "\\", "\uFF0F", "\uFF3C", "\uFE68", "\u2025", "%u00"}) {
    if (segment.find(sign) != std::string::npos) return true;
  }
  if (std::ranges::any_of(segment, [](unsigned char c) { return c < ' ' || c == 0x7F; })) return true;
  const std::string name = segment.substr(0, segment.find_first_of(";?#"));
  return name.find_first_not_of(". ") == std::string::npos && std::ranges::count(name, '.') > 1;
}

bool stays_below(std::string_view path) {
  return !path.starts_with("//") && std::ranges::none_of(pieces_of(path, '/'), may_climb);
}

// Escapes are kept, since a model copies paths from earlier replies.
std::string encode_path(std::string_view path) {
  std::string encoded;
  for (; !path.empty(); path.remove_prefix(1)) {
    const bool kept = path[0] == '/' || urls::pchars(path[0]) || escaped_byte(path);
    encoded += kept ? std::string(1, path[0]) : percent_encode(path.substr(0, 1));
  }
  return encoded;
}

void add_parameter(std::string& query, std::string_view parameter) {
  query.append(query.empty() ? "" : "&").append(parameter);
}

void add_values(std::string& query, std::string_view name, const json::value& value) {
  if (const auto* values = value.if_array()) {
    for (const auto& item : *values) add_values(query, name, item);
  } else if (!value.is_null()) {
    add_parameter(query, percent_encode(name) + "=" + percent_encode(detail::plain_text(value)));
  }
  if (query.size() > max_target_bytes) throw ToolError("The query is too long.");
}

std::string join_target(std::string path, std::string query) {
  Url url;
  url.path = std::move(path);
  url.query = std::move(query);
  return url.target();
}

}  // namespace

UrlScope::UrlScope(Url base) : base_(std::move(base)), prefix_(base_.path), protected_parameters_(base_.query) {
  while (prefix_.ends_with('/')) prefix_.pop_back();
}

std::string UrlScope::target(std::string_view path, const json::object& query) const {
  if (path.size() > max_target_bytes) throw ToolError("The path is too long.");
  if (path.find_first_of("?#") != std::string_view::npos) {
    throw ToolError("The path is not allowed: it holds '?' or '#'. Give parameters in `query`.");
  }
  if (path.find("://") != std::string_view::npos || !stays_below(path)) {
    throw ToolError(
        "The path is not allowed: it could lead outside the base URL. Give a path such as /items/1, without a host, "
        "'..', backslashes, encoded slashes or control characters.");
  }
  if (protected_parameters_.is_set_in_path(path)) {
    throw ToolError(
        "The path is not allowed: after ';' or an encoded '?', it sets a parameter that the host protects.");
  }
  std::string parameters = base_.query;
  for (const auto& parameter : query) {
    const std::string_view name = parameter.key();
    if (protected_parameters_.matches(name)) {
      throw ToolError("The query parameter '" + printable(name) +
                      "' is not allowed: a server could read it as a parameter that the host protects.");
    }
    add_values(parameters, name, parameter.value());
  }
  if (path.empty()) return join_target(base_.path, parameters);
  return join_target(prefix_ + (path.starts_with('/') ? "" : "/") + encode_path(path), parameters);
}

std::optional<std::string> UrlScope::redirect(std::string_view from, std::string_view location) const {
  const auto next = base_.resolve(from, location);
  if (!next || !next->same_origin(base_) || !(next->path + "/").starts_with(prefix_ + "/")) return std::nullopt;
  const std::string_view relative_path = std::string_view(next->path).substr(prefix_.size());
  if (!stays_below(relative_path) || protected_parameters_.is_set_in_path(relative_path)) return std::nullopt;
  std::string parameters = base_.query;
  for (const auto parameter : pieces_of(next->query, '&')) {
    // Some servers also split parameters at ';'. The others read it as part of a value, so it is kept.
    std::vector<std::string> fields;
    boost::algorithm::split(fields, parameter, [](char c) { return c == ';'; });
    const auto is_protected = [&](std::string_view field) {
      return protected_parameters_.matches(field.substr(0, field.find('=')));
    };
    std::erase_if(fields, is_protected);
    if (!fields.empty()) add_parameter(parameters, boost::algorithm::join(fields, ";"));
  }
  return join_target(next->path, parameters);
}

}  // namespace libagent
