#include "core/schema/compile/uri.hpp"

#include <boost/url/parse.hpp>
#include <boost/url/url.hpp>

#include <cstddef>

namespace libagent::schema_detail {

std::optional<std::string> resolve_uri(std::string_view base, std::string_view reference) {
  constexpr std::size_t max_uri_bytes = 2048;  // Each resource keeps its own copy.
  reference = reference.substr(0, reference.find('#'));
  if (reference.empty()) return std::string(base);
  const auto parsed_base = boost::urls::parse_uri(base);
  const auto parsed = boost::urls::parse_uri_reference(reference);
  boost::urls::url target;
  if (!parsed_base || !parsed || !boost::urls::resolve(*parsed_base, *parsed, target)) return std::nullopt;
  if (target.size() > max_uri_bytes) return std::nullopt;
  target.normalize();
  return std::string(target.data(), target.size());
}

std::string_view fragment_of(std::string_view reference) {
  const std::size_t mark = reference.find('#');
  return mark == std::string_view::npos ? std::string_view() : reference.substr(mark + 1);
}

}  // namespace libagent::schema_detail
