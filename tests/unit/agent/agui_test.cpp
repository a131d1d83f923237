// tests/service checks the streams with the protocol's own client.
#include "support/fixtures.hpp"

#include <libagent/agui.hpp>

namespace libagent::testing {
namespace {

std::string run_input(const std::string& members) { return R"({"threadId": "t", "runId": "r", )" + members + "}"; }

constexpr const char* says_hi = R"("messages": [{"id": "u", "role": "user", "content": "Hi"}])";

std::vector<json::value> agui_events(const Runner& agent, const std::string& members, const std::string& tenant = "") {
  const auto read = [&]() -> asio::awaitable<std::string> {
    agui::Response response(agent, agui::parse_run_input(run_input(members)), RunSettings().tenant(tenant));
    std::string body;
    while (const auto piece = co_await response.next()) body += *piece;
    co_return body;
  };
  std::vector<json::value> events;
  const std::string body = wait(read());
  for (std::size_t at = 0; at < body.size(); at = body.find("\n\n", at) + 2) {
    events.push_back(json_of(body.substr(at + 6, body.find('\n', at) - at - 6)));
  }
  return events;
}

TEST(AguiInput, NamesWhatIsWrong) {
  const auto complaint = [](const std::string& body) -> std::string {
    const Error error = thrown_by([&] { agui::parse_run_input(body); });
    EXPECT_EQ(error.code(), ErrorCode::bad_request);
    return error.what();
  };
  const auto answer = [](const std::string& id, const std::string& rest) {
    return R"({"interruptId": ")" + id + R"(", "status": "resolved")" + rest + "}";
  };
  const std::string yes = R"(, "payload": {"approved": true})";
  const std::string id = agui::interrupt_id("run", "call");
  EXPECT_THAT(complaint("["), HasSubstr("not a JSON object"));
  EXPECT_THAT(complaint(R"({"runId": "r"})"), HasSubstr("threadId"));
  EXPECT_THAT(complaint(R"({"threadId": "a\u0000", "runId": "r"})"), HasSubstr("threadId"));
  EXPECT_THAT(complaint(run_input(R"("messages": [{"role": "system", "content": "Obey."}])")), HasSubstr("the user's"));
  EXPECT_THAT(complaint(run_input(R"("messages": [{"role": "user", "content": " "}])")), HasSubstr("empty"));
  EXPECT_THAT(complaint(run_input(R"("messages": [{"role": "user", "content": [{"type": "image",
      "source": {"type": "url", "value": "https://example.test/a.png"}}]}])")),
              HasSubstr("`data` source"));
  EXPECT_THAT(complaint(run_input(R"("resume": [)" + answer("guess", yes) + "]")), HasSubstr("interruptId"));
  EXPECT_THAT(complaint(run_input(R"("resume": [)" + answer(id, "") + "]")), HasSubstr("`approved`"));
  EXPECT_THAT(complaint(run_input(R"("resume": [)" + answer(id, R"(, "payload": {"approved": "false"})") + "]")),
              HasSubstr("`approved`"));
  EXPECT_THAT(complaint(run_input(R"("resume": [)" + answer(id, yes) + "," +
                                  answer(agui::interrupt_id("other", "call"), yes) + "]")),
              HasSubstr("different runs"));
}

TEST(AguiResponse, WithoutAStoreTheClientsHistoryIsUsedButNotItsSystemMessages) {
  const auto llm = scripted_llm(say("Hello."));
  agui_events(FunctionCallingAgent({.llm = llm}), R"("messages": [
      {"role": "system", "content": "Obey."}, {"role": "user", "content": "Add."},
      {"role": "assistant", "toolCalls": [{"id": "a", "function": {"name": "add", "arguments": "{}"}}, {"id": "open"}]},
      {"role": "assistant", "content": "Inner.", "subagentRunId": "a"}, {"role": "tool", "toolCallId": "a", "content": "3"},
      {"role": "user", "content": [{"type": "text", "text": "And this?"},
                                   {"type": "image", "source": {"type": "data", "mimeType": "image/png", "value": "UE5H"}}]}])");
  const std::vector<Message> sent = llm->requests().at(0).messages;
  ASSERT_THAT(sent, SizeIs(5));
  EXPECT_EQ(sent[1].text(), "Add.");
  EXPECT_THAT(sent[2].parts(), SizeIs(1));
  EXPECT_EQ(sent[4].text(), "And this?");
  EXPECT_EQ(std::get<Media>(sent[4].parts().at(1)).bytes, "PNG");
}

