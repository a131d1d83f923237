#pragma once

#include "support/namespace.hpp"

#include <libagent/core/request.hpp>
#include <libagent/core/secret.hpp>

namespace libagent::detail {

/// Headers that the host configured. The value of one whose name suggests a credential is a registered secret while
/// this exists.
class HostHeaders {
 public:
  /// Replaces any header of that name. Throws `Error` with `invalid_config` if it cannot be sent.
  void set(std::string_view name, std::string_view value);

  /// Names are in lower case.
  const Headers& all() const { return headers_; }

 private:
  Headers headers_;
  std::vector<Secret> secrets_;
};

}  // namespace libagent::detail
