#pragma once

#include <bit>
#include <cfloat>
#include <cmath>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

namespace libagent::testing {

/// Returns boundary values, then seeded random bit patterns, coordinates and integer-valued doubles around 2^64.
inline std::vector<double> make_random_doubles(std::size_t count) {
  std::mt19937_64 random(1);  // NOLINT(cert-msc32-c, cert-msc51-cpp): reproducible
  std::uniform_real_distribution<double> coordinate(-180, 180);
  std::vector<double> numbers{-0.0, DBL_TRUE_MIN, DBL_MIN, DBL_MAX, -DBL_MAX, 0x1p63, -0x1p63, 0x1p64, 1e20, 1e23};
  while (numbers.size() < count) {
    if (const auto number = std::bit_cast<double>(random()); std::isfinite(number)) numbers.push_back(number);
    numbers.push_back(coordinate(random));
    const int exponent = 45 + static_cast<int>(random() % 30);
    numbers.push_back(std::ldexp(coordinate(random), exponent));
  }
  return numbers;
}

/// Returns seeded random literals of 21 to 40 digits, whose last digit is not 0.
inline std::vector<std::string> make_random_oversized_integers(std::size_t count) {
  std::mt19937_64 random(2);  // NOLINT(cert-msc32-c, cert-msc51-cpp): reproducible
  std::vector<std::string> literals(count);
  for (std::string& literal : literals) {
    if (random() % 2 == 0) literal = "-";
    for (auto digit_count = 21 + random() % 20; digit_count > 0; --digit_count)
      literal += std::to_string(1 + random() % 9);
  }
  return literals;
}

}  // namespace libagent::testing
