#pragma once

#include "support/namespace.hpp"

#include <libagent/core/request.hpp>

namespace libagent::detail {

/// An estimate of a request's tokens, before any calibration.
struct RequestSize {
  double input = 1;
  std::optional<int> max_output{};
};

RequestSize estimate_request_size(const Request& request);

}  // namespace libagent::detail
