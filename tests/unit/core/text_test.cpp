#include "support/fixtures.hpp"

#include <libagent/core/text.hpp>

#include <boost/json/serialize.hpp>

#include <random>

namespace libagent::testing {

TEST(Text, BadBytesAreReplacedAndGoodOnesKept) {
  EXPECT_EQ(to_valid_utf8("café 晴れ 🌤"), "café 晴れ 🌤");
  EXPECT_EQ(to_valid_utf8("a\xFFz"), "a\uFFFDz");
  EXPECT_EQ(to_valid_utf8("\xC0\xAF"), "\uFFFD\uFFFD");
  EXPECT_EQ(to_valid_utf8("\xED\xA0\xBCz"), "\uFFFDz");
  EXPECT_EQ(to_valid_utf8("\xED\xA0\xBC\xED\xBC\x9E"), "🌞");
}

TEST(Text, ClipCutsAtACharacterAndSaysSo) {
  EXPECT_EQ(clip("晴れ", 6), "晴れ");
  EXPECT_EQ(clip("晴れ", 5), "晴\n[cut: 3 of 6 bytes shown]");
}

TEST(Text, PrintableEscapesWhatCouldCommandATerminal) {
  EXPECT_EQ(printable("a\x1B[2J\r\n\té\xC2\x9B"), "a\\x1b[2J\\x0d\n\té\\x9b");
}

TEST(Text, JoinedPiecesAreValidAndEqualTheWholeHoweverSplit) {
  const std::vector<std::string> units{"a", "é", "晴", "🌤", "\xED\xA0\xBC", "\xED\xBC\x9E", "\xFF", "\x80", "\xE6"};
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    std::string whole;
    for (int i = 0; i < 6; ++i) whole += units[random() % units.size()];
    Utf8Joiner joiner;
    std::string joined;
    for (std::size_t at = 0, size = 0; at < whole.size(); at += size) {
      size = 1 + random() % 4;
      const auto piece = joiner.feed(std::string_view(whole).substr(at, size));
      ASSERT_TRUE(is_valid_utf8(piece));
      joined += piece;
    }
    ASSERT_EQ(joined.append(joiner.finish()), to_valid_utf8(whole));
  }
}

TEST(Json, NumbersAreWrittenAsPeopleWriteThem) {
  EXPECT_EQ(json_text(json::array{22.5, 1e21, -3, std::nan(""), "a\"\n", true}),
            R"([22.5,1e+21,-3,null,"a\"\n",true])");
  const std::string all_escaped(1000, '\x01');
  EXPECT_EQ(json_of(json_text(json::string(all_escaped))).as_string(), all_escaped);
}

TEST(Json, EveryByteAtEveryOffsetIsEscapedAsBoostEscapesIt) {
  for (int byte = 0; byte < 256; ++byte) {
    for (std::size_t offset = 0; offset < 19; ++offset) {
      json::string text = "0123456789 é ]#!~a";
      text.at(offset) = static_cast<char>(byte);
      ASSERT_EQ(json_text(text), json::serialize(text)) << byte << " at " << offset;
    }
  }
}

TEST(Secrets, AKeyIsRedactedWhileAnyCopyLives) {
  std::optional<Secret> key(std::in_place, "key-0123456789");
  const Secret longer("key-0123456789-and-more");
  EXPECT_EQ(redact("a key-0123456789 b key-0123456789-and-more"), "a [redacted] b [redacted]");
  EXPECT_STREQ(Error(ErrorCode::auth, "bad key-0123456789").what(), "bad [redacted]");
  const Error error(ErrorCode::auth, "", {.provider_message = "key-0123456789", .request_id = "key-0123456789"});
  EXPECT_EQ(error.details().provider_message + error.details().request_id, "[redacted][redacted]");
  key.reset();
  EXPECT_EQ(redact("key-0123456789"), "key-0123456789");
}

TEST(Secrets, AreToldByTheirNames) {
  for (const char* name : {"Authorization", "X-Auth-Pass", "auth_code", "sig", "sig_v2", "X-Sig-Ed25519",
                           "X-Amz-Signature", "DB_PASSWORD"})
    EXPECT_TRUE(names_a_secret(name)) << name;
  for (const char* name : {"GIT_AUTHOR_NAME", "DESIGN_URL", "KEY_FILE", "api-version"})
    EXPECT_FALSE(names_a_secret(name)) << name;
}

TEST(Secrets, EachOfThousandsOfKeysIsFound) {
  std::vector<Secret> keys;
  keys.reserve(2000);
  for (int i = 0; i < 2000; ++i) keys.emplace_back("sk-tenant-" + std::to_string(i));
  EXPECT_EQ(redact("sk-tenant-1999,sk-tenant-7 sk-tenant-"), "[redacted],[redacted] sk-tenant-");
}

TEST(Secrets, APlaceholderKeyDamagesNoText) {
  const Secret key("none");
  EXPECT_EQ(redact("there is none"), "there is none");
  EXPECT_EQ(key.erase_from("nonexistent key: none."), "nonexistent key: [redacted].");
}

}  // namespace libagent::testing
