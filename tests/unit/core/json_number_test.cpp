#include "support/json/json_number.hpp"

#include "support/fixtures.hpp"
#include "support/json/json_parser.hpp"
#include "support/random_numbers.hpp"

#include <bit>
#include <cfloat>
#include <charconv>

namespace libagent::testing {
namespace {

std::uint64_t parse_double_bits(std::string_view literal) {
  return std::bit_cast<std::uint64_t>(parse_json(literal).value().to_number<double>());
}

std::string reserialize(std::string_view text) {
  const auto value = parse_json(text);
  return value ? json_text(*value) : "rejected";
}

TEST(JsonNumbers, DoublesRoundTripBitForBit) {
  for (const double number : make_random_doubles(20'000)) {
    ASSERT_EQ(parse_double_bits(json_text(number)), std::bit_cast<std::uint64_t>(number)) << json_text(number);
    std::array<char, 64> buffer{};
    char* const begin = buffer.data();
    const std::string_view padded(begin,
                                  std::to_chars(begin, begin + 64, number, std::chars_format::scientific, 25).ptr);
    ASSERT_EQ(parse_double_bits(padded), std::bit_cast<std::uint64_t>(number)) << padded;
  }
}

TEST(JsonNumbers, FloatsRoundTripBitForBit) {
  std::vector<float> numbers{7.038531e-26F, -7.038531e-26F, FLT_MAX, FLT_TRUE_MIN, -0.0F, 0.1F};
  for (const double number : make_random_doubles(5000)) {
    const auto narrow = std::bit_cast<float>(static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(number)));
    if (std::isfinite(narrow)) numbers.push_back(narrow);
  }
  for (const float number : numbers) {
    const auto actual = from_json<float>(parse_json(json_text(to_json(number))).value());
    ASSERT_EQ(std::bit_cast<std::uint32_t>(actual), std::bit_cast<std::uint32_t>(number)) << number;
  }
}

TEST(JsonNumbers, BoundaryLiteralsKeepTheirValue) {
  const std::vector<std::pair<std::string, std::string>> cases{{"-0", "-0.0"},
                                                               {"-0.0", "-0.0"},
                                                               {"0e400", "0"},
                                                               {"1e-400", "0"},
                                                               {"-1e-400", "-0.0"},
                                                               {"4.9406564584124654e-324", "5e-324"},
                                                               {"1.7976931348623157e308", "1.7976931348623157e+308"},
                                                               {"-9223372036854775808", "-9223372036854775808"},
                                                               {"18446744073709551615", "18446744073709551615"},
                                                               {"9007199254740993.0", "9007199254740993"},
                                                               {"-9007199254740993.00", "-9007199254740993"},
                                                               {"18446744073709551615.0", "18446744073709551615"},
                                                               {"18446744073709551616", "18446744073709551616"},
                                                               {"100000000000000000000", "1e+20"},
                                                               {"-9223372036854775809", "rejected"},
                                                               {"18446744073709551617", "rejected"},
                                                               {"18446744073709551617.0", "rejected"},
                                                               {"123456789012345680000", "rejected"},
                                                               {"1000000000000000000000000000000", "rejected"},
                                                               {"1e400", "rejected"},
                                                               {"-1.8e308", "rejected"},
                                                               {"1 2", "rejected"},
                                                               {"1.", "rejected"},
                                                               {"", "rejected"}};
  for (const auto& [literal, expected] : cases) {
    EXPECT_EQ(reserialize(literal), expected) << literal;
    // Boost.JSON scans a number differently when many bytes follow it.
    EXPECT_EQ(reserialize(literal + std::string(40, ' ')), expected) << literal;
  }
}

TEST(JsonNumbers, LongLiteralsAreRoundedCorrectlyOrRejected) {
  const std::string zeros(300'000, '0');
  EXPECT_EQ(reserialize("9007199254740993." + zeros + "1"), "9007199254740994");
  EXPECT_EQ(reserialize("0." + zeros + "25e300000"), "0.25");
  EXPECT_EQ(reserialize("1" + zeros), "rejected");
  EXPECT_LT(describe_oversized_number("1" + zeros).size(), 400);
}

TEST(JsonNumbers, OversizedIntegersAreRejectedOrUnchanged) {
  for (const std::string& literal : make_random_oversized_integers(5000)) {
    const std::string actual = reserialize(literal);
    ASSERT_TRUE(actual == "rejected" || actual == literal) << literal << " became " << actual;
    const std::string document = R"({"id":[)" + literal + "]}";
    ASSERT_EQ(json_text(parse_json_verbatim(document).value()), document);
  }
}

TEST(JsonNumbers, ResolvingKeepsPrintedDoublesAndQuotesOtherIntegers) {
  json::value value =
      parse_json_verbatim("[100000000000000000000,123456789012345680000,18446744073709551617,1e400]").value();
  EXPECT_EQ(resolve_verbatim_numbers(value), "18446744073709551617");
  EXPECT_EQ(value, json::array({1e20, 1.2345678901234568e20, "18446744073709551617", "1e400"}));
}

TEST(JsonNumbers, AStringWithTheVerbatimPrefixCannotInsertSyntax) {
  EXPECT_THAT(json_text(make_verbatim_number(R"(1,"admin":true)")), ::testing::StartsWith("\""));
}

TEST(JsonNumbers, QuotedDoublesAreConvertedExactly) {
  const Schema schema(json_of(R"({"type": "number"})"));
  for (const double number : make_random_doubles(2000)) {
    std::array<char, 32> buffer{};
    char* const begin = buffer.data();
    json::value value =
        json::string(begin, std::to_chars(begin, begin + 32, number, std::chars_format::scientific).ptr);
    ASSERT_THAT(schema.conform(value), IsEmpty()) << json_text(value);
    ASSERT_EQ(value.to_number<double>(), number);
  }
}

}  // namespace
}  // namespace libagent::testing
