#include "mcp/server/http_checks.hpp"

#include "mcp/wire/versions.hpp"

#include <libagent/core/text.hpp>

#include <boost/asio/ip/address.hpp>

namespace libagent::mcp {
namespace {

std::string_view without_port(std::string_view authority) {
  const std::size_t last = authority.find_last_not_of("0123456789");
  return last != std::string_view::npos && authority[last] == ':' ? authority.substr(0, last) : authority;
}

bool names_loopback(std::string_view host) {
  if (host == "127.0.0.1" || host == "[::1]" || lower_case(host) == "localhost") return true;
  boost::system::error_code error;
  return asio::ip::make_address_v4(std::string(host), error).is_loopback() && !error;
}

bool is_allowed(const std::vector<std::string>& allowed, std::string_view name) {
  return std::ranges::any_of(allowed, [&](const std::string& entry) { return lower_case(entry) == lower_case(name); });
}

bool is_loopback_origin(std::string_view origin) {
  const bool web = origin.starts_with("http://") || origin.starts_with("https://");
  return web && names_loopback(without_port(origin.substr(origin.find("//") + 2)));
}

void check_mirror(const IncomingRequest& request, std::string_view header, JsonView in_body) {
  const auto is_it = [&](const auto& entry) { return entry.first == header; };
  bool agrees = std::ranges::count_if(request.headers, is_it) == (in_body ? 1 : 0);
  if (agrees && in_body) {
    auto text = decode_header_value(request.header(header));
    // 42.0 is 42.
    if (const auto number = text && (*in_body).is_number() ? parse_json(*text) : std::nullopt)
      text = json_text(*number);
    agrees = text == detail::plain_text(*in_body);
  }
  if (!agrees)
    throw MCPError(rpc_code::header_mismatch, "The header " + std::string(header) + " does not match the body");
}

}  // namespace

void check_host_and_origin(const IncomingRequest& request, const MCPServerOptions& options) {
  const std::string_view host = without_port(request.header("host"));
  if (!names_loopback(host) && !is_allowed(options.allowed_hosts, host)) {
    throw MCPError(rpc_code::refused, "This Host is not among the server's allowed_hosts", nullptr, 403);
  }
  for (const auto& [name, origin] : request.headers) {
    if (name != "origin" || is_loopback_origin(origin) || is_allowed(options.allowed_origins, origin)) continue;
    throw MCPError(rpc_code::refused, "This Origin is not among the server's allowed_origins", nullptr, 403);
  }
}

void check_media_types(const IncomingRequest& request) {
  constexpr std::string_view json_type = "application/json";
  const std::string_view type = request.header("content-type");
  if (!type.starts_with(json_type) && !lower_case(type).starts_with(json_type)) {
    throw MCPError(rpc_code::invalid_request, "Content-Type must be application/json", nullptr, 415);
  }
}

void check_mirrored_headers(const IncomingRequest& request, const Inquiry& inquiry, const Offer& offer) {
  // A body without a version gets the error for that instead.
  if (!inquiry.meta()[version_key]) return;
  check_mirror(request, "mcp-protocol-version", inquiry.meta()[version_key]);
  if (inquiry.meta()[version_key].text() != stateless_version) return;
  if (request.header("mcp-method") != inquiry.message.method) {
    throw MCPError(rpc_code::header_mismatch, "The header mcp-method does not match the body");
  }
  if (inquiry.message.method != "tools/call") return;
  check_mirror(request, "mcp-name", inquiry.params()["name"]);
  const auto found = offer.mirrored.find(inquiry.params()["name"].text());
  if (found == offer.mirrored.end()) return;
  for (const auto& param : found->second) check_mirror(request, param.header, param.in(inquiry.params()["arguments"]));
}

}  // namespace libagent::mcp
