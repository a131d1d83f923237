#include "support/posix/descriptor.hpp"
#include "support/process.hpp"
#include "unit/mcp/mcp_support.hpp"

#include <fcntl.h>
#include <filesystem>
#include <fstream>
#include <unistd.h>

namespace libagent::testing {
namespace {

// In `script`, $0 is our own server's program.
MCPEndpoint shell_child(const std::string& script, const TemporaryDirectory& folder) {
  MCPEndpoint server("sh", {"-c", script, LIBAGENT_MCP_PEER});
  server.cwd = folder.path();
  return server;
}

std::string file_text(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

// An orphan stays a zombie until init reaps it, which in a container may be never.
bool has_ended(const std::string& pid) {
  const std::string status = file_text("/proc/" + std::to_string(std::stoi(pid)) + "/stat");
  return status.empty() || status.find(") Z") != std::string::npos;
}

bool is_reaped(const std::string& pid) { return !std::filesystem::exists("/proc/" + pid); }

TEST(MCPChild, GetsItsArgumentsAsTheyAreAndNothingOfTheHosts) {
  const TemporaryDirectory folder;
  const ScopedVariable key("OPENAI_API_KEY", test_key);
  const int leaky = fcntl(STDERR_FILENO, F_DUPFD, 200);
  MCPEndpoint server =
      shell_child(R"(env >env; ls /proc/self/fd >fds; printf '%s|' "$@" >args; exec "$0" server stdio)", folder);
  server.args.insert(server.args.end(), {"a b", "$HOME;*", ""});
  server.env["GIVEN"] = "yes";
  EXPECT_THAT(tool_names(MCPClient(server)), Contains("echo"));
  close(leaky);
  EXPECT_EQ(file_text(folder / "args"), "a b|$HOME;*||");
  EXPECT_THAT(file_text(folder / "env"), AllOf(HasSubstr("GIVEN=yes"), HasSubstr("PATH="), Not(HasSubstr(test_key))));
  EXPECT_THAT(file_text(folder / "fds"), Not(HasSubstr(std::to_string(leaky))));
}

TEST(MCPChild, ThatDiesFailsItsCallWithItsLastWordsAndIsStartedAgain) {
  MCPEndpoint server = peer_child();
  server.env["PEER_TOKEN"] = test_key;
  const MCPClient client(server);
  const Tool pid = wait(client.tools()).at("pid");
  const std::string first = wait(pid.call());
  const auto error = failure_of<Error>(client.call_tool("crash", {}));
  EXPECT_EQ(error.code(), ErrorCode::connection);
  EXPECT_THAT(error.what(), AllOf(HasSubstr("exited with status 3"), HasSubstr("out of luck with [redacted]")));
  EXPECT_NE(wait(pid.call()), first);
  EXPECT_TRUE(comes_true([&] { return is_reaped(first); }));
}

TEST(MCPChild, ThatCannotStartOrNeverAnswersGivesAClearError) {
  const TemporaryDirectory folder;
  EXPECT_THAT(failure_of<Error>(MCPClient("no-such-program-here").tools()).what(), HasSubstr("no such program"));
  EXPECT_THAT(failure_of<Error>(MCPClient(folder / "absent").tools()).what(), HasSubstr("No such file"));
  EXPECT_THAT(failure_of<Error>(MCPClient(shell_child("echo Usage >&2; exit 2", folder)).tools()).what(),
              HasSubstr("Usage"));
  const MCPClient mute(shell_child("cat >/dev/null", folder), {.connect_timeout = 30ms});
  EXPECT_EQ(failure_of<Error>(mute.tools()).code(), ErrorCode::timeout);
}

TEST(MCPChild, ThatIsStillStartingIsEndedByClose) {
  const MCPClient client(MCPEndpoint("sleep 600"), {.stop_timeout = 10ms});
  asio::io_context io;
  std::exception_ptr thrown;
  asio::co_spawn(io, client.tools(), [&](std::exception_ptr error, const ToolRegistry&) { thrown = std::move(error); });
  io.poll();
  wait(client.close());
  io.run();
  EXPECT_THAT(thrown_by([&] { std::rethrow_exception(thrown); }).what(), HasSubstr("disconnected by the client"));
}

TEST(MCPChild, ThatExitsAtOnceIsReportedWithItsStatusHoweverFastItIs) {
  for (int attempt = 0; attempt < 40; ++attempt) {
    EXPECT_THAT(failure_of<Error>(MCPClient("false").tools()).what(), HasSubstr("exited with status 1"));
  }
}

TEST(MCPChild, ThatClosesItsInputRaisesNoSigpipeInAHostThread) {
  const TemporaryDirectory folder;
  asio::io_context io;
  // If its exit is seen first, the client starts another, which must not answer.
  const std::string script = R"(mkdir started || exit; read -r line; exec <&-;)"
                             R"( echo '{"jsonrpc":"2.0","id":1,"error":{"code":-32601}}'; sleep 0.2)";
  const MCPClient client(shell_child(script, folder), {.executor = io.get_executor()});
  std::exception_ptr thrown;
  asio::co_spawn(io, client.tools(), [&](std::exception_ptr error, const ToolRegistry&) { thrown = error; });
  io.run();
  EXPECT_EQ(thrown_by([&] { std::rethrow_exception(thrown); }).code(), ErrorCode::connection);
}

TEST(MCPChild, MayBeNoisyOnBothStreams) {
  const TemporaryDirectory folder;
  const MCPClient client(
      shell_child(R"(head -c 1000000 /dev/zero >&2; printf 'Hi\r\n\n{"a":1}\n[\n'; exec "$0" server stdio)", folder));
  EXPECT_EQ(call_text(client, "print"), "ok");
  EXPECT_EQ(call_text(client, "echo", R"({"text": "still here"})"), "still here");
}

TEST(MCPChild, ThatExitsOnTheProbeGetsAHandshakeNextTime) {
  const TemporaryDirectory folder;
  const MCPClient client(shell_child(R"([ -e probed ] && exec "$0" server stdio; read -r line; touch probed)", folder));
  EXPECT_THAT(tool_names(client), Contains("echo"));
  EXPECT_EQ(client.protocol_version(), "2025-11-25");
}

TEST(MCPChild, AnOverlongMessageFailsOnlyItsOwnCall) {
  const MCPClient client(peer_child(), {.max_message_bytes = 100'000});
  const std::string pid = call_text(client, "pid");
  EXPECT_EQ(failure_of<Error>(client.call_tool("echo", {{"text", std::string(150'000, 'x')}})).code(),
            ErrorCode::limit_exceeded);
  EXPECT_THAT(failure_of<MCPError>(client.call_tool("echo", {{"text", std::string(4'300'000, 'x')}})).what(),
              HasSubstr("max_message_bytes"));
  EXPECT_EQ(call_text(client, "pid"), pid);
}

TEST(MCPChild, ThatWritesAnEndlessLineIsRefusedByNameAndReplaced) {
  const TemporaryDirectory folder;
  const MCPClient client(
      shell_child(R"([ -e flooded ] && exec "$0" server stdio; touch flooded; exec cat /dev/zero)", folder),
      {.protocol = MCPProtocol::handshake, .stop_timeout = 20ms, .max_message_bytes = 100'000});
  EXPECT_THAT(failure_of<Error>(client.tools()).what(), HasSubstr("max_message_bytes = 100000"));
  EXPECT_THAT(tool_names(client), Contains("echo"));
}

constexpr const char* stubborn_script =
    R"(trap '' TERM; echo $$ >child; sleep 600 & echo $! >grandchild; "$0" server stdio; wait)";

TEST(MCPChild, ThatIgnoresEofAndSigtermIsKilledWithItsGrandchildren) {
  const TemporaryDirectory folder;
  for (const bool closed : {true, false}) {
    std::optional<MCPClient> client;
    client.emplace(shell_child(stubborn_script, folder), MCPClientOptions{.stop_timeout = 20ms});
    wait(client->tools());
    const std::string child = std::to_string(std::stoi(file_text(folder / "child")));
    closed ? wait(client->close()) : client.reset();
    EXPECT_TRUE(closed ? is_reaped(child) : comes_true([&] { return is_reaped(child); }));
    EXPECT_TRUE(comes_true([&] { return has_ended(file_text(folder / "grandchild")); }));
  }
}

TEST(MCPChild, GetsTheEndOfItsInputAndThenSigtermBeforeItIsKilled) {
  const TemporaryDirectory folder;
  const MCPClient client(
      shell_child(R"(trap 'echo term >>log; exit' TERM; "$0" server stdio; echo eof >>log; sleep 600 & wait)", folder),
      {.stop_timeout = 2s});
  wait(client.tools());
  wait(client.close());
  EXPECT_EQ(file_text(folder / "log"), "eof\nterm\n");
}

TEST(MCPChild, ThatExitsFailsItsCallEvenIfAnotherProcessKeepsItsOutputOpen) {
  const TemporaryDirectory folder;
  const MCPClient client(shell_child(R"(sleep 600 & exec "$0" server stdio)", folder), {.call_timeout = 20s});
  EXPECT_EQ(failure_of<Error>(client.call_tool("crash", {})).code(), ErrorCode::connection);
}

TEST(MCPChild, DoesNotOutliveAProgramThatSimplyReturnsFromMain) {
  const TemporaryDirectory folder;
  const std::string script = "cd '" + folder.path() + "'; " + stubborn_script;
  const auto result =
      run_process({LIBAGENT_MCP_PEER, "agent", R"([["echo", {"text": "hi"}]])", "sh", "-c", script, LIBAGENT_MCP_PEER});
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(result.out, HasSubstr(R"("content":"hi")"));
  EXPECT_TRUE(has_ended(file_text(folder / "child")));
  EXPECT_TRUE(comes_true([&] { return has_ended(file_text(folder / "grandchild")); }));
}

TEST(MCPChild, OurServerAnswersRequestsPipedInAndThenExits) {
  const TemporaryDirectory folder;
  std::ofstream(folder / "in")
      << R"({"jsonrpc":"2.0","id":"a","method":"initialize","params":{"protocolVersion":"1"}})"
         "\r\n"
      << "nonsense\n[]\n"
      << R"({"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"test_tool_with_progress"}})"
         "\n"
      << R"({"jsonrpc":"2.0","id":3,"method":"tools/call","params":{"name":"test_tool_with_progress"}})"
         "\n"
      << R"({"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":3}})";
  const auto result = run_process({LIBAGENT_MCP_PEER, "server", "stdio"}, {.input_file = folder / "in"});
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(result.out, AllOf(HasSubstr(R"("id":"a","result":{"protocolVersion":"2025-11-25")"), HasSubstr("-32700"),
                                HasSubstr("-32600"), HasSubstr(R"("id":2,"result")"), Not(HasSubstr(R"("id":3)"))));
}

TEST(MCPChild, ThatClosesItsOutputAndLivesOnIsLost) {
  const TemporaryDirectory folder;
  const MCPClient client(shell_child("exec >&-; sleep 30", folder), {.connect_timeout = 10s, .stop_timeout = 20ms});
  EXPECT_EQ(failure_of<Error>(client.tools()).code(), ErrorCode::connection);
}

TEST(MCPChild, IsQuotedByTheEndOfItsErrors) {
  const TemporaryDirectory folder;
  const MCPClient client(shell_child("yes noise | head -c 100000 >&2; echo farewell >&2; exit 1", folder));
  EXPECT_THAT(std::string(failure_of<Error>(client.tools()).what()),
              AllOf(HasSubstr("farewell"), SizeIs(::testing::Lt(10'000))));
}

TEST(MCPChild, ThatPrintsItsArgumentsLeaksNoKeyFromTheFile) {
  const ScopedVariable token("MCP_TEST_TOKEN", test_key);
  const MCPClient client(
      parse_mcp_config(
          R"({"mcpServers": {"s": {"command": "sh", "args": ["-c", "echo bad $0 >&2", "${MCP_TEST_TOKEN}"]}}})")
          .at(0));
  EXPECT_THAT(failure_of<Error>(client.tools()).what(), HasSubstr("bad [redacted]"));
}

TEST(MCPChild, ThatPrintsWhatItWasGivenLeaksNoPasswordOrKey) {
  const TemporaryDirectory folder;
  MCPEndpoint server = shell_child(R"(echo "$@" "$DATABASE_URL" >&2)", folder);
  server.args.insert(server.args.end(),
                     {"--apiKey", "hidden-one", "GITHUB_TOKEN=hidden-five", "Authorization: Bearer hidden-six",
                      "https://hidden-seven@example.test", "--token=hidden-two", "--no-auth", "/srv/plain-path",
                      "postgresql://app:hidden-three@db/x"});
  server.env["DATABASE_URL"] = "mysql://app:hidden-four@db";
  EXPECT_THAT(failure_of<Error>(MCPClient(server).tools()).what(),
              AllOf(HasSubstr("/srv/plain-path"), HasSubstr("mysql://app:[redacted]@db"), Not(HasSubstr("hidden"))));
}

TEST(MCPChild, ThatPrintsAUrlLeaksNoKeyOfItAndKeepsTheRest) {
  const TemporaryDirectory folder;
  for (const auto& [given, told] : std::map<std::string, std::string>{
           {"https://hidden-user:@example.test", "https://[redacted]:@example.test"},
           {"--url=https://example.test/mcp?api_key=hidden%2Dkey&region=plain-region#part",
            "?api_key=[redacted]&region=plain-region#part"},
           {"https://example.test?sv=a|b&sig=hidden-signature", "sv=a|b&sig=[redacted]"},
           {"https://example.test?token=hidden-line\n", "token=[redacted]"},
           {"https://example.test?user=a@b.c&api_key=hidden-late", "api_key=[redacted]"},
           {R"(["https://example.test/", "mysql://app:hidden-second@db"])", "app:[redacted]@db"},
           {"https://example.test?keywords=plain-words&sslkey=/plain/path", "keywords=plain-words&sslkey=/plain/path"},
           {"redis://:hidden#pass?word@cache", "redis://:[redacted]@cache"},
           {"mongodb://plain-user:@db/x?authSource=production&password=hidden-option",
            "mongodb://plain-user:@db/x?authSource=production&password=[redacted]"}}) {
    MCPEndpoint server = shell_child(R"(echo "$@" >&2)", folder);
    server.args.push_back(given);
    EXPECT_THAT(failure_of<Error>(MCPClient(server).tools()).what(), HasSubstr(told));
  }
}

TEST(MCPChild, ThatQuotesOnlyTheKeyOfAUrlInAScriptDoesNotLeakIt) {
  const TemporaryDirectory folder;
  const MCPClient client(shell_child(": https://example.test?token=hidden-alone; echo bad hidden-alone >&2", folder));
  EXPECT_THAT(failure_of<Error>(client.tools()).what(), HasSubstr("bad [redacted]"));
}

TEST(MCPChild, OurServerAnswersACallThatOutlastsItsInputWithAnError) {
  const TemporaryDirectory folder;
  std::ofstream(folder / "in") << R"({"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"1"}})"
                                  "\n"
                               << R"({"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"hang"}})"
                                  "\n";
  const Descriptor in(open((folder / "in").c_str(), O_RDONLY));
  const Descriptor out(open((folder / "out").c_str(), O_WRONLY | O_CREAT, 0600));
  wait(MCPServer({hang_tool()}, {.stop_timeout = 10ms}).serve_descriptors(in.get(), out.get()));
  EXPECT_THAT(file_text(folder / "out"), AllOf(HasSubstr(R"("id":2,"error")"), HasSubstr("stop_timeout")));
}

}  // namespace
}  // namespace libagent::testing
