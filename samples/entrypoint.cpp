// An entrypoint calls tools in an order that the program fixes, with an agent's events and limits but no model.

#include <libagent/libagent.hpp>
#include <libagent/testing.hpp>

namespace asio = boost::asio;
using namespace libagent;

struct Line {
  std::string item;
  int quantity = 1;
};
BOOST_DESCRIBE_STRUCT(Line, (), (item, quantity))

namespace {

int price_of(const std::string& item) {
  if (item == "bolt") return 3;
  if (item == "nut") return 2;
  throw ToolError("We do not sell " + item + ".");
}

asio::awaitable<int> quote(std::vector<Line> lines, AgentContext& context) {
  int total = 0;
  for (const Line& line : lines) {
    const int price = co_await context.call_tool<int>("price", line.item);
    total += price * line.quantity;
  }
  co_return total;
}

}  // namespace

int main() try {
  const Tool price = make_tool("price", "Get an item's price in cents.", price_of, arg("item"));
  const Entrypoint entry("quote", "Price an order.", quote, {.tools = {price}, .verbose = true});
  const RunResult result = testing::wait(entry.run(R"([{"item": "bolt", "quantity": 4}, {"item": "nut"}])"));
  return result.output == "14" ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
