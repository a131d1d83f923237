#include "unit/providers/support.hpp"

namespace libagent::testing::codecs {
namespace {

std::string encode_attachment(const std::string& spec, const Media& media) {
  const json::value body = body_for(spec, {.messages = {Message(Role::user, {media})}});
  return at(body, body.as_object().contains("input") ? "/input/0/content/0" : "/messages/0/content/0");
}

TEST(Attachments, TextFilesAreSentInAFormThatTheProtocolReads) {
  const Media csv{"Text/CSV; charset=utf-8", "a,b"};
  for (const char* spec : {"openai:m", "azure:m", "vllm:m"}) {
    EXPECT_EQ(encode_attachment(spec, csv), R"({"type":"text","text":"The file document.csv contains:\na,b"})");
  }
  EXPECT_EQ(encode_attachment("openai-responses:m", csv),
            R"({"type":"input_file","filename":"document.csv","file_data":"data:text/csv;base64,YSxi"})");
  EXPECT_EQ(encode_attachment("anthropic:m", {"application/ld+json", "{}"}),
            R"({"type":"document","source":{"type":"text","media_type":"text/plain","data":"{}"}})");
}

TEST(Attachments, AudioIsSentAsAudio) {
  EXPECT_EQ(encode_attachment("openai:m", {"audio/x-wav", "wav"}),
            R"({"type":"input_audio","input_audio":{"data":"d2F2","format":"wav"}})");
  EXPECT_THAT(encode_attachment("openai:m", {"audio/mpeg", "mp3"}), HasSubstr(R"("format":"mp3")"));
  EXPECT_EQ(encode_attachment("openai-responses:m", {"audio/wav", "wav"}),
            R"({"type":"input_audio","audio_url":"data:audio/wav;base64,d2F2"})");
}

TEST(Attachments, WithoutANameGetTheExtensionOfTheirType) {
  for (const auto& [type, filename] :
       {std::pair("application/pdf", "document.pdf"),
        {"text/plain", "document.txt"},
        {"application/json", "document.json"},
        {"application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", "document.xlsx"}}) {
    EXPECT_EQ(json_of(encode_attachment("openai-responses:m", {type, "x"})).at("filename"), filename);
  }
  EXPECT_THAT(encode_attachment("openai:m", {"application/pdf", "x", "", "q1.pdf"}),
              HasSubstr(R"("filename":"q1.pdf")"));
}

TEST(Attachments, APdfThatTheServerCannotTakeIsAnErrorFromTheCallerAndAMarkerFromATool) {
  const Media pdf{"application/pdf", "pdf"};
  for (const std::string spec : {"azure:m", "vllm:m"}) {
    EXPECT_THAT(config_error_of([&] { encode_attachment(spec, pdf); }), HasSubstr("application/pdf"));
    const Request request{
        .messages = {Message::user("Hi"), written_by(spec, {ToolCall{"c", "f", "{}"}}), result_for("c", {pdf})}};
    EXPECT_THAT(json_text(body_for(spec, request)), AllOf(HasSubstr("cannot receive"), Not(HasSubstr("file_data"))));
  }
  EXPECT_THAT(encode_attachment("azure-responses:m", pdf), HasSubstr("input_file"));
}

}  // namespace
}  // namespace libagent::testing::codecs
