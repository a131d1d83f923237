#include "net/client/http2/request_fields.hpp"

#include <libagent/core/text.hpp>

#include <boost/beast/core/string.hpp>

#include <algorithm>

namespace libagent::detail {
namespace {

bool is_header_in(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::any_of(names, [&](std::string_view other) { return boost::beast::iequals(name, other); });
}

// RFC 9113, section 8.2.2, makes a request with one of these malformed.
bool is_connection_specific(std::string_view name, std::string_view value) {
  return is_header_in(name, {"connection", "keep-alive", "proxy-connection", "upgrade"}) ||
         (boost::beast::iequals(name, "te") && !boost::beast::iequals(value, "trailers"));
}

// Clients with different keys share a connection, and the size of a header block reveals whether a value is in HPACK's
// table. Any header may hold a key, so only those that are known to hold none are indexed.
bool may_index_header(std::string_view name) {
  return is_header_in(name, {":method", ":scheme", ":authority", "content-type", "accept", "accept-encoding",
                             "user-agent", "anthropic-version", "anthropic-beta", "mcp-protocol-version"});
}

// nghttp2 copies the bytes, and does not modify them.
std::uint8_t* to_field_bytes(std::string_view text) {
  return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));  // NOLINT(*-const-cast)
}

}  // namespace

RequestFields::RequestFields(const HttpRoute& route, const HttpRequest& request) : implicit_headers_(request) {
  add_field(":method", request.method);
  add_field(":scheme", "https");
  add_field(":authority", route.host_header);
  add_field(":path", request.target);
  for (const auto& [name, value] : request.headers) {
    if (!is_connection_specific(name, trim(value))) add_field(name, trim(value));
  }
  for (const auto& [name, value] : implicit_headers_.get_headers()) add_field(name, value);
}

void RequestFields::add_field(std::string_view name, std::string_view value) {
  const std::uint8_t flags = may_index_header(name) ? NGHTTP2_NV_FLAG_NONE : NGHTTP2_NV_FLAG_NO_INDEX;
  fields_.push_back({to_field_bytes(name), to_field_bytes(value), name.size(), value.size(), flags});
}

}  // namespace libagent::detail
