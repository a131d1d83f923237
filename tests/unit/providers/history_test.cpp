#include "unit/providers/support.hpp"

namespace libagent::testing::codecs {
namespace {

Media tiny_png() { return {"image/png", "png"}; }

// The id of the one call in a request, which must also be that of its result.
std::string call_id_sent(const std::string& spec, const std::string& author, const std::string& id) {
  const Request request{.messages = {written_by(author, {ToolCall{id, "f", "{}"}}), result_for(id, {})}};
  const auto entries = entries_of(find_provider(spec.substr(0, spec.find(':'))).protocol, body_for(spec, request));
  EXPECT_EQ(entries.at(1).id, entries.back().id);
  return entries.back().id;
}

TEST(History, ForeignCallIdsAreMadeLegalAndOwnOnesGoBackUnchanged) {
  using ::testing::MatchesRegex;
  const std::string id = "functions.f:0-" + std::string(60, 'x');
  EXPECT_THAT(call_id_sent("mistral:m", "vllm:m", id), MatchesRegex("[A-Za-z0-9]{9}"));
  for (const char* spec : {"openai:m", "openai-responses:m", "anthropic:m"}) {
    EXPECT_THAT(call_id_sent(spec, "vllm:m", id), MatchesRegex("[A-Za-z0-9_-]{1,40}"));
    EXPECT_EQ(call_id_sent(spec, spec, id), id);
  }
  const std::string made_up = std::string(own_call_id_prefix) + "1234";
  EXPECT_THAT(call_id_sent("mistral:m", "mistral:m", made_up), MatchesRegex("[A-Za-z0-9]{9}"));
  EXPECT_EQ(call_id_sent("gemini:m", "gemini:m", made_up), "");
}

TEST(History, EmptyTextAndEmptyMessagesNeverGoBack) {
  for (const Protocol protocol : all_protocols) {
    const std::string spec = spec_of(protocol);
    EXPECT_EQ(body_for(spec, {.messages = {Message::system(" "), Message::user("Hi"), written_by(spec, {Text{""}})}}),
              body_for(spec, {.messages = {Message::user("Hi")}}));
  }
  const Request request{.messages = {written_by("anthropic:m", {Text{"\n"}, ToolCall{"c", "f", "{}"}}),
                                     result_for("c", {Text{""}}, true)}};
  const json::value body = body_for("anthropic:m", request);
  EXPECT_EQ(at(body, "/messages/0/content/0/type"), R"("tool_use")");
  EXPECT_EQ(at(body, "/messages/1/content/0/content"), R"([{"type":"text","text":"error"}])");
}

TEST(History, InvalidArgumentsAreReplayedAsAnEmptyObject) {
  for (const Protocol protocol : all_protocols) {
    const std::string spec = spec_of(protocol);
    for (const char* arguments : {R"({"a":)", "[1,2]", "7"}) {
      const Request request{.messages = {written_by(spec, {ToolCall{"c", "f", arguments}}), result_for("c", {}, true)}};
      EXPECT_EQ(json_text(entries_of(protocol, body_for(spec, request)).at(1).arguments), "{}");
    }
  }
}

TEST(History, SystemMessagesAreJoinedInFront) {
  const Request request{.messages = {Message::system("A \"b\""), Message::user("Hi"), Message::system("C")}};
  const std::string joined = R"("A \"b\"\n\nC")";
  EXPECT_EQ(at(body_for("openai:m", request), "/messages/0/content"), joined);
  EXPECT_EQ(at(body_for("openai-responses:m", request), "/instructions"), joined);
  EXPECT_EQ(at(body_for("anthropic:m", request), "/system/0/text"), joined);
  EXPECT_EQ(at(body_for("gemini:m", request), "/systemInstruction/parts/0/text"), joined);
}

TEST(History, ChatReasoningGoesBackInTheFieldThatItCameIn) {
  const auto returned = [](const std::string& author, const std::string& spec, std::string_view delta) {
    const Reply reply = decoded(
        Protocol::openai_chat,
        sse({R"({"choices":[{"delta":)" + std::string(delta) + "}]}",
             R"({"choices":[{"delta":{"tool_calls":[{"id":"c","function":{"name":"f"},"extra_content":{"s":1}}]}}]})",
             "[DONE]"}));
    return body_for(spec, {.messages = {written_by(author, reply.parts)}}).at("messages").at(0);
  };
  EXPECT_EQ(at(returned("deepseek:m", "deepseek:m", R"({"reasoning_content":"Hmm"})"), "/reasoning_content"),
            R"("Hmm")");
  EXPECT_EQ(at(returned("vllm:m", "deepseek:m", R"({"reasoning_content":"Hmm"})"), "/reasoning_content"), R"("")");
  EXPECT_EQ(at(returned("groq:m", "groq:m", R"({"reasoning":"Hmm"})"), "/reasoning"), R"("Hmm")");
  const std::string thinking = R"([{"type":"thinking","thinking":[{"type":"text","text":"Hmm"}]}])";
  EXPECT_EQ(at(returned("mistral:m", "mistral:m", R"({"content":)" + thinking + "}"), "/content"), thinking);
  EXPECT_EQ(at(returned("openai:m", "openai:m", "{}"), "/tool_calls/0/extra_content"), R"({"s":1})");
  EXPECT_EQ(at(returned("openai:m", "openai:other", "{}"), "/tool_calls/0/extra_content"), "absent");
  EXPECT_EQ(at(returned("openai:m", "openai:m", R"({"extra_content":{"s":2}})"), "/extra_content"), R"({"s":2})");
}

TEST(History, SignedPartsGoBackAsTheyCame) {
  const auto returned = [](Protocol protocol, const std::string& body) {
    return body_for(spec_of(protocol), {.messages = {written_by(spec_of(protocol), decoded(protocol, body).parts)}});
  };
  const std::string parts = R"([{"text":"Hi"},{"text":"","thoughtSignature":"s"}])";
  const std::string candidate = R"({"candidates":[{"finishReason":"STOP","content":{"parts":)" + parts + "}}]}";
  EXPECT_EQ(returned(Protocol::gemini, candidate).at_pointer("/contents/0/parts"), json_of(parts));

  const json::value body = returned(
      Protocol::anthropic,
      sse({R"({"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":"Hmm"}})",
           R"({"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"s"}})",
           R"({"type":"content_block_start","index":1,"content_block":{"type":"redacted_thinking","data":"d"}})",
           R"({"type":"content_block_start","index":2,"content_block":{"type":"text","text":"Hi"}})",
           R"({"type":"message_stop"})"}));
  EXPECT_EQ(body.at_pointer("/messages/0/content/0"),
            json_of(R"({"type":"thinking","thinking":"Hmm","signature":"s"})"));
  EXPECT_EQ(body.at_pointer("/messages/0/content/1"), json_of(R"({"type":"redacted_thinking","data":"d"})"));
}

