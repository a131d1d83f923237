#pragma once

#include "support/namespace.hpp"

#include <libagent/core/request.hpp>

namespace libagent::detail {

struct Target;

/// The settings of one request, restricted to what its target accepts.
struct RequestSettings : ModelSettings {
  /// Follows the system messages. It states what the target cannot be told in a field of the request.
  std::string instruction{};
  std::string_view continuation_token{};  ///< See `Decoder::take_continuation_token`.
};

/// Overrides `defaults` with the request's own settings, and adapts the result to the target's profile and quirks.
RequestSettings resolve_settings(const Request& request, const ModelSettings& defaults, const Target& target);

}  // namespace libagent::detail
