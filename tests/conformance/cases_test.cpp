#include "support/protocols.hpp"

namespace libagent::testing::cases {
namespace {

BOOST_DEFINE_ENUM_CLASS(Unit, celsius, fahrenheit)

std::vector<std::filesystem::path> case_files() { return json_files(LIBAGENT_SOURCE_DIR "/tests/conformance/cases"); }

std::vector<ServerReply> replies_of(JsonView script, std::size_t piece_size) {
  std::vector<ServerReply> replies;
  for (const JsonView reply : script["replies"].items()) {
    replies.push_back({.status = static_cast<int>(reply["status"].count()),
                       .body = std::string(reply["body"].text()),
                       .piece_size = piece_size,
                       .ending = reply["cut"].is_true() ? Ending::cut : Ending::clean});
    for (const auto& header : (*reply["headers"]).as_object()) {
      replies.back().headers.emplace_back(header.key(), header.value().as_string());
    }
  }
  return replies;
}

std::vector<Tool> recording_tools(json::array& runs) {
  const auto note = [&runs](const char* name, const json::object& arguments) {
    runs.emplace_back(json::object{{"name", name}, {"arguments", arguments}});
    return std::string("done");
  };
  const auto weather = [note](std::string city, Unit unit) {
    return note("get_weather", {{"city", city}, {"unit", boost::describe::enum_to_string(unit, "")}});
  };
  const auto add = [note](std::int64_t a, std::int64_t b) { return note("add", {{"a", a}, {"b", b}}); };
  return {make_tool("get_weather", "The weather.", weather, arg("city"), arg("unit") = Unit::celsius),
          make_tool("add", "A sum.", add, arg("a"), arg("b")),
          make_tool("now", "The time.", [note] { return note("now", {}); })};
}

void play(const std::filesystem::path& file, std::size_t piece_size, bool streamed) {
  SCOPED_TRACE(piece_size == 0 ? "whole" : "a byte at a time");
  const json::value data = read_json_file(file);
  const JsonView script(data);
  const ScriptedServer server(replies_of(script, piece_size));
  json::array runs;
  const AgentConfig config{.llm = llm_at(server, spec_of(protocol_named(script["protocol"].text()))),
                           .tools = recording_tools(runs)};
  const Agent agent =
      script["agent"].text() == "react" ? Agent(ReActAgent(config)) : Agent(FunctionCallingAgent(config));

  RunSettings settings;
  if (streamed) settings.on_event([](const Event& /*event*/) {});
  if (script["expect"]["fails"]) {
    EXPECT_NE(failure_of(agent.run("Hello", settings)).code(), ErrorCode::internal);
  } else {
    EXPECT_EQ(wait(agent.run("Hello", settings)).output, script["expect"]["answer"].text());
  }
  const json::array& expected = data.at("expect").at("tool_runs").as_array();
  EXPECT_TRUE(std::ranges::is_permutation(runs, expected)) << json_text(runs);
}

class ReplyCase : public ::testing::TestWithParam<std::filesystem::path> {};

TEST_P(ReplyCase, PassesWholeAndAByteAtATime) {
  play(GetParam(), 0, false);
  play(GetParam(), 1, true);
}

std::string case_name(const ::testing::TestParamInfo<std::filesystem::path>& info) {
  std::string name = info.param.stem();
  std::ranges::replace(name, '-', '_');
  return name;
}

INSTANTIATE_TEST_SUITE_P(Cases, ReplyCase, ::testing::ValuesIn(case_files()), case_name);

TEST(ReplyCases, AreAllFound) { EXPECT_THAT(case_files(), SizeIs(45)); }

}  // namespace
}  // namespace libagent::testing::cases
