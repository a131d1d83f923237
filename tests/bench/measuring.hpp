#pragma once

#include <libagent/core/async.hpp>

#include <algorithm>
#include <array>
#include <cstdio>
#include <functional>
#include <string>
#include <vector>

/// What the benchmarks that are one program share.
namespace bench {

using Milliseconds = std::chrono::duration<double, std::milli>;

inline double percentile(std::vector<double> values, double fraction) {
  std::ranges::sort(values);
  return values.at(static_cast<std::size_t>(fraction * static_cast<double>(values.size() - 1)));
}

inline void rethrow_if_failed(const std::exception_ptr& error) {
  if (error) std::rethrow_exception(error);
}

inline std::string repeated(std::string_view text, std::size_t times) {
  std::string all;
  all.reserve(text.size() * times);
  while (times-- > 0) all += text;
  return all;
}

/// Sets a timer for 1 ms again and again, and notes by how many milliseconds it is late.
inline boost::asio::awaitable<void> tick_while(std::function<bool()> goes_on, std::vector<double>& lateness) {
  while (goes_on()) {
    const auto due = libagent::deadline_after(libagent::Duration(1));
    co_await libagent::sleep_for(libagent::Duration(1));
    lateness.push_back(Milliseconds(libagent::Clock::now() - due).count());
  }
}

inline std::string describe_lateness(const std::vector<double>& lateness) {
  std::array<char, 128> text{};
  std::snprintf(text.data(), text.size(),
                "a 1 ms timer is late by %.2f ms (median), %.2f ms (p99), %.2f ms (worst of %zu)",
                percentile(lateness, 0.5), percentile(lateness, 0.99), percentile(lateness, 1), lateness.size());
  return text.data();
}

}  // namespace bench
