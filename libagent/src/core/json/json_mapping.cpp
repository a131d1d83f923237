#include "support/json/json_number.hpp"

#include <libagent/core/json.hpp>
#include <libagent/core/json_mapping.hpp>

#include <array>
#include <charconv>
#include <stdexcept>

namespace libagent::detail {

double widen(float value) {
  std::array<char, 32> digits{};
  const char* const end = std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr;
  double wide = value;
  std::from_chars(digits.data(), end, wide);
  // Rounding twice, to double and then to float, changes 7.038531e-26F.
  return static_cast<float>(wide) == value ? wide : value;
}

std::string plain_text(const boost::json::value& value) {
  const bool is_text = value.is_string() && get_verbatim_literal(value).empty();
  return is_text ? std::string(value.get_string()) : json_text(value);
}

void throw_unknown_enumerator(std::string_view text) {
  throw std::invalid_argument("'" + std::string(text) + "' is not a value of the enum");
}

}  // namespace libagent::detail
