#include "net/client/proxy.hpp"

#include "net/client/route.hpp"

#include <libagent/core/environment.hpp>
#include <libagent/core/error.hpp>
#include <libagent/core/text.hpp>

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/asio/ip/address.hpp>
#include <boost/asio/ip/network_v4.hpp>
#include <boost/asio/ip/network_v6.hpp>

#include <algorithm>
#include <vector>

namespace libagent::detail {
namespace {

namespace ip = boost::asio::ip;

bool is_in_cidr_range(const std::string& host, const std::string& range) {
  boost::system::error_code parse_error;
  const auto address = ip::make_address(host, parse_error);
  if (parse_error) return false;
  if (address.is_v4()) {
    const auto network = ip::make_network_v4(range, parse_error);
    return !parse_error && ip::network_v4(address.to_v4(), network.prefix_length()).network() == network.network();
  }
  const auto network = ip::make_network_v6(range, parse_error);
  return !parse_error && ip::network_v6(address.to_v6(), network.prefix_length()).network() == network.network();
}

bool matches_no_proxy_entry(const Url& server, std::string entry) {
  if (entry == "*") return true;
  if (entry.find('/') != std::string::npos) return is_in_cidr_range(server.host, entry);
  entry = strip_trailing_dot(entry.erase(0, entry.find_first_not_of("*.")));
  const auto matches_name = [&](const std::string& name) { return name == entry || name.ends_with("." + entry); };
  return !entry.empty() &&
         (matches_name(server.host) || matches_name(server.authority()) || entry == "[" + server.host + "]");
}

std::string get_proxy_from_env(const Url& server) {
  const std::string exempt = "localhost,127.0.0.0/8,::1," + first_variable({"no_proxy", "NO_PROXY"});
  if (is_exempt_from_proxy(server, exempt)) return "";
  if (server.tls) return first_variable({"https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"});
  // Not HTTP_PROXY: under CGI, a request's `Proxy` header sets that.
  return first_variable({"http_proxy", "all_proxy", "ALL_PROXY"});
}

}  // namespace

bool is_exempt_from_proxy(const Url& server, std::string_view no_proxy) {
  std::vector<std::string> entries;
  const std::string list = lower_case(no_proxy);
  boost::algorithm::split(entries, list, boost::algorithm::is_any_of(", "));
  Url dotless = server;
  dotless.host = strip_trailing_dot(server.host);
  return std::ranges::any_of(entries, [&](const std::string& entry) { return matches_no_proxy_entry(dotless, entry); });
}

std::optional<Url> choose_proxy(const Url& server, const std::optional<std::string>& option) {
  std::string text = option ? *option : get_proxy_from_env(server);
  if (text.empty()) return std::nullopt;
  if (text.find("://") == std::string::npos) text.insert(0, "http://");
  if (!lower_case(trim(text)).starts_with("http://")) {
    throw Error(ErrorCode::invalid_config,
                "only http:// proxies are supported; set `proxy` to one, or to \"\" for none");
  }
  return Url::parse(text, "the proxy");
}

}  // namespace libagent::detail
