#include "conversations/history_rules.hpp"

namespace libagent::testing::conversations {
namespace {

class HistoryRules : public ::testing::TestWithParam<Protocol> {
 protected:
  // The encoders send a history as they are given it, so they also produce the invalid bodies.
  static json::value encode_history(std::vector<Message> messages) {
    const std::string spec = spec_of(GetParam());
    return encode(find_provider(spec.substr(0, spec.find(':'))), "test-model", {.messages = std::move(messages)});
  }

  static std::string find_violation(std::vector<Message> messages) {
    const json::value body = encode_history(std::move(messages));
    return find_history_violation(GetParam(), read_history(GetParam(), body));
  }

  static bool has_invalid_image(Media image) {
    const json::value body = encode_history({Message::user("Look.", {std::move(image)})});
    const WireHistory history = read_history(GetParam(), body);
    return find_invalid_image(history) != nullptr;
  }

  const Message query = Message::user("@q0;");
  const Message answer = Message::assistant("@a0;");
  const Message call{Role::assistant, {ToolCall{"call_1", "act", R"({"note":"@c0;"})"}}};
  const Message result{Role::tool, {ToolResult{"call_1", "act", {Text{"@r0;"}}}}};
};

TEST_P(HistoryRules, AcceptAValidHistoryAndFindItsMarkers) {
  const json::value body = encode_history({Message::system("@g0;"), query, call, result, answer, query});
  const WireHistory history = read_history(GetParam(), body);
  EXPECT_EQ(find_history_violation(GetParam(), history), "");
  EXPECT_THAT(history.system_markers, ElementsAre("g0"));
  EXPECT_EQ(format_history(history), "user q0 | assistant c0 | tool r0 | assistant a0 | user q0");
}

TEST_P(HistoryRules, RejectRolesThatDoNotAlternate) {
  EXPECT_THAT(find_violation({query, query}), HasSubstr("must alternate"));
  EXPECT_THAT(find_violation({answer, query}), HasSubstr("must alternate"));
  EXPECT_THAT(find_violation({query, answer, answer, query}), HasSubstr("must alternate"));
  EXPECT_THAT(find_violation({query, call, result, query, answer, query}), HasSubstr("must alternate"));
  EXPECT_THAT(find_violation({query, answer}), HasSubstr("must be last"));
}

TEST_P(HistoryRules, RejectUnpairedCallsAndResults) {
  EXPECT_THAT(find_violation({query, call, query}), HasSubstr("do not match"));
  EXPECT_THAT(find_violation({query, answer, result}), HasSubstr("do not match"));
}

TEST_P(HistoryRules, RejectEmptyContentAndForeignSignatures) {
  const auto find_message_violation = [](const WireMessage& message) {
    const WireMessage user{.text_bytes = 1};
    return find_history_violation(GetParam(), {.messages = {user, message, user}});
  };
  EXPECT_THAT(find_message_violation({.role = Role::assistant}), HasSubstr("empty"));
  const std::string signature = make_signature(GetParam(), "a0");
  WireMessage message{.role = Role::assistant, .signature = signature, .markers = {"a0"}, .text_bytes = 4};
  EXPECT_EQ(find_message_violation(message), "");
  message.markers = {"a1"};
  EXPECT_THAT(find_message_violation(message), HasSubstr("signature"));
}

TEST_P(HistoryRules, RejectEmptyMistypedAndOversizedImages) {
  EXPECT_FALSE(has_invalid_image({"image/png", make_png(max_image_pixels, "i0")}));
  EXPECT_TRUE(has_invalid_image({"image/png", make_png(max_image_pixels + 1, "i0")}));
  EXPECT_TRUE(has_invalid_image({"image/jpeg", make_png(4, "i0")}));
  EXPECT_TRUE(has_invalid_image({"image/png"}));
}

INSTANTIATE_TEST_SUITE_P(EveryProtocol, HistoryRules, ::testing::ValuesIn(all_protocols));

}  // namespace
}  // namespace libagent::testing::conversations
