#pragma once

#include <libagent/providers/model_profile.hpp>

namespace libagent::detail {

/// Throws `Error` with `invalid_config` if a limit of `profile` is out of range.
void validate_profile(const ModelProfile& profile);

}  // namespace libagent::detail
