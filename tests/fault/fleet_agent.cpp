#include "fault/fleet_agent.hpp"

#include "fault/children.hpp"
#include "support/posix/random.hpp"

#include <libagent/core/external_tool.hpp>

#include <fstream>
#include <unistd.h>

namespace libagent::testing {
namespace {

class FleetModel final : public BaseLLM {
 public:
  explicit FleetModel(bool suspends_process) : suspends_process_(suspends_process) {}

  std::string name() const override { return "fleet"; }

  asio::awaitable<Reply> complete(const Request& request, ReplyObserver& observer) override {
    check_calls_are_answered(request.messages);
    std::string query;
    std::size_t result_count = 0;
    for (const Message& message : request.messages) {
      if (message.role() == Role::user && message.text().starts_with("query")) {
        query = message.text();
        result_count = 0;
      }
      result_count += parts_of<ToolResult>(message.parts()).size();
    }
    std::string text;
    for (int i = 0; i < 4; ++i) {
      const std::string chunk = make_random_id("é");
      observer.on_text(chunk);
      text += chunk;
      if (query.find("cancel") == std::string::npos) suspend_process_once();
      co_await sleep_for(10ms);
    }
    std::vector<ScriptedTurn> turns(1, say(text));
    if (result_count == 0) turns.push_back(call("charge"));
    if (result_count == 1 && query.find("confirm") != std::string::npos) turns.push_back(call("confirm"));
    co_return together(turns).reply;
  }

 private:
  void suspend_process_once() {
    constexpr int suspending_chunk = 150;
    if (!suspends_process_ || ++chunk_count_ != suspending_chunk) return;
    std::cout << "suspending\n" << std::flush;
    std::raise(SIGSTOP);
  }

  bool suspends_process_;
  std::atomic<int> chunk_count_ = 0;
};

}  // namespace

Agent make_fleet_agent(Memory memory, const std::string& effects_file, bool suspends_process) {
  const auto charge = [effects_file](AgentContext& context) -> asio::awaitable<std::string> {
    // One write, so that the lines of several processes do not mix.
    std::ofstream(effects_file, std::ios::app)
        << context.run_id() + " a " + context.idempotency_key() + " " + std::to_string(getpid()) + "\n";
    co_await sleep_for(10ms);
    co_return "charged";
  };
  return FunctionCallingAgent(
      {.llm = std::make_shared<FleetModel>(suspends_process),
       .tools = {make_tool("charge", "", charge), make_external_tool("confirm", "", {{"type", "object"}})},
       .memory = std::move(memory),
       .name = "fleet",
       .limits = {.lease = child_lease}});
}

}  // namespace libagent::testing
