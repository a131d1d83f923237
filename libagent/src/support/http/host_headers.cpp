#include "support/http/host_headers.hpp"

#include "support/http/credentials.hpp"

#include <libagent/core/text.hpp>
#include <libagent/net/http_client.hpp>

namespace libagent::detail {

void HostHeaders::set(std::string_view name, std::string_view value) {
  check_header(name, value);
  for (const std::string_view key : keys_in_header(name, value)) secrets_.emplace_back(key);
  std::string lower = lower_case(name);
  std::erase_if(headers_, [&](const auto& header) { return header.first == lower; });
  headers_.emplace_back(std::move(lower), value);
}

}  // namespace libagent::detail
