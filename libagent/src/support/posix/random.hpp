#pragma once

#include "support/namespace.hpp"

#include <cstdint>
#include <string>
#include <string_view>

namespace libagent::detail {

/// Returns bits from the operating system's cryptographic generator. Safe on any thread, and after `fork`.
std::uint64_t get_random_uint64();

/// Returns a number in [0, 1).
double get_random_fraction();

/// Returns `prefix` and 24 random letters and digits.
std::string make_random_id(std::string_view prefix);

}  // namespace libagent::detail
