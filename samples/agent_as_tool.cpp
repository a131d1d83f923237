// One agent asks another. The inner agent's steps appear under its name, and one budget holds for both.

#include <libagent/libagent.hpp>
#include <libagent/testing.hpp>

using namespace libagent;
using namespace libagent::testing;

int main() try {
  const Tool stock = make_tool("stock", "Count an item in stock.", [](const std::string&) { return 3; }, arg("item"));
  const FunctionCallingAgent warehouse({.llm = scripted_llm(call("stock", R"({"item":"kettle"})"), say("Three.")),
                                        .tools = {stock},
                                        .name = "warehouse",
                                        .description = "Knows what is in stock."});
  const FunctionCallingAgent shop(
      {.llm = scripted_llm(call("warehouse", R"({"task":"How many kettles are there?"})"), say("We have three.")),
       .tools = {warehouse.as_tool()},
       .verbose = true,
       .limits = {.max_requests = 10, .max_cost = 0.05},
       .prices = {{"scripted", {.input = 0.15, .output = 0.60}}}});

  const RunResult result = wait(shop.run("Do you have kettles?"));
  std::cout << result.requests << " requests cost " << result.cost << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
