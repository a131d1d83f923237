#include "mcp/client/transport/child_keys.hpp"

#include "support/http/credentials.hpp"
#include "support/http/embedded_credentials.hpp"
#include "support/text/bounded_output.hpp"
#include "support/text/percent_decoding.hpp"
#include "support/text/secret_names.hpp"

#include <algorithm>

namespace libagent::mcp {
namespace {

// GOOGLE_APPLICATION_CREDENTIALS and SSL_KEY may hold a credential, or the path of the file that contains it.
bool is_credential_file_path(std::string_view value) {
  const std::initializer_list<std::string_view> extensions{".json", ".pem", ".key", ".p12", ".yaml", ".yml"};
  return (value.starts_with('/') || value.starts_with("./") || value.starts_with("~/")) &&
         std::ranges::any_of(extensions, [&](std::string_view extension) { return value.ends_with(extension); });
}

void add_credentials(const std::vector<std::string_view>& credentials, std::vector<Secret>& keys) {
  for (const std::string_view credential : credentials)
    keys.insert(keys.end(), {credential, percent_decode(credential)});
}

void add_variable_credentials(std::string_view name, std::string_view value, std::vector<Secret>& keys) {
  const auto embedded = find_embedded_credentials(value);
  add_credentials(embedded, keys);
  // A short password is not redacted from tool results on its own, but the URL that contains it is long enough.
  const auto is_short = [](std::string_view credential) { return credential.size() < shortest_key_in_results; };
  const bool has_short_password = mentions_credentials(name) && std::ranges::any_of(embedded, is_short);
  if (has_short_password || (names_a_secret(name) && !is_credential_file_path(value))) keys.emplace_back(value);
}

}  // namespace

void add_child_keys(MCPEndpoint& server) {
  std::vector<Secret>& keys = server.keys;
  for (const auto& [name, value] : server.env) add_variable_credentials(name, value, keys);
  std::string_view flag;
  for (const std::string_view argument : server.args) {
    add_credentials(find_embedded_credentials(argument), keys);
    if (ends_in_credential_word(flag) && !argument.starts_with('-')) keys.emplace_back(argument);
    // `--token=value`, `NAME=value` or `Name: value`.
    const std::size_t sign = argument.find_first_of("=:");
    if (const auto name = argument.substr(0, sign); sign != std::string_view::npos && ends_in_credential_word(name)) {
      for (const std::string_view key : keys_in_header(name, argument.substr(sign + 1))) keys.emplace_back(key);
    }
    flag = argument.starts_with('-') && sign == std::string_view::npos ? argument : "";
  }
}

}  // namespace libagent::mcp