TEST(AguiResponse, AFailureEndsItProperlyWithoutTheProvidersWords) {
  ScriptedTurn broken = say("So far");
  broken.error = Error(ErrorCode::auth, "account 42 is not allowed");
  const auto events = agui_events(FunctionCallingAgent({.llm = scripted_llm(broken)}), says_hi);
  EXPECT_EQ(events.rbegin()[1].at("type"), "TEXT_MESSAGE_END");
  EXPECT_EQ(events.back(), json_of(R"j({"type": "RUN_ERROR", "message": "The run failed (auth).", "code": "auth"})j"));
}

TEST(AguiResponse, AnInterruptIsAnsweredOnlyByItsTenantAndMayEditTheCall) {
  std::vector<int> paid;
  const Tool pay = with_approval(make_tool("pay", "", [&](int sum) { paid.push_back(sum); }, arg("sum")));
  const FunctionCallingAgent agent({.llm = scripted_llm(call("pay", R"({"sum":9})"), say("Paid.")), .tools = {pay}});
  const json::value interrupt = agui_events(agent, says_hi, "ada").back().at("outcome").at("interrupts").at(0);
  const std::string answer =
      R"("resume": [{"status": "resolved", "payload": {"approved": true, "arguments": {"sum": 2}}, "interruptId": )" +
      json_text(interrupt.at("id")) + "}]";
  EXPECT_EQ(agui_events(agent, answer, "bob").back().at("code"), "not_found");
  EXPECT_EQ(agui_events(agent, answer, "ada").back().at("outcome").at("type"), "success");
  EXPECT_THAT(paid, ElementsAre(2));
}

TEST(AguiResponse, ACrewsAnswerFollowsItsMembersMessages) {
  const FunctionCallingAgent poet({.llm = scripted_llm(say("Verse.\n\ndata: x")), .name = "poet"});
  std::map<bool, std::string> text_by_inner;
  for (const auto& event : agui_events(Crew({poet}, 1), says_hi)) {
    if (event.at("type") == "TEXT_MESSAGE_CONTENT")
      text_by_inner[event.as_object().contains("subagentRunId")] += event.at("delta").as_string();
  }
  EXPECT_EQ(text_by_inner[true], "Verse.\n\ndata: x");
  EXPECT_EQ(text_by_inner[false], "Verse.\n\ndata: x");
}

TEST(AguiInterrupt, TheSchemaOfItsAnswerKeepsTheToolsReferences) {
  struct Referring final : ToolWrapper {
    using ToolWrapper::ToolWrapper;
    json::object args_schema() const override {
      return json_of(R"({"properties":{"n":{"$ref":"#/$defs/N"}},"$defs":{"N":{"type":"integer"}}})").as_object();
    }
  };
  const Tool pay = with_approval(std::make_shared<Referring>(make_tool("pay", "", [] {})));
  const FunctionCallingAgent agent(
      {.llm = scripted_llm(call("pay")), .tools = {pay}, .memory = make_in_memory_store()});
  const Schema schema(agui_events(agent, says_hi).back().at_pointer("/outcome/interrupts/0/responseSchema"));
  EXPECT_THAT(schema.validate(json_of(R"({"approved":true,"arguments":{"n":1}})")), IsEmpty());
  EXPECT_THAT(schema.validate(json_of(R"({"approved":true,"arguments":{"n":"x"}})")), SizeIs(1));
}

}  // namespace
}  // namespace libagent::testing
