// A typed tool with a dependency, wrapped in a timeout and retries, and guarded by a hook. The model is scripted.

#include <libagent/libagent.hpp>
#include <libagent/testing.hpp>

namespace asio = boost::asio;
using namespace libagent;
using namespace std::chrono_literals;

namespace {

struct Warehouse {
  int requests = 0;
};

asio::awaitable<int> count_stock(std::string item, AgentContext& context) {
  co_await sleep_for(1ms);
  if (++context.dependency<Warehouse>().requests == 1) throw ToolError("The warehouse is busy.");
  co_return item == "bolt" ? 40 : 0;
}

void limit_orders(ToolUse& use) {
  if (use.tool == "order" && use.arguments.at("quantity").to_number<int>() > 100) throw Veto("Order at most 100.");
}

asio::awaitable<bool> restock() {
  const Tool stock = make_tool("stock", "Count an item.", count_stock, arg("item", "Its name").min_length(1));
  const Tool order = make_tool(
      "order", "Order more of an item.",
      [](const std::string& item, int quantity) { return "Ordered " + std::to_string(quantity) + " of " + item; },
      arg("item", "Its name"), arg("quantity", "How many").min(1) = 10);

  const FunctionCallingAgent agent({
      .llm = testing::scripted_llm(
          testing::call("stock", R"({"item": "bolt"})"), testing::call("order", R"({"item": "bolt", "quantity": 500})"),
          testing::call("order", R"({"item": "bolt"})"), testing::say("Ten are on their way.")),
      .tools = {with_retry(with_timeout(idempotent(stock), 5s), {.initial_delay = 10ms}), order},
      .verbose = true,
      .return_intermediate_steps = true,
      .hooks = {.before_tool = limit_orders},
  });

  const RunResult result =
      co_await agent.run("Restock the bolts.", RunSettings().provide(std::make_shared<Warehouse>()));
  const auto& steps = result.intermediate_steps;
  co_return steps.at(0).observation.text == "40" &&
      steps.at(1).observation.error&& steps.at(2).observation.text == "Ordered 10 of bolt";
}

}  // namespace

int main() try { return testing::wait(restock()) ? 0 : 1; } catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
