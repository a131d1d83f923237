#include "store/postgresql/address.hpp"

#include "store/postgresql/failure.hpp"

#include <libagent/core/error.hpp>
#include <libagent/core/text.hpp>

#include <boost/asio/ip/address.hpp>

#include <array>
#include <charconv>
#include <cstdlib>
#include <netdb.h>

namespace libagent::postgresql {
namespace {

using OptionList = std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)>;

// libpq takes the rest of a password with a bare @ or / for a host or a database, and would quote it in errors.
bool has_stray_at_sign(std::string_view url) {
  const std::string_view rest = url.substr(url.find("://") + 3);
  const auto last = rest.rfind('@');
  return last != std::string_view::npos && rest.find_first_of("@/?") != last;
}

[[noreturn]] void throw_malformed_url() {
  throw Error(ErrorCode::invalid_config,
              "the PostgreSQL URL is malformed or has an unknown parameter. Its form is "
              "postgresql://user:password@host:port/database?name=value, with any @ / ? & or % inside a part "
              "percent-encoded");
}

bool is_password_option(const PQconninfoOption& option) { return std::string_view(option.dispchar) == "*"; }

// Keeps empty items, which select libpq's defaults.
std::vector<std::string> split_at_commas(const std::string& list) {
  std::vector<std::string> items(1);
  for (const char character : list) {
    if (character == ',') {
      items.emplace_back();
    } else {
      items.back() += character;
    }
  }
  return items;
}

std::optional<Duration> parse_connect_timeout(std::string_view text) {
  if (text.empty()) return std::nullopt;
  int seconds = 0;
  const char* const end = std::to_address(text.end());
  const auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, seconds);
  if (error != std::errc() || stop != end) {
    throw Failure(Failure::Kind::permanent, "the parameter connect_timeout must be a whole number of seconds");
  }
  return seconds > 0 ? Duration(std::chrono::seconds(seconds)) : Duration::max();
}

// With these values the kernel closes a connection to a dead host after 11 seconds, which is less than a lease.
Parameters make_keepalive_defaults(const Parameters& effective) {
  Parameters defaults{
      {"keepalives_idle", "5"}, {"keepalives_interval", "2"}, {"keepalives_count", "3"}, {"tcp_user_timeout", "11000"}};
  std::erase_if(defaults, [&](const auto& parameter) { return effective.contains(parameter.first); });
  return defaults;
}

std::vector<Parameters> split_hosts(Parameters effective) {
  auto names = split_at_commas(effective["host"]);
  auto addresses = split_at_commas(effective["hostaddr"]);
  auto ports = split_at_commas(effective["port"]);
  const std::size_t host_count = std::max(names.size(), addresses.size());
  if (effective["host"].empty()) names.resize(host_count);
  if (effective["hostaddr"].empty()) addresses.resize(host_count);
  if (ports.size() == 1) ports.resize(host_count, effective["port"]);
  if (names.size() != addresses.size() || ports.size() != host_count) {
    throw Failure(Failure::Kind::permanent, "the parameters host, hostaddr and port list different numbers of values");
  }
  std::vector<Parameters> hosts(host_count, make_keepalive_defaults(effective));
  for (std::size_t i = 0; i < host_count; ++i) {
    hosts[i]["host"] = names[i];
    hosts[i]["hostaddr"] = addresses[i];
    hosts[i]["port"] = ports[i].empty() ? "5432" : ports[i];
  }
  return hosts;
}

// Given one host at a time, libpq would accept the first under `prefer-standby`.
std::vector<Parameters> order_standbys_first(const std::vector<Parameters>& hosts) {
  std::vector<Parameters> ordered;
  for (const char* attributes : {"standby", "any"}) {
    for (const Parameters& host : hosts) ordered.emplace_back(host)["target_session_attrs"] = attributes;
  }
  return ordered;
}

}  // namespace

