// A client submits a run and follows it while a worker executes it. With postgresql://..., each can be on any machine.

#include <libagent/libagent.hpp>
#include <libagent/testing.hpp>

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>

namespace asio = boost::asio;
using namespace libagent;

namespace {

struct Customer {
  std::string name;
};

Worker make_worker(const Memory& memory) {
  const Tool ship = make_tool("ship", "Ship the customer's order.", [](AgentContext& context) {
    return "Shipped to " + context.dependency<Customer>().name + ".";
  });
  const LLM llm = testing::scripted_llm(testing::call("ship"), testing::say("It is on its way."));
  const FunctionCallingAgent agent({.llm = llm, .tools = {ship}, .memory = memory, .name = "shop"});
  const auto factory = [](const RunOrigin& origin, RunSettings& settings) {
    settings.provide(Customer{std::string(origin.metadata.as_string())});
  };
  return Worker(AgentDirectory().add(agent, factory));
}

asio::awaitable<void> order(Runs runs) {
  const std::string id = co_await runs.submit("shop", "Ship my order.", RunSettings().metadata("Ada"));
  RunFollower follower = runs.follow(id);
  while (const auto event = co_await follower.next()) std::cout << step_line(*event);
}

}  // namespace

int main() try {
  const Memory memory = open_memory("memory:");
  asio::cancellation_signal stop;
  asio::io_context io;
  asio::co_spawn(io, make_worker(memory).run(), asio::bind_cancellation_slot(stop.slot(), asio::detached));
  asio::co_spawn(io, order(Runs(memory)), [&](const std::exception_ptr& error) {
    stop.emit(asio::cancellation_type::terminal);
    if (error) std::rethrow_exception(error);
  });
  io.run();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
