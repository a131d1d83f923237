#pragma once

#include "support/namespace.hpp"

#include <string_view>
#include <vector>

namespace libagent::detail {

/// Returns views of the credentials inside `text`, without decoding them: the passwords and credential parameters of
/// URLs and DSNs, and the values of assignments such as `Password=value`. `text` may be a script or JSON.
std::vector<std::string_view> find_embedded_credentials(std::string_view text);

}  // namespace libagent::detail
