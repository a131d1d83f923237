#include "support/cli.hpp"

#include <csignal>
#include <fstream>

#ifdef LIBAGENT_CLI
namespace libagent::testing {
namespace {

constexpr const char* half_reply = "data: {\"choices\":[{\"delta\":{\"content\":\"Half\"}}]}\n\n";

ServerReply half_reply_then(Ending ending) { return {.body = half_reply, .ending = ending}; }

json::value complete_json(const ServerReply& reply, int expected_status) {
  const ScriptedServer server({reply});
  const auto result = run_process(cli_at(server, "complete", {"--json", "Hi"}));
  EXPECT_EQ(result.status, expected_status) << result.err;
  EXPECT_EQ(server.request_count(), 1);
  return json_of(result.out);
}

TEST(CliComplete, PrintsTheReplyAsOneObject) {
  EXPECT_EQ(complete_json(chat_text("Hello there"), 0), json_of(R"({
    "text": "Hello there", "reasoning": "", "refusal": "", "tool_calls": [], "finish": "stop",
    "usage": {"input": 10, "output": 5, "cache_read": 0, "cache_write": 0, "reasoning": 0}})"));
}

TEST(CliComplete, NormalisesCallsAlsoInAReplyThatWasCut) {
  const auto reply = json_reply(R"({"choices": [{"finish_reason": "length", "message": {"tool_calls": [
    {"id": "a", "function": {"name": "add", "arguments": "{\"a\": 1}"}},
    {"function": {"name": "now", "arguments": ""}},
    {"id": "c", "function": {"name": "now", "arguments": "null"}},
    {"id": "d", "function": {"name": "add", "arguments": "{\"a\":"}}]}}]})");
  EXPECT_EQ(complete_json(reply, 0), json_of(R"({
    "text": "", "reasoning": "", "refusal": "", "finish": "length", "usage": null, "tool_calls": [
      {"id": "a", "name": "add", "arguments": {"a": 1}}, {"id": null, "name": "now", "arguments": {}},
      {"id": "c", "name": "now", "arguments": {}},
      {"id": "d", "name": "add", "arguments": null, "arguments_raw": "{\"a\":"}]})"));
}

TEST(CliComplete, ARefusalIsAReply) {
  const auto printed =
      complete_json(json_reply(R"({"choices": [{"finish_reason": "stop", "message": {"refusal": "No."}}]})"), 0);
  EXPECT_EQ(printed.at("refusal"), "No.");
  EXPECT_EQ(printed.at("finish"), "refusal");
}

TEST(CliComplete, ReportsTheProvidersErrorWithoutRetrying) {
  auto refusal = chat_error(429, "Slow down");
  refusal.headers.emplace_back("Retry-After", "48");
  EXPECT_EQ(complete_json(refusal, 1), json_of(R"({"error": {"status": 429, "message": "Slow down"}})"));
  EXPECT_EQ(complete_json(sse_reply(half_reply + std::string("data: {\"error\":{\"message\":\"Oops\"}}\n\n")), 1),
            json_of(R"({"error": {"status": 200, "message": "Oops"}})"));
}

TEST(CliComplete, ReportsLocalFailuresAsJsonToo) {
  const auto unknown = run_process({LIBAGENT_CLI, "complete", "--json", "--model", "nobody:m", "Hi"});
  EXPECT_EQ(unknown.status, 1);
  EXPECT_TRUE(json_of(unknown.out).at("error").at("status").is_null());
  EXPECT_THAT(unknown.out, HasSubstr("nobody"));

  const auto unnamed = run_process({LIBAGENT_CLI, "complete", "--json", "Hi"});
  EXPECT_EQ(unnamed.status, 2);
  EXPECT_EQ(json_of(unnamed.out).at("error").at("message"), "--model is required");
}

TEST(CliComplete, PrefersItsOwnKeyVariableAndNeverPrintsTheKey) {
  const ScriptedServer server({chat_error(401, "Bad key: our-own-key")});
  const auto command = cli_at(server, "complete", {"Hi"});
  const auto result = run_process(command, {.environment = {"LIBAGENT_API_KEY=our-own-key", "OPENAI_API_KEY=theirs"}});
  run_process(command, {.environment = {"LIBAGENT_API_KEY=", "OPENAI_API_KEY=theirs"}});
  EXPECT_EQ(server.requests().at(0).header("authorization"), "Bearer our-own-key");
  EXPECT_EQ(server.requests().at(1).header("authorization"), "Bearer theirs");
  EXPECT_THAT(result.err, AllOf(HasSubstr("Bad key"), Not(HasSubstr("our-own-key"))));
  EXPECT_EQ(result.out, "");
}

