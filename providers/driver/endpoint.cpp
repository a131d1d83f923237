#include "driver/endpoint.hpp"

#include <libagent/core/environment.hpp>
#include <libagent/core/error.hpp>
#include <libagent/core/text.hpp>
#include <libagent/net/http_client.hpp>

#include <algorithm>

namespace libagent::detail {
namespace {

// Users give a base URL both as the provider's SDK takes it and as OpenAI's does, and the two can be told apart.
void complete_path(std::string& path, std::string_view api_path) {
  path.erase(path.find_last_not_of('/') + 1);
  const std::string_view last = std::string_view(path).substr(path.rfind('/') + 1);
  const bool versioned = last.size() > 1 && last[0] == 'v' && last[1] >= '0' && last[1] <= '9';
  if (versioned || last == "models" || path.find("/deployments/") != std::string::npos) return;
  const std::string_view first = api_path.substr(0, api_path.find('/', 1));
  path += path.ends_with(first) ? api_path.substr(first.size()) : api_path;
}

Url base_url_of(const Provider& provider, const LLMOptions& options) {
  std::string text = options.base_url.empty() ? first_variable(provider.base_url_variables) : options.base_url;
  if (text.empty()) text = provider.base_url;
  if (text.empty()) throw Error(ErrorCode::invalid_config, "the provider '" + provider.name + "' needs a base_url");
  Url url = Url::parse(text, "base_url");
  if (!url.credentials.empty()) {
    throw Error(ErrorCode::invalid_config, "base_url must not hold credentials; use api_key or headers");
  }
  complete_path(url.path, provider.api_path);
  return url;
}

}  // namespace

Secret trimmed_key(std::string_view key) { return trim(key); }

Endpoint::Endpoint(const Provider& provider, const LLMOptions& options)
    : url(base_url_of(provider, options)),
      key(trimmed_key(options.api_key.reveal())),
      key_header(provider.key_header),
      key_prefix(provider.key_prefix) {
  if (key.empty() && !options.api_key_source) key = trimmed_key(first_variable(provider.key_variables));
  if (key.empty() && !options.api_key_source) {
    key = trimmed_key(first_variable(provider.token_variables));
    if (!key.empty()) std::tie(key_header, key_prefix) = std::pair("authorization", "Bearer ");
  }
  check_header(key_header, key.reveal());
  headers.set("content-type", "application/json");
  headers.set("accept-encoding", "identity");
  for (const auto& [name, variable] : provider.header_variables) {
    if (const std::string value = first_variable({variable}); !trim(value).empty()) headers.set(name, trim(value));
  }
  for (const auto* added : {&provider.headers, &options.headers}) {
    for (const auto& [name, value] : *added) {
      headers.set(name, value);
      sends_key = sends_key && lower_case(name) != lower_case(key_header) &&
                  lower_case(name) != lower_case(provider.key_header);
    }
  }
  const bool hosted = !provider.base_url.empty() && url.same_origin(Url::parse(provider.base_url, "base_url"));
  if (hosted && provider.needs_key && sends_key && key.empty() && !options.api_key_source) {
    const std::string variable = provider.key_variables.empty() ? "" : " or " + provider.key_variables.front();
    throw Error(ErrorCode::invalid_config, "the provider '" + provider.name + "' needs a key: set api_key" + variable);
  }
}

void Endpoint::append_header_item(const std::string& name, const std::string& item) {
  const auto header = std::ranges::find(headers.all(), name, &Headers::value_type::first);
  if (header == headers.all().end()) {
    headers.set(name, item);
  } else if (header->second.find(item) == std::string::npos) {
    headers.set(name, header->second + "," + item);
  }
}

std::string Endpoint::target(std::string_view codec_path) const {
  std::string target = url.path + std::string(codec_path);
  if (!url.query.empty()) target += (target.find('?') == std::string::npos ? "?" : "&") + url.query;
  return target;
}

}  // namespace libagent::detail