TEST(History, ResponsesItemsAreNeverSentWithoutTheirPartners) {
  const std::string spec = "openai-responses:m";
  const Reasoning encrypted{"", {{"id", "rs_1"}, {"encrypted_content", "x"}}};
  EXPECT_EQ(at(body_for(spec, {.messages = {written_by(spec, {encrypted})}}), "/input"), "[]");
  const Message unreturnable =
      written_by(spec, {Reasoning{"", {{"id", "rs_1"}}}, Text{"So", {{"id", "msg_1"}, {"phase", "commentary"}}},
                        ToolCall{"c", "f", "{}", {{"id", "fc_1"}}}});
  EXPECT_EQ(body_for(spec, {.messages = {unreturnable}}).at("input"),
            json_of(R"([{"role":"assistant","content":"So","phase":"commentary"},
                        {"type":"function_call","call_id":"c","name":"f","arguments":"{}"}])"));
}

TEST(History, MistralGetsAnAssistantMessageBetweenAResultAndTheUser) {
  const Request request{.messages = {result_for("c", {}), Message::user("Go on")}};
  EXPECT_EQ(at(body_for("mistral:m", request), "/messages/1/role"), R"("assistant")");
  EXPECT_EQ(at(body_for("openai:m", request), "/messages/1/role"), R"("user")");
}

