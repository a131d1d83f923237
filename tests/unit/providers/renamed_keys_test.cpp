#include "codec/wire_names.hpp"
#include "schema/keys/argument_keys.hpp"
#include "support/schema_rules.hpp"
#include "unit/providers/support.hpp"

#include <libagent/core/message_json.hpp>

namespace libagent::testing::codecs::renamed_keys {
namespace {

constexpr const char* odata_schema = R"({"type":"object","required":["$top"],"additionalProperties":false,
  "properties":{"$top":{"type":"integer"},"ratio":{"type":"number"},"next":{"$ref":"#"}}})";

class EchoTool : public BaseTool {
 public:
  std::string name() const override { return "drive.list"; }
  std::string description() const override { return "Returns its arguments."; }
  json::object args_schema() const override { return json_of(odata_schema).as_object(); }
  asio::awaitable<ToolOutput> run(json::object arguments, AgentContext& /*context*/) override { co_return arguments; }
};

std::vector<std::string> get_wire_keys(const json::object& properties) {
  const ToolSpec spec{"f", "", Schema(json::object{{"properties", properties}})};
  const json::object& converted = get_wire_schema(spec, WireSchemaDialect::anthropic);
  EXPECT_EQ(find_schema_violation(converted, WireSchemaDialect::anthropic, false), std::nullopt);
  std::vector<std::string> keys;
  for (const auto& property : converted.at("properties").as_object()) keys.emplace_back(property.key());
  return keys;
}

ToolCall restore_call(const ToolSpec& spec, std::string arguments) {
  Reply reply;
  reply.parts.emplace_back(ToolCall{"id", spec.name, std::move(arguments)});
  restore_argument_keys(reply, ToolSpecs({spec}), WireSchemaDialect::anthropic);
  return std::get<ToolCall>(reply.parts.front());
}

TEST(RenamedKeys, AreValidDistinctAndMappedBack) {
  json::object properties;
  for (const std::string& key : std::vector<std::string>{"a<", "a>", "a_", "", "天", "地", "q\"", std::string(65, 'x'),
                                                         std::string(66, 'x'), std::string(64, 'x')}) {
    properties[key] = true;
  }
  // A valid key that equals the replacement of another must not be shadowed.
  properties[get_wire_keys(properties).front()] = true;
  const std::vector<std::string> wire_keys = get_wire_keys(properties);
  ASSERT_THAT(wire_keys, SizeIs(properties.size()));
  json::object arguments;
  for (const std::string& key : wire_keys) arguments[key] = true;
  const ToolSpec spec{"f", "", Schema(json::object{{"properties", properties}})};
  EXPECT_EQ(restore_call(spec, json_text(arguments)).arguments, json_text(properties));
}

TEST(RenamedKeys, RequiredFollowsAndOtherProvidersGetTheOriginal) {
  const ToolSpec spec = spec_with(odata_schema);
  const json::object& converted = get_wire_schema(spec, WireSchemaDialect::anthropic);
  EXPECT_EQ(at(converted, "/required"), R"(["_top"])");
  EXPECT_EQ(at(converted, "/properties/_top"), R"({"type":"integer","description":"Stands for \"$top\"."})");
  EXPECT_THAT(Schema(converted).validate(json_of(R"({"_top":1,"next":{"$top":2}})")), IsEmpty());
  for (const auto dialect : {WireSchemaDialect::openai, WireSchemaDialect::gemini}) {
    EXPECT_EQ(at(get_wire_schema(spec, dialect), "/required"), R"(["$top"])");
  }
}

TEST(RenamedKeys, OnlyTopLevelKeysChangeAndEveryOtherByteIsKept) {
  const ToolSpec spec = spec_with(odata_schema);
  const std::string rest =
      R"( : 123456789012345678901234567890, "s":"\\\",\"_top", "o":{"_top":[1,"_top"]}, "t":"_top"})";
  ToolCall call = restore_call(spec, R"({ "_top")" + rest);
  EXPECT_EQ(call.arguments, R"({ "$top")" + rest);
  rename_argument_keys(call.arguments, call.wire_keys);
  EXPECT_EQ(call.arguments, R"({ "_top")" + rest);
  for (const char* unchanged : {R"({"$top":1})", R"({"$top":1,"_top":2})", R"(["a","_top"])", R"({"_to\)", ""}) {
    EXPECT_EQ(restore_call(spec, unchanged).arguments, unchanged);
    EXPECT_TRUE(restore_call(spec, unchanged).wire_keys.empty());
  }
}

TEST(RenamedKeys, AStoredCallIsReplayedAsWrittenToItsAuthorOnly) {
  const Message written = written_by("anthropic:m", {restore_call(spec_with(odata_schema), R"({"_top":1})")});
  const Request request{
      .messages = {Message::user("Hi"), message_from_json(message_to_json(written)), result_for("id", {Text{"ok"}})}};
  EXPECT_EQ(at(body_for("anthropic:m", request), "/messages/1/content/0/input"), R"({"_top":1})");
  EXPECT_EQ(at(body_for("gemini:m", request), "/contents/1/parts/0/functionCall/args"), R"({"$top":1})");
}

TEST(RenamedKeys, TheToolGetsTheOriginalKeyAndTheModelWhatItWrote) {
  const std::string values = R"(:18446744073709551615,"ratio":0.30000000000000004})";
  const std::string tool_name = wire_tool_name("drive.list");
  for (const std::string key : {R"({"_top")", R"({"$top")"}) {
    const ScriptedServer server({streamed_reply(Protocol::anthropic, {.calls = {{"c1", tool_name, key + values}}}),
                                 whole_reply(Protocol::anthropic, {.text = "Done."})});
    const FunctionCallingAgent agent({.llm = llm_at(server, "anthropic:m"), .tools = {std::make_shared<EchoTool>()}});
    const Streamed streamed = collect(agent.stream("List"));
    EXPECT_EQ(json_text(streamed.all<Action>().at(0).arguments), R"({"$top")" + values);
    const json::value body = server.requests().at(1).json();
    EXPECT_EQ(at(body, "/messages/1/content/0/input"), key + values);
    EXPECT_EQ(JsonView(body.at_pointer("/messages/2/content/0/content/0/text")).text(), R"({"$top")" + values);
  }
}

TEST(RenamedKeys, AnAnswerWithAnInvalidKeyGoesThroughTheOutputTool) {
  const ScriptedServer server(
      {whole_reply(Protocol::anthropic, {.calls = {{"c1", "final_answer", R"({"_id":"a"})"}}})});
  const LLM llm = llm_at(server, "anthropic:m");
  const ToolSpec output = spec_with(R"({"type":"object","required":["@id"],"properties":{"@id":{"type":"string"}}})");
  const Request request{.messages = {Message::user("Hi")}, .output = std::make_shared<const ToolSpec>(output)};
  EXPECT_EQ(wait(llm.complete(request)).text(), R"({"@id":"a"})");
}

}  // namespace
}  // namespace libagent::testing::codecs::renamed_keys
