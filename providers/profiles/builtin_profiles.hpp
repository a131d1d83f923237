#pragma once

#include "profiles/model_name.hpp"

#include <libagent/providers/model_profile.hpp>

namespace libagent::detail {

struct NamedProfile {
  ModelName name;
  ModelProfile profile;
};

/// Returns a row for each version at which a family's rules changed. A variant's row, such as `gpt-5.4-pro`, applies
/// until the next row of the whole family.
std::vector<NamedProfile> make_builtin_profiles();

}  // namespace libagent::detail
