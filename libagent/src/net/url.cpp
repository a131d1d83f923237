#include "support/http/credentials.hpp"

#include <libagent/core/error.hpp>
#include <libagent/core/text.hpp>
#include <libagent/net/url.hpp>

#include <boost/algorithm/string/replace.hpp>
#include <boost/url/encode.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <boost/url/url.hpp>

namespace libagent {

namespace urls = boost::urls;

Url Url::parse(std::string_view text, std::string_view what) {
  // People write brackets in a query, as in `filter[tenant]=a`, although the URI grammar requires them to be encoded.
  text = trim(text);
  std::string query(text.substr(std::min(text.find('?'), text.size())));
  const std::string_view before_query = text.substr(0, text.size() - query.size());
  boost::algorithm::replace_all(query, "[", "%5B");
  boost::algorithm::replace_all(query, "]", "%5D");
  const auto parsed = urls::parse_uri(query.insert(0, before_query));
  const bool web = parsed && (parsed->scheme_id() == urls::scheme::http || parsed->scheme_id() == urls::scheme::https);
  if (!web || parsed->encoded_host().empty() ||
      (!parsed->port().empty() && parsed->port() != std::to_string(parsed->port_number()))) {
    throw Error(ErrorCode::invalid_config,
                std::string(what) + " must be a URL such as https://host/path or http://host:8080");
  }
  Url url;
  url.tls = parsed->scheme_id() == urls::scheme::https;
  url.host = lower_case(parsed->encoded_host_address());
  url.port = url.tls ? 443 : 80;
  if (!parsed->port().empty()) url.port = parsed->port_number();
  url.path = std::string(parsed->encoded_path());
  url.query = std::string(parsed->encoded_query());
  if (parsed->has_userinfo()) {
    url.credentials = parsed->user() + ":" + parsed->password();
    url.keys.emplace_back(key_of_login(parsed->user(), parsed->password()));
  }
  add_keys_in_query(url.query, url.keys);
  return url;
}

std::string Url::authority() const {
  return (host.find(':') == std::string::npos ? host : "[" + host + "]") + ":" + std::to_string(port);
}

std::string Url::target() const { return (path.empty() ? "/" : path) + (query.empty() ? "" : "?") + query; }

std::optional<Url> Url::resolve(std::string_view from, std::string_view reference) const {
  const std::string current = (tls ? "https://" : "http://") + authority() + std::string(from);
  const auto here = urls::parse_uri(current);
  const auto relative = urls::parse_uri_reference(reference);
  urls::url resolved;
  if (!here || !relative || !urls::resolve(*here, *relative, resolved) || resolved.has_userinfo()) return std::nullopt;
  try {
    return parse(resolved.buffer(), "a reference");
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::string percent_encode(std::string_view text) { return urls::encode(text, urls::unreserved_chars); }

}  // namespace libagent