TEST(MediaParts, ImagesAndPdfsGoInEachProtocolsForm) {
  const Media linked{.media_type = "image/png", .url = "https://example.test/a.png"};
  const Request request{
      .messages = {Message(Role::user, {tiny_png(), Media{"application/pdf", "pdf", "", "a.pdf"}, linked})}};
  EXPECT_EQ(body_for("openai:m", request).at_pointer("/messages/0/content"), json_of(R"([
    {"type":"image_url","image_url":{"url":"data:image/png;base64,cG5n"}},
    {"type":"file","file":{"filename":"a.pdf","file_data":"data:application/pdf;base64,cGRm"}},
    {"type":"image_url","image_url":{"url":"https://example.test/a.png"}}])"));
  EXPECT_EQ(at(body_for("mistral:m", request), "/messages/0/content/1/document_url"),
            R"("data:application/pdf;base64,cGRm")");
  EXPECT_EQ(body_for("openai-responses:m", request).at_pointer("/input/0/content"), json_of(R"([
    {"type":"input_image","image_url":"data:image/png;base64,cG5n","detail":"auto"},
    {"type":"input_file","filename":"a.pdf","file_data":"data:application/pdf;base64,cGRm"},
    {"type":"input_image","image_url":"https://example.test/a.png","detail":"auto"}])"));
  EXPECT_EQ(body_for("anthropic:m", request).at_pointer("/messages/0/content"), json_of(R"([
    {"type":"image","source":{"type":"base64","media_type":"image/png","data":"cG5n"}},
    {"type":"document","source":{"type":"base64","media_type":"application/pdf","data":"cGRm"}},
    {"type":"image","source":{"type":"url","url":"https://example.test/a.png"}}])"));
  EXPECT_EQ(body_for("gemini:m", request).at_pointer("/contents/0/parts"), json_of(R"([
    {"inlineData":{"mimeType":"image/png","data":"cG5n"}},
    {"inlineData":{"mimeType":"application/pdf","data":"cGRm"}},
    {"fileData":{"mimeType":"image/png","fileUri":"https://example.test/a.png"}}])"));
}

TEST(MediaParts, AToolsImageGoesInItsResultOrElseRightAfterIt) {
  const Request request{.messages = {result_for("c", {Text{"A chart"}, tiny_png()})}};
  EXPECT_EQ(at(body_for("anthropic:m", request), "/messages/0/content/0/content/1/source/data"), R"("cG5n")");
  EXPECT_EQ(at(body_for("openai-responses:m", request), "/input/0/output/1/type"), R"("input_image")");
  EXPECT_EQ(at(body_for("openai:m", request), "/messages/0/content"), R"("A chart")");
  EXPECT_EQ(at(body_for("openai:m", request), "/messages/1/content/1/type"), R"("image_url")");
  EXPECT_EQ(at(body_for("mistral:m", request), "/messages/2/content/1/type"), R"("image_url")");
  EXPECT_EQ(at(body_for("gemini:m", request), "/contents/1/parts/1/inlineData/data"), R"("cG5n")");
}

TEST(History, AServerThatRefusesItsOwnReasoningIsNotSentIt) {
  Provider provider = find_provider("vllm");
  const Reply reply =
      decoded(Protocol::openai_chat,
              R"({"choices":[{"message":{"content":"Hi","reasoning_content":"Hmm"},"finish_reason":"stop"}]})");
  const Request request{.messages = {written_by("vllm:m", reply.parts)}};
  EXPECT_EQ(at(encode(provider, "m", request), "/messages/0/reasoning_content"), R"("Hmm")");
  provider.quirks.returns_reasoning = false;
  EXPECT_EQ(at(encode(provider, "m", request), "/messages/0/reasoning_content"), "absent");
}

}  // namespace
}  // namespace libagent::testing::codecs
