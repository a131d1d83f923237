#pragma once

#include <boost/describe/class.hpp>

#include <cstdint>

namespace libagent {

/// Tokens, counted alike for every provider: input includes the cached ones, and output includes reasoning.
struct Usage {
  std::int64_t input_tokens = 0;
  std::int64_t output_tokens = 0;
  std::int64_t cache_read_tokens = 0;
  std::int64_t cache_write_tokens = 0;
  std::int64_t reasoning_tokens = 0;

  std::int64_t total_tokens() const { return input_tokens + output_tokens; }

  Usage& operator+=(const Usage& other) {
    input_tokens += other.input_tokens;
    output_tokens += other.output_tokens;
    cache_read_tokens += other.cache_read_tokens;
    cache_write_tokens += other.cache_write_tokens;
    reasoning_tokens += other.reasoning_tokens;
    return *this;
  }

  bool operator==(const Usage&) const = default;
};

BOOST_DESCRIBE_STRUCT(Usage, (), (input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, reasoning_tokens))

}  // namespace libagent
