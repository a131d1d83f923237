// The sample service's routes with a team behind them, so that the protocol's own client sees inner agents too.

#include "service/routes.hpp"
#include "service/shop.hpp"

#include <libagent/testing.hpp>

using namespace libagent;
using namespace libagent::testing;

namespace {

Runner team() {
  const FunctionCallingAgent shop({.llm = shop::scripted_model(), .tools = shop::tools(), .name = "shop"});
  ScriptedTurn broken = say("Half a");
  broken.error = Error(ErrorCode::auth, "No key.");
  const ReActAgent thinker({.llm = scripted_llm(say("Thought: Hm.\nFinal Answer: Yes.")), .name = "thinker"});
  const ScriptedTurn delegation = call("delegate", R"({"tasks": [{"worker": "crew", "task": "Refund."},
      {"worker": "thinker", "task": "Think."}, {"worker": "down", "task": "Fail."}]})");
  return HandoffChain(FunctionCallingAgent({.llm = scripted_llm(delegation, say("All done."))}),
                      {Crew({shop}, 1, nullptr, {.name = "crew"}), thinker,
                       FunctionCallingAgent({.llm = scripted_llm(broken), .name = "down"})});
}

}  // namespace

int main() try {
  boost::asio::io_context context;
  const HttpServer server(context.get_executor(), {}, shop::routes(team()));
  boost::asio::co_spawn(context, server.run(), [](const std::exception_ptr&) {});
  std::cout << "Open " << server.url() << '\n' << std::flush;
  context.run();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
