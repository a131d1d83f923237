#include "support/cli.hpp"

#include <csignal>
#include <filesystem>
#include <fstream>

#if defined(LIBAGENT_CLI) && defined(LIBAGENT_WITH_SQLITE)
namespace libagent::testing {
namespace {

class CliStore : public ::testing::Test {
 protected:
  ProcessResult with_store(const std::string& subcommand, std::vector<std::string> words) const {
    words.insert(words.begin(), {LIBAGENT_CLI, subcommand, "--store", url});
    return run_process(words);
  }

  json::value shown(const std::string& id) const { return json_of(with_store("show", {"--json", id}).out); }

  TemporaryDirectory folder;
  std::string url = "sqlite:" + folder / "store";
};

TEST_F(CliStore, RepeatingAKilledCommandResumesItAndThenPrintsItsResult) {
  const ServerReply stalling{.body = "data: {\"choices\":[{\"delta\":{\"content\":\"Half\"}}]}\n\n",
                             .ending = Ending::stall};
  const ScriptedServer server({chat_calls({{"add", R"({"a":1,"b":2})"}}), stalling, chat_text("It is 3.")});
  const auto command = cli_at(server, "run", {"--store", url, "--session", "s", "--run-id", "r", "Add."});
  Process first(command);
  ASSERT_TRUE(first.wait_for_output("Half"));
  first.send_signal(SIGKILL);
  EXPECT_THAT(first.finish().out, HasSubstr("Observation: 3"));
  EXPECT_EQ(shown("r").at("status"), "running");

  EXPECT_EQ(run_process(command).out, "It is 3.\n");
  EXPECT_EQ(run_process(command).out, "Answer: It is 3.\n");
  EXPECT_EQ(server.request_count(), 3);
  EXPECT_EQ(with_store("show", {"--run-id", "r"}).out,
            "Run: r\nStatus: finished\nSession: s\nSteps: 2\nTokens: 30\nQuery: Add.\n"
            "Action: add({\"a\":1,\"b\":2})\nObservation: 3\nAnswer: It is 3.\n");
  EXPECT_THAT(with_store("run", {"--session", "s", "--run-id", "r", "Other."}).err, HasSubstr("another query"));
}

TEST_F(CliStore, TheScriptedModelResumesAndContinuesASession) {
  EXPECT_EQ(with_store("run", {"--session", "s", "--run-id", "r", "--max-steps", "1", "Hi"}).status, 1);
  EXPECT_EQ(shown("r").at("failure").at("code"), "max_steps_exceeded");
  EXPECT_THAT(with_store("run", {"--session", "s", "--run-id", "r", "Hi"}).out,
              AllOf(Not(HasSubstr("Action: get_weather")), HasSubstr("19 + 23 is 42.")));
  EXPECT_EQ(shown("r").at("events").as_array().back().at("content"), shown("r").at("output"));
  EXPECT_THAT(with_store("run", {"--session", "s", "--react", "Again"}).out, HasSubstr("19 + 23 is 42."));
  EXPECT_THAT(wait(Sessions(open_memory(url)).read("s")), SizeIs(12));
}

TEST_F(CliStore, MistakesAreNamedAndMakeNoFile) {
  EXPECT_THAT(with_store("show", {"r"}).err, HasSubstr("there is no store"));
  EXPECT_THAT(with_store("run", {"--run-id", "", "Hi"}).err, HasSubstr("the id is empty"));
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
  EXPECT_THAT(run_process({LIBAGENT_CLI, "run", "--session", "s", "Hi"}).err, HasSubstr("requires --store"));
  with_store("run", {"--run-id", "r", "Hi"});
  const auto foreign = with_store("show", {"--tenant", "t", "r"});
  EXPECT_EQ(foreign.status, 1);
  EXPECT_THAT(foreign.err, HasSubstr("there is no run 'r'"));
}

TEST_F(CliStore, OptionsOfferTheFileSqlAndDataTools) {
  std::ofstream(folder / "note.txt") << "in a file";
  open_sqlite_store(folder / "data");
  const ScriptedServer server(
      {chat_calls(
           {{"read_file", R"({"path":"note.txt"})"}, {"sql_describe", "{}"}, {"structured_data_list_keys", "{}"}}),
       chat_text("Done.")});
  const auto result =
      run_process(cli_at(server, "run", {"--store", url, "--files", folder.path(), "--sqlite", folder / "data", "Hi"}));
  EXPECT_THAT(result.out, AllOf(HasSubstr("in a file"), HasSubstr("libagent_logs"), Not(HasSubstr("no tool named"))));
}

TEST_F(CliStore, CredentialFilesAreReadOnlyIfAllowed) {
  std::ofstream(folder / ".env") << "MODE=production";
  std::ofstream(folder / ".env.test") << "MODE=testing";
  const ScriptedServer server(
      {chat_calls({{"read_file", R"({"path":".env"})"}, {"read_file", R"({"path":".env.test"})"}}),
       chat_text("Done.")});
  const auto result =
      run_process(cli_at(server, "run", {"--files", folder.path(), "--allow-credential-files", ".env.test", "Hi"}));
  EXPECT_THAT(result.out, AllOf(HasSubstr("MODE=testing"), HasSubstr("credential file"), Not(HasSubstr("production"))));
}

}  // namespace
}  // namespace libagent::testing
#endif
