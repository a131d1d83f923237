#include "cli/agent_options.hpp"
#include "cli/command.hpp"
#include "cli/line_input.hpp"

#include <libagent/agent/runs.hpp>
#include <libagent/core/json.hpp>
#include <libagent/core/text.hpp>
#include <libagent/core/tool_wrappers.hpp>
#include <libagent/store/in_memory.hpp>

#include <boost/algorithm/string/predicate.hpp>

#include <iostream>
#include <random>
#include <unistd.h>

namespace libagent::cli {
namespace {

namespace asio = boost::asio;

class ChatCommand final : public Command {
 public:
  explicit ChatCommand(CLI::App& program)
      : Command(program, "chat", "Talk with an agent. Ctrl-C cancels a turn, and Ctrl-D ends the chat"),
        options_(app()) {
    app()
        .add_option("--ask", asked_, "Ask before each call of this tool, as for those of MCP servers. Repeatable")
        ->type_name("TOOL");
    app().add_flag("--trust-mcp", trusts_mcp_, "Do not ask before the calls of MCP servers' tools");
  }

  void prepare() override {
    options_.prepare();
    session_ = options_.store.run_options().session_id;
    if (session_.empty()) session_ = "chat-" + std::to_string(std::random_device()());
    if (options_.config.memory) std::cerr << "The session is " << printable(session_) << ".\n";
    if (!options_.config.memory) options_.config.memory = make_in_memory_store();
  }

  // At the prompt, Ctrl-C ends the program.
  bool interrupt() override {
    if (!in_turn_ || std::exchange(interrupted_, true)) return false;
    if (events_) events_->cancel();
    return true;
  }

  asio::awaitable<void> execute() override {
    const Agent agent = co_await make_agent();
    co_await free_session(agent);
    for (;;) {
      in_turn_ = interrupted_ = false;
      if (interactive_) print(styled(Style::prompt, "> "));
      const auto line = co_await input_.next(interrupted_);
      if (!line) break;
      if (trim(*line).empty()) continue;
      in_turn_ = true;
      co_await take_turn(agent, std::string(trim(*line)));
    }
    if (interactive_) print("\n");
    // A person has seen it and gone on; a script needs to be told.
    if (failures_ > 0 && !interactive_)
      throw Error(ErrorCode::internal, "turns that failed: " + std::to_string(failures_));
  }

 private:
  boost::json::object failure_json(const Error& error) const override { return failure_event(error); }

  asio::awaitable<Agent> make_agent() {
    const ToolRegistry local = options_.config.tools;
    co_await options_.connect();
    const ToolRegistry asked = ToolRegistry(options_.config.tools).subset(asked_);
    for (Tool& tool : options_.config.tools) {
      const Tool* own = local.find(tool.name());
      const bool remote = own == nullptr || &own->base() != &tool.base();
      if ((remote && !trusts_mcp_) || asked.find(tool.name()) != nullptr) tool = with_approval(tool);
    }
    options_.config.name = "chat:" + session_;
    co_return options_.agent();
  }

  // A chat that was killed at or after a question has left its run holding the session.
  asio::awaitable<void> free_session(const Agent& agent) const {
    const LogKey key{"", LogKind::session, session_};
    const auto session = co_await agent.memory()->find(key);
    if (!session || session->state.status != RunStatus::paused) co_return;
    const Runs runs(agent.memory());
    for (auto page = co_await runs.list(); !page.empty(); page = co_await runs.list(page.back().key.id)) {
      for (const LogInfo& run : page) {
        const bool over = run.state.status == RunStatus::finished || run.state.status == RunStatus::failed;
        if (!over && run.state.agent == agent.config().name) co_await runs.abandon(run.key.id);
      }
    }
  }

  asio::awaitable<void> take_turn(const Agent& agent, std::string query) {
    RunSettings settings;
    settings.session_id(session_);
    Usage used;
    for (bool goes_on = true; goes_on;) {
      const std::optional<Paused> paused = co_await follow(agent.stream(query, settings), used);
      if (!paused) break;
      settings = RunSettings().resume(paused->run_id);
      goes_on = co_await decide(*paused, settings);
      if (goes_on) continue;
      co_await Runs(agent.memory()).abandon(paused->run_id);
      note(Style::aside, "Cancelled.");
    }
    total_ += used;
    note(Style::aside, "Tokens: " + std::to_string(used.input_tokens) + " in, " + std::to_string(used.output_tokens) +
                           " out; " + std::to_string(total_.total_tokens()) + " in this chat");
  }

  asio::awaitable<std::optional<Paused>> follow(EventStream events, Usage& used) {
    std::optional<Paused> paused;
    events_ = std::move(events);
    try {
      while (const auto event = co_await events_->next()) {
        if (const auto* usage = std::get_if<Usage>(&event->payload)) used += *usage;
        if (const auto* waiting = std::get_if<Paused>(&event->payload)) paused = *waiting;
        if (!paused || wants_json()) show(*event);
      }
    } catch (const RunError& error) {
      if (error.code() == ErrorCode::cancelled && !interrupted_) throw;
      if (error.code() == ErrorCode::cancelled) {
        note(Style::aside, "Cancelled.");
      } else if (!paused) {
        ++failures_;
        report(error);
      }
    }
    co_return paused;
  }

  // False if the person left or interrupted in place of deciding.
  asio::awaitable<bool> decide(const Paused& paused, RunSettings& settings) {
    for (const PendingCall& call : paused.calls) {
      note(Style::question, "Allow " + call.tool + "(" + json_text(call.arguments) + ")? [y/N, or say why not]");
      const auto line = co_await input_.next(interrupted_);
      if (!line) co_return false;
      const auto is = [&](const char* word) { return boost::algorithm::iequals(trim(*line), word); };
      if (is("y") || is("yes")) {
        settings.approve(call.call_id);
      } else {
        settings.deny(call.call_id, is("n") || is("no") ? "" : std::string(trim(*line)));
      }
    }
    co_return true;
  }

  void note(Style style, const std::string& text) {
    if (wants_json()) return;
    transcript().end_text();
    print(styled(style, printable(text)) + '\n');
  }

  AgentOptions options_;
  std::vector<std::string> asked_;
  bool trusts_mcp_ = false;
  const bool interactive_ = isatty(STDIN_FILENO) == 1;
  std::string session_;
  LineInput input_;
  std::optional<EventStream> events_;
  bool in_turn_ = false;
  bool interrupted_ = false;
  int failures_ = 0;
  Usage total_;
};

}  // namespace

std::unique_ptr<Command> chat_command(CLI::App& program) { return std::make_unique<ChatCommand>(program); }

}  // namespace libagent::cli
