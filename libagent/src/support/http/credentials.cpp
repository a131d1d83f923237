#include "support/http/credentials.hpp"

#include "support/http/embedded_credentials.hpp"
#include "support/text/percent_decoding.hpp"

#include <libagent/core/text.hpp>

#include <algorithm>

namespace libagent::detail {
namespace {

// Removes the first item, and the separator after it, from `list`.
std::string_view pop_list_item(std::string_view& list, char separator) {
  const std::string_view item = list.substr(0, list.find(separator));
  list.remove_prefix(std::min(list.size(), item.size() + 1));
  return item;
}

}  // namespace

std::vector<std::string_view> keys_in_header(std::string_view name, std::string_view value) {
  if (!names_a_secret(name)) return find_embedded_credentials(value);
  value = trim(value);
  // Without a scheme such as "Bearer", which a server may leave out when it quotes the key.
  if (lower_case(name) != "cookie") return {value.substr(value.rfind(' ') + 1)};
  std::vector<std::string_view> values;
  while (!value.empty()) {
    const std::string_view cookie = pop_list_item(value, ';');
    values.push_back(trim(cookie.substr(cookie.find('=') + 1)));
  }
  return values;
}

void add_keys_in_query(std::string_view query, std::vector<Secret>& keys) {
  while (!query.empty()) {
    std::string_view value = pop_list_item(query, '&');
    const std::string name = percent_decode(pop_list_item(value, '='));
    const std::string decoded = percent_decode(value);
    if (names_a_secret(name)) {
      keys.insert(keys.end(), {value, decoded});
    } else if (const auto embedded = find_embedded_credentials(decoded); !embedded.empty()) {
      keys.insert(keys.end(), embedded.begin(), embedded.end());
      if (value != decoded) keys.emplace_back(value);
    }
  }
}

}  // namespace libagent::detail
