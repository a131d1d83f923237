#pragma once

#include "support/tool/failure.hpp"

namespace libagent::detail {

/// The exception if it is an `Error`, and else one with `code` and its text.
Error to_error(const std::exception_ptr& thrown, ErrorCode code = ErrorCode::internal);
bool is_cancellation(const std::exception_ptr& thrown);

}  // namespace libagent::detail
