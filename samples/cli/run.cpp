#include "cli/agent_options.hpp"
#include "cli/command.hpp"
#include "cli/prompt_option.hpp"

namespace libagent::cli {
namespace {

class RunCommand final : public Command {
 public:
  explicit RunCommand(CLI::App& program)
      : Command(program, "run", "Run an agent with the demo tools get_weather, add and now, and show its steps"),
        options_(app()),
        prompt_(app()) {
    options_.store.add_run_id(app());
  }

  void prepare() override {
    query_ = prompt_.read();
    options_.prepare();
  }

  boost::asio::awaitable<void> execute() override {
    co_await options_.connect();
    EventStream events = options_.agent().stream(query_, options_.store.run_options());
    while (const auto event = co_await events.next()) show(*event);
  }

 private:
  boost::json::object failure_json(const Error& error) const override { return failure_event(error); }

  AgentOptions options_;
  PromptOption prompt_;
  std::string query_;
};

}  // namespace

std::unique_ptr<Command> run_command(CLI::App& program) { return std::make_unique<RunCommand>(program); }

}  // namespace libagent::cli
