#pragma once

#include "support/namespace.hpp"

#include <string_view>

/// Recognises the kinds of provider error that have no structured code at most servers. `message` is the provider's.
namespace libagent::detail {

/// The request does not fit the model's context window, and a shorter conversation would.
bool describes_context_overflow(std::string_view message);

/// This one request has more tokens than a rate limit allows in its whole period, so that no retry can succeed.
bool describes_oversized_request(std::string_view message);

/// The balance is empty, a spend cap is reached, or a daily or longer quota is exhausted.
bool describes_spent_credit(std::string_view message);

}  // namespace libagent::detail
