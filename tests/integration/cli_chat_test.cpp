#include "support/cli.hpp"

#include <csignal>
#include <fcntl.h>
#include <fstream>
#include <poll.h>
#include <unistd.h>

#ifdef LIBAGENT_CLI

namespace libagent::testing {
namespace {

ProcessResult chat_with(const ScriptedServer& model, const std::string& typed,
                        const std::vector<std::string>& flags = {}) {
  const TemporaryDirectory folder;
  std::ofstream(folder / "typed") << typed;
  return run_process(cli_at(model, "chat", flags), {.input_file = folder / "typed"});
}

// A pseudo-terminal, with a program at its other end.
class Terminal {
 public:
  Terminal(std::vector<std::string> command, const std::string& variable) {
    std::array<char, 128> name{};
    if (grantpt(end_) != 0 || unlockpt(end_) != 0 || ptsname_r(end_, name.data(), name.size()) != 0) {
      throw std::runtime_error("cannot make a pseudo-terminal");
    }
    command.insert(command.begin(), {"/bin/sh", "-c", R"(exec "$@" >"$0")", name.data()});
    program.emplace(command, ProcessOptions{.environment = {variable, "TERM=xterm"}, .input_file = name.data()});
  }
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal() { close(end_); }

  void type(std::string_view keys) const { EXPECT_EQ(write(end_, keys.data(), keys.size()), std::ssize(keys)); }

  /// What was shown since the last call, up to `text`.
  std::string shown_until(std::string_view text) {
    for (pollfd readable{end_, POLLIN, 0}; unread_.find(text) == std::string::npos;) {
      std::array<char, 4096> piece{};
      const ssize_t size = poll(&readable, 1, 30'000) == 1 ? read(end_, piece.data(), piece.size()) : 0;
      if (size <= 0) throw std::runtime_error("the terminal shows only: " + unread_);
      unread_.append(piece.data(), static_cast<std::size_t>(size));
    }
    std::string shown = unread_.substr(0, unread_.find(text) + text.size());
    unread_.erase(0, shown.size());
    return shown;
  }

  std::optional<Process> program;

 private:
  int end_ = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
  std::string unread_;
};

ServerReply calls_add() { return chat_calls({{"add", R"({"a":1,"b":2})"}}); }

TEST(CliChat, KeepsTheConversationShowsStepsAndCountsTokensWithoutColour) {
  const ScriptedServer model({calls_add(), chat_text("It is 3.\x1b[2J"), chat_text("Welcome.")});
  const ProcessResult result = chat_with(model, "Add.\r\n\nThanks");
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_EQ(result.out,
            "Action: add({\"a\":1,\"b\":2})\nObservation: 3\nIt is 3.\\x1b[2J\nTokens: 20 in, 10 out; 30 in this chat\n"
            "Welcome.\nTokens: 10 in, 5 out; 45 in this chat\n");
  EXPECT_THAT(model.requests().at(2).json().at("messages").as_array(), SizeIs(6));
}

TEST(CliChat, AsksBeforeAToolAndOnlyAYesRunsIt) {
  const ScriptedServer model({calls_add(), chat_text("A."), calls_add(), chat_text("B."), calls_add()});
  const ProcessResult result = chat_with(model, "One\nY\nTwo\nyes but later\nThree\n", {"--ask", "add"});
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(result.out, AllOf(HasSubstr(R"(Allow add({"a":1,"b":2})?)"), HasSubstr("Reason: yes but later"),
                                HasSubstr("Cancelled.")));
  EXPECT_EQ(result.out.find("Observation: 3"), result.out.rfind("Observation: 3"));
  EXPECT_THAT(result.out, HasSubstr("Observation: 3"));
  EXPECT_THAT(chat_with(model, "", {"--ask", "typo"}).err, HasSubstr("get_weather"));
}

TEST(CliChat, GoesOnAfterAFailedTurnAndTellsAScriptByItsStatus) {
  const ScriptedServer model({chat_error(400, "Bad luck."), chat_text("Fine.")});
  const ProcessResult result = chat_with(model, "One\nTwo\n");
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, HasSubstr("Bad luck."));
  EXPECT_THAT(result.out, HasSubstr("Fine."));
}

TEST(CliChat, OnATerminalCtrlCCancelsATurnOrAQuestionAndAtThePromptEndsIt) {
  ServerReply endless = sse_reply("data: {\"choices\":[{\"delta\":{\"content\":\"Once upon\"}}]}\n\n");
  endless.ending = Ending::stall;
  const ScriptedServer model({endless, calls_add(), chat_text("Still here.")});
  Terminal terminal(cli_at(model, "chat", {"--ask", "add"}), "NO_COLOR=");
  EXPECT_THAT(terminal.shown_until("> "), HasSubstr("\x1b[1m"));
  for (const char* busy_at : {"Once upon", "Allow add"}) {
    terminal.type("Go\n");
    terminal.shown_until(busy_at);
    terminal.program->send_signal(SIGINT);
    EXPECT_THAT(terminal.shown_until("> "), HasSubstr("Cancelled."));
  }
  terminal.type("Hello?\n");
  EXPECT_THAT(terminal.shown_until("> "), HasSubstr("Still here."));
  terminal.program->send_signal(SIGINT);
  EXPECT_EQ(terminal.program->finish().status, 130);
}

TEST(CliChat, AChatThatWasKilledAtAQuestionCanBeContinued) {
  const TemporaryDirectory folder;
  const ScriptedServer model({calls_add(), chat_text("Back again.")});
  const std::vector<std::string> flags{"--store", "sqlite:" + folder / "store", "--session", "s", "--ask", "add"};
  {
    Terminal terminal(cli_at(model, "chat", flags), "NO_COLOR=1");
    terminal.type("Go\n");
    EXPECT_THAT(terminal.shown_until("Allow add"), Not(HasSubstr("\x1b")));
  }
  EXPECT_THAT(chat_with(model, "Hi\n", flags).out, HasSubstr("Back again."));
}

}  // namespace
}  // namespace libagent::testing

#endif
