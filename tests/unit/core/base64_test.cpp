#include "support/fixtures.hpp"

#include <libagent/core/text.hpp>

#include <openssl/evp.h>

#include <random>

namespace libagent::testing {
namespace {

TEST(Base64, AgreesWithOpenSslAtEveryLength) {
  std::mt19937 random(1);  // NOLINT(*-msc*, *-random-generator-seed): reproducible
  for (std::string bytes; bytes.size() < 400; bytes += static_cast<char>(random())) {
    std::array<unsigned char, 600> expected{};
    const int size = EVP_EncodeBlock(expected.data(), reinterpret_cast<const unsigned char*>(bytes.data()),
                                     static_cast<int>(bytes.size()));
    const std::string encoded = base64_encode(bytes);
    ASSERT_EQ(encoded, std::string(expected.begin(), expected.begin() + size));
    ASSERT_EQ(base64_decode(encoded), bytes);
  }
}

TEST(Base64, RejectsInvalidLengthsPaddingAndCharacters) {
  for (const char* text : {"Zg", "Zg=", "Z===", "====", "Zg=a", "Zg==Zg==", "Zm9\n", "Zm-_", "Zm9\xFF"}) {
    EXPECT_EQ(base64_decode(text), std::nullopt) << text;
  }
}

}  // namespace
}  // namespace libagent::testing
