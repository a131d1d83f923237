#pragma once

#include "measuring.hpp"

#include <libagent/libagent.hpp>
#include <libagent/testing.hpp>

namespace bench {

namespace asio = boost::asio;

struct Cost {
  double microseconds = 0;
  std::size_t bytes = 0;  ///< Of the model's replies, where they are the input.
};

/// The CPU of this thread for `action`: the least of several times, after a first that may connect.
Cost least_cost(const std::function<asio::awaitable<void>()>& action);

/// Prints the cost at `size` and at ten times that.
void row(std::string_view feature, std::size_t size, const std::function<Cost(std::size_t)>& cost);

void wire_rows();
void local_rows();

}  // namespace bench