TEST(CliComplete, SendsStandardInputAndTheSettings) {
  const TemporaryDirectory folder;
  std::ofstream(folder / "prompt") << "From a file";
  const ScriptedServer server({chat_text("Clear \x1b[2J")});
  const auto result = run_process(cli_at(server, "complete", {"--system", "Be brief.", "--temperature", "0.5", "-"}),
                                  {.input_file = folder / "prompt"});
  EXPECT_EQ(result.out, "Clear \\x1b[2J\n");
  const auto sent = server.requests().at(0).json();
  EXPECT_EQ(sent.at("messages").at(0).at("content"), "Be brief.");
  EXPECT_EQ(sent.at("messages").at(1).at("content"), "From a file");
  EXPECT_EQ(sent.at("temperature"), 0.5);
}

TEST(CliRun, WithoutAModelRunsTheToolsAgainstTheScriptedServerAndSaysSo) {
  for (const char* flag : {"--react", "--require-tool"}) {
    const auto result = run_process({LIBAGENT_CLI, "run", flag, "Hi"});
    EXPECT_EQ(result.status, 0);
    EXPECT_THAT(result.err, HasSubstr("scripted server"));
    EXPECT_THAT(result.out, AllOf(HasSubstr("Action: add({\"a\":19,\"b\":23})\nObservation: 42\n"),
                                  ::testing::EndsWith("in Lisbon (made-up data). 19 + 23 is 42.\n")));
  }
}

TEST(CliRun, ShowsTextOnceAndMarksARestart) {
  const ScriptedServer server(
      {half_reply_then(Ending::cut), chat_calls({{"add", R"({"a":1,"b":2})"}}, "Adding."), chat_text("It is \a3.")});
  EXPECT_EQ(run_process(cli_at(server, "run", {"Hi"})).out,
            "Half\nAsking the model again.\nAdding.\nAction: add({\"a\":1,\"b\":2})\nObservation: 3\nIt is \\x073.\n");
}

TEST(CliRun, PrintsAnEventALineAndEndsAFailureWithAnErrorLine) {
  const ScriptedServer server({chat_calls({{"add", R"({"a":9223372036854775807,"b":1})"}}), chat_error(400, "No")});
  const auto result = run_process(cli_at(server, "run", {"--json", "Hi"}));
  const auto lines = json_lines(result.out);
  EXPECT_EQ(result.status, 1);
  ASSERT_THAT(lines, SizeIs(4));
  EXPECT_EQ(lines[1].at("type"), "action");
  EXPECT_EQ(lines[2].at("is_error"), true);
  EXPECT_EQ(lines[3].at("type"), "error");
  EXPECT_EQ(lines[3].at("code"), "bad_request");
  EXPECT_EQ(lines[3].at("error"), json_of(R"({"status": 400, "message": "No"})"));
}

TEST(Cli, StreamsLiveAndCancelsOnCtrlC) {
  for (const char* subcommand : {"complete", "run"}) {
    const ScriptedServer server({half_reply_then(Ending::stall)});
    Process process(cli_at(server, subcommand, {"Hi"}));
    ASSERT_TRUE(process.wait_for_output("Half"));
    process.send_signal(SIGINT);
    const auto result = process.finish();
    EXPECT_EQ(result.status, 130);
    EXPECT_EQ(result.out, "Half\n");
    EXPECT_THAT(result.err, HasSubstr("cancelled"));
  }
}

TEST(Cli, EndsQuietlyWhenItsReaderLeaves) {
  for (const char* subcommand : {"complete", "run"}) {
    const ScriptedServer server({ServerReply{.body = half_reply, .ending = Ending::stall, .repeat = 100'000}});
    Process process(cli_at(server, subcommand, {"Hi"}));
    process.close_output();
    const auto result = process.finish();
    EXPECT_EQ(result.status, 141);
    EXPECT_EQ(result.err, "");
  }
}

TEST(Cli, ExplainsItself) {
  EXPECT_THAT(run_process({LIBAGENT_CLI, "--version"}).out, ::testing::MatchesRegex("libagent [0-9.]+\n"));
  EXPECT_THAT(run_process({LIBAGENT_CLI, "run", "--help"}).out,
              AllOf(HasSubstr("--react"), HasSubstr("LIBAGENT_API_KEY"), HasSubstr("anthropic")));
  const auto bare = run_process({LIBAGENT_CLI});
  EXPECT_EQ(bare.status, 2);
  EXPECT_THAT(bare.err, HasSubstr("complete"));
  EXPECT_THAT(run_process({LIBAGENT_CLI, "run", " "}).err, HasSubstr("the prompt is empty"));
}

}  // namespace
}  // namespace libagent::testing
#endif