Address::Address(const std::string& url, const Secret& password) {
  const bool is_url = url.starts_with("postgresql://") || url.starts_with("postgres://");
  if (!is_url || url.find('\0') != std::string::npos || has_stray_at_sign(url)) throw_malformed_url();
  const OptionList parsed(PQconninfoParse(url.c_str(), nullptr), PQconninfoFree);
  if (!parsed) throw_malformed_url();
  parameters_["fallback_application_name"] = "libagent";
  for (const PQconninfoOption* option = parsed.get(); option->keyword != nullptr; ++option) {
    if (option->val == nullptr) continue;
    if (is_password_option(*option)) {
      passwords_[option->keyword] = option->val;
    } else {
      parameters_[option->keyword] = option->val;
    }
  }
  parameters_["client_encoding"] = "UTF8";
  if (!password.empty()) passwords_["password"] = password;
}

// libpq merges its sources only for a connection. An invalid `channel_binding` ends this one before any network I/O.
Parameters Address::read_effective_parameters() const {
  const Handle handle = start_connecting({{"channel_binding", "invalid"}}, Secret());
  const OptionList options(PQconninfo(handle.get()), PQconninfoFree);
  if (!options) throw std::bad_alloc();
  Parameters effective;
  for (const PQconninfoOption* option = options.get(); option->keyword != nullptr; ++option) {
    if (option->val != nullptr && !is_password_option(*option)) effective[option->keyword] = option->val;
  }
  return effective;
}

HostList Address::read_host_list() const {
  Parameters effective = read_effective_parameters();
  HostList list{split_hosts(effective), parse_connect_timeout(trim(effective["connect_timeout"]))};
  const std::string& attributes = effective["target_session_attrs"];
  // NOLINTNEXTLINE(concurrency-mt-unsafe): libpq reads the same variable.
  const bool has_variable = std::getenv("PGTARGETSESSIONATTRS") != nullptr;
  list.requires_writable = attributes == "any" && !has_variable && !parameters_.contains("target_session_attrs");
  if (attributes == "prefer-standby") list.hosts = order_standbys_first(list.hosts);
  return list;
}

Handle Address::start_connecting(const Parameters& overrides, const Secret& password) const {
  Parameters all = overrides;
  all.insert(parameters_.begin(), parameters_.end());
  for (const auto& [name, secret] : passwords_) all[name] = secret.reveal();
  if (!password.empty()) all["password"] = password.reveal();
  std::vector<const char*> names;
  std::vector<const char*> values;
  for (const auto& [name, value] : all) {
    names.push_back(name.c_str());
    values.push_back(value.c_str());
  }
  names.push_back(nullptr);
  values.push_back(nullptr);
  Handle handle(PQconnectStartParams(names.data(), values.data(), 0), PQfinish);
  if (!handle) throw std::bad_alloc();
  PQsetNoticeProcessor(handle.get(), [](void*, const char*) {}, nullptr);
  // The only way to learn the SQLSTATE with which a server rejects a connection.
  PQsetErrorVerbosity(handle.get(), PQERRORS_VERBOSE);
  return handle;
}

std::string Address::redact_passwords(std::string text) const {
  for (const auto& [name, password] : passwords_) text = password.erase_from(std::move(text));
  return text;
}

bool needs_name_lookup(const Parameters& host) {
  const std::string& name = host.at("host");
  const bool is_unix_socket = name.empty() || name.starts_with('/') || name.starts_with('@');
  boost::system::error_code parse_error;
  boost::asio::ip::make_address(name, parse_error);
  return host.at("hostaddr").empty() && !is_unix_socket && parse_error.failed();
}

std::vector<Parameters> resolve_host(const Parameters& host) {
  const std::string& name = host.at("host");
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* first = nullptr;
  if (const int status = getaddrinfo(name.c_str(), nullptr, &hints, &first); status != 0) {
    throw Failure(Failure::Kind::unreachable, "cannot resolve the host name '" + name + "': " + gai_strerror(status));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> results(first, freeaddrinfo);
  std::vector<Parameters> endpoints;
  for (const addrinfo* result = results.get(); result != nullptr; result = result->ai_next) {
    std::array<char, NI_MAXHOST> text{};
    if (getnameinfo(result->ai_addr, result->ai_addrlen, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST) == 0) {
      endpoints.emplace_back(host)["hostaddr"] = text.data();
    }
  }
  return endpoints;
}

}  // namespace libagent::postgresql
