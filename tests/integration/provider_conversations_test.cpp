#include "codec/wire_names.hpp"
#include "support/protocols.hpp"

#include <libagent/core/text.hpp>

namespace libagent::testing::conversations {
namespace {

WireTurn two_sums(const std::string& signature) {
  return {"Let me see.",
          {{signature + "_a", "add", R"({"a":1,"b":2})"}, {signature + "_b", "add", R"({"a":3,"b":4})"}},
          signature};
}

std::vector<std::string> sent(Protocol protocol, const ReceivedRequest& request, const char* kind,
                              std::string WireEntry::* field = &WireEntry::text) {
  std::vector<std::string> found;
  for (const auto& entry : entries_of(protocol, request.json())) {
    if (entry.kind == kind) found.push_back(entry.*field);
  }
  return found;
}

/// A host's own model, which hands each step to the next of two others.
class TakingTurns final : public BaseLLM {
 public:
  TakingTurns(LLM first, LLM second) : next_(std::move(first)), last_(std::move(second)) {}

  std::string name() const override { return "taking turns"; }
  asio::awaitable<Reply> complete(const Request& request, ReplyObserver& observer) override {
    std::swap(next_, last_);
    return last_.complete(request, observer);
  }

 private:
  LLM next_;
  LLM last_;
};

// What a model may see in place of another's signature.
std::vector<std::string> foreign_marks(Protocol protocol) {
  if (protocol != Protocol::gemini) return {};
  return {base64_encode("skip_thought_signature_validator")};
}

void switch_and_return(Protocol from, Protocol to) {
  SCOPED_TRACE(spec_of(from) + " to " + spec_of(to));
  const ScriptedServer first({whole_reply(from, two_sums("first")), whole_reply(from, {.text = "Done"})},
                             {.tls = false});
  const ScriptedServer second({whole_reply(to, two_sums("second"))}, {.tls = false});
  const FunctionCallingAgent agent(
      {.llm = std::make_shared<TakingTurns>(llm_at(first, spec_of(from)), llm_at(second, spec_of(to) + "-2")),
       .tools = {add_tool()}});
  EXPECT_EQ(wait(agent.run("Add")).output, "Done");

  const ReceivedRequest away = second.requests().at(0);
  EXPECT_EQ(sent(to, away, "signature"), foreign_marks(to));
  EXPECT_THAT(away.body, AllOf(HasSubstr("Let me see."), Not(HasSubstr("Hmm.")), Not(HasSubstr("fc_1"))));
  EXPECT_THAT(sent(to, away, "result"), ElementsAre("3", "7"));
  EXPECT_EQ(sent(to, away, "call", &WireEntry::id), sent(to, away, "result", &WireEntry::id));

  const ReceivedRequest back = first.requests().at(1);
  auto signatures = foreign_marks(from);
  signatures.insert(signatures.begin(), "first");
  EXPECT_EQ(sent(from, back, "signature"), signatures);
  EXPECT_THAT(sent(from, back, "result"), ElementsAre("3", "7", "3", "7"));
  EXPECT_EQ(sent(from, back, "call", &WireEntry::id), sent(from, back, "result", &WireEntry::id));
}

TEST(Conversations, CanChangeModelBetweenStepsAndSignaturesGoOnlyToTheirOrigin) {
  for (const Protocol from : all_protocols) {
    for (const Protocol to : all_protocols) switch_and_return(from, to);
  }
}

TEST(Conversations, EachRequestStartsWithTheBytesOfTheOneBefore) {
  for (const Protocol protocol : all_protocols) {
    const ScriptedServer server({whole_reply(protocol, two_sums("one")), whole_reply(protocol, two_sums("two")),
                                 whole_reply(protocol, {.text = "Done"})},
                                {.tls = false});
    const FunctionCallingAgent agent({.llm = llm_at(server, spec_of(protocol)), .tools = {add_tool()}});
    const RunResult result = wait(agent.run("Add"));
    wait(agent.run("Thanks", RunSettings().history(result.messages)));
    const auto requests = server.requests();
    ASSERT_THAT(requests, SizeIs(4));
    for (std::size_t i = 1; i < requests.size(); ++i) {
      const std::string& earlier = requests[i - 1].body;
      EXPECT_THAT(requests[i].body, ::testing::StartsWith(earlier.substr(0, earlier.size() - 2)));
    }
  }
}

TEST(Conversations, ParallelResultsShareOneMessageWhereTheProtocolWantsThat) {
  for (const Protocol protocol : {Protocol::anthropic, Protocol::gemini}) {
    const ScriptedServer server({whole_reply(protocol, two_sums("s")), whole_reply(protocol, {.text = "Done"})});
    wait(FunctionCallingAgent({.llm = llm_at(server, spec_of(protocol)), .tools = {add_tool()}}).run("Add"));
    EXPECT_THAT(sent(protocol, server.requests().at(1), "message"), ElementsAre(Not("user"), "user"));
  }
}

TEST(Conversations, AToolWithAnIllegalNameIsRenamedOnTheWireOnly) {
  for (const Protocol protocol : all_protocols) {
    const ScriptedServer server({whole_reply(protocol, {.calls = {{"c", wire_tool_name("clock.now"), "{}"}}}),
                                 whole_reply(protocol, {.text = "Noon"})},
                                {.tls = false});
    const FunctionCallingAgent agent({.llm = llm_at(server, spec_of(protocol)),
                                      .tools = {make_tool("clock.now", "The time.", [] { return 12; })},
                                      .settings = {.tool_choice = ToolChoice::required("clock.now")}});
    const Streamed streamed = collect(agent.stream("When?"));
    EXPECT_EQ(streamed.all<Action>().at(0).tool, "clock.now");
    EXPECT_EQ(streamed.all<Observation>().at(0).text, "12");
    EXPECT_THAT(streamed.text(), "Noon");
    for (const auto& request : server.requests()) EXPECT_THAT(request.body, Not(HasSubstr("clock.now")));
  }
}

}  // namespace
}  // namespace libagent::testing::conversations
