// Does not use Boost.URL, because a URL may be part of a script, and programs accept passwords that are not encoded.

#include "support/http/embedded_credentials.hpp"

#include "support/http/credentials.hpp"
#include "support/text/secret_names.hpp"

#include <libagent/core/text.hpp>

#include <algorithm>

namespace libagent::detail {
namespace {

using CredentialViews = std::vector<std::string_view>;

constexpr std::string_view token_delimiters = " \t\r\n\"'";
constexpr std::string_view name_characters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-";

std::string_view get_prefix_before(std::string_view text, std::string_view delimiters) {
  return text.substr(0, text.find_first_of(delimiters));
}

// Returns an empty view if `text` has no `delimiter`.
std::string_view get_suffix_after(std::string_view text, char delimiter) {
  const std::size_t index = text.find(delimiter);
  return index != std::string_view::npos ? text.substr(index + 1) : std::string_view();
}

std::string_view get_trailing_name(std::string_view text) {
  text = text.substr(0, text.find_last_not_of(" \"'") + 1);
  return text.substr(text.find_last_not_of(name_characters) + 1);
}

// `rest` follows a URL's "://".
std::string_view find_user_info(std::string_view rest) {
  const std::string_view authority = get_prefix_before(rest, "/");
  if (const std::size_t at = authority.rfind('@'); at != std::string_view::npos) return authority.substr(0, at);
  // If the text after the colon is not a port, it starts a password that contains a slash.
  const std::string_view port = get_prefix_before(get_suffix_after(authority, ':'), "?#;,");
  if (authority.starts_with('[') || port.find_first_not_of("0123456789") == std::string_view::npos) return {};
  const std::size_t at = get_prefix_before(rest, token_delimiters).rfind('@');
  return at != std::string_view::npos ? rest.substr(0, at) : std::string_view();
}

void add_query_credentials(std::string_view query, CredentialViews& credentials) {
  for (; !query.empty(); query = get_suffix_after(query, '&')) {
    const std::string_view parameter = get_prefix_before(query, "&");
    const std::string_view name = get_prefix_before(parameter, "=");
    // libpq's `sslkey` is a path.
    if (name != "sslkey" && names_a_secret(name)) credentials.push_back(get_suffix_after(parameter, '='));
  }
}

void add_url_credentials(std::string_view text, CredentialViews& credentials) {
  constexpr std::string_view separator = "://";
  for (std::size_t index = text.find(separator); index != std::string_view::npos;) {
    const std::string scheme = lower_case(get_trailing_name(text.substr(0, index)));
    const std::string_view rest = text.substr(index + separator.size());
    index = text.find(separator, index + 1);
    const std::string_view user_info = find_user_info(rest);
    // A database's user name is not a credential.
    const bool is_web = scheme.ends_with("http") || scheme.ends_with("https");
    credentials.push_back(
        key_of_login(is_web ? get_prefix_before(user_info, ":") : "", get_suffix_after(user_info, ':')));
    const std::string_view query = get_suffix_after(get_prefix_before(rest, token_delimiters), '?');
    // Punctuation may be part of a credential, or of the text around the URL.
    for (const char* delimiters : {"#", "#;,)|\\"})
      add_query_credentials(get_prefix_before(query, delimiters), credentials);
  }
}

// DSNs without "://": Go's `user:password@tcp(host)/db` and Oracle's `jdbc:oracle:thin:user/password@host`.
void add_dsn_password(std::string_view text, CredentialViews& credentials) {
  for (const std::string_view marker : {"@tcp(", "@unix("}) {
    const std::size_t index = text.find(marker);
    if (index == std::string_view::npos || text.substr(0, index).find("://") != std::string_view::npos) continue;
    credentials.push_back(get_suffix_after(text.substr(0, index), ':'));
  }
  if (const std::size_t at = text.rfind('@'); text.starts_with("jdbc:oracle:") && at != std::string_view::npos) {
    credentials.push_back(get_suffix_after(text.substr(0, at), '/'));
  }
}

// Adds the value at the start of `text`, and returns the text after it.
std::string_view add_assigned_value(std::string_view name, std::string_view text, CredentialViews& credentials) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(' ')));
  const bool is_quoted = text.starts_with('"') || text.starts_with('\'') || text.starts_with('{');
  const std::string_view closing_quote = text.starts_with('{') ? "}" : text.substr(0, 1);
  text.remove_prefix(is_quoted ? 1 : 0);
  const std::string_view value = get_prefix_before(text, is_quoted ? closing_quote : "; \t\r\n\"'&");
  // A script's `$NAME` refers to a credential without containing it.
  if (value.starts_with('$') && value.find_first_of("abcdefghijklmnopqrstuvwxyz") == std::string_view::npos)
    return text;
  if (lower_case(name).ends_with("authorization")) {
    const std::string_view header = is_quoted ? value : get_prefix_before(text, ",;\r\n\"'");
    credentials.push_back(header.substr(header.rfind(' ') + 1));
    return text.substr(header.size());
  }
  // A comma may be part of the value, or separate it from the next assignment.
  credentials.insert(credentials.end(), {value, get_prefix_before(value, is_quoted ? "" : ",")});
  return text.substr(value.size());
}

// `password=x` in libpq, ODBC, JDBC and Azure connection strings, and `"password": "x"` in JSON.
void add_assigned_credentials(std::string_view text, CredentialViews& credentials) {
  for (std::size_t index = text.find_first_of("=:"); index != std::string_view::npos;
       index = text.find_first_of("=:")) {
    const std::string_view before = text.substr(0, index);
    const std::string_view name = get_trailing_name(before);
    const bool is_assignment = text[index] == '=' || before.ends_with('"');
    const std::string_view before_name = before.substr(0, static_cast<std::size_t>(name.data() - before.data()));
    const bool is_odbc_password = name == "PWD" && trim(before_name).ends_with(';');
    text.remove_prefix(index + 1);
    if (!is_assignment || name == "sslkey" || !(is_odbc_password || ends_in_credential_word(name))) continue;
    const bool is_query_parameter = before_name.ends_with('?') || before_name.ends_with('&');
    if (is_query_parameter) {
      credentials.push_back(get_prefix_before(text, "&#; \t\r\n\"'"));
    } else {
      text = add_assigned_value(name, text, credentials);
    }
  }
}

}  // namespace

std::vector<std::string_view> find_embedded_credentials(std::string_view text) {
  CredentialViews credentials;
  add_url_credentials(text, credentials);
  add_dsn_password(text, credentials);
  add_assigned_credentials(text, credentials);
  std::erase(credentials, std::string_view());
  return credentials;
}

}  // namespace libagent::detail
