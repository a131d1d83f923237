// The referee's driver for libagent: the public API, with default settings but for `HttpOptions::http2`.
#include <libagent/core/environment.hpp>
#include <libagent/libagent.hpp>

#include <boost/asio/io_context.hpp>

#include <iostream>

namespace asio = boost::asio;
using namespace libagent;

namespace {

BOOST_DEFINE_ENUM_CLASS(Unit, celsius, fahrenheit)

std::vector<Tool> tools() {
  std::string filler;
  for (int i = 0; i < 120; ++i) filler += "The \"quick\" brown fox jumps over the lazy dog, twice, at the café.\n";
  return {
      make_tool(
          "get_weather", "Get the current weather for a city.",
          [](const std::string& city, Unit unit) {
            return std::string("Sunny, 22 ") + boost::describe::enum_to_string(unit, "") + " in " + city;
          },
          arg("city", "Name of the city"), arg("unit") = Unit::celsius),
      make_tool(
          "add", "Add two integers.", [](int a, int b) { return a + b; }, arg("a", "First term"),
          arg("b", "Second term")),
      make_tool(
          "read_page", "Read one page of the manual.",
          [filler](int page) { return "page " + std::to_string(page) + "\n" + filler; }, arg("page", "Page number")),
      make_tool(
          "search_docs", "Search the manual.", [](const std::string&, int) { return "none"; },
          arg("query", "What to look for"), arg("limit", "Most results") = 10),
      make_tool(
          "get_user", "Look up a user by ID.", [](const std::string&) { return "none"; },
          arg("user_id", "The user's ID")),
      make_tool(
          "send_email", "Send an email.",
          [](const std::string&, const std::string&, const std::string&) { return "sent"; }, arg("to", "Recipient"),
          arg("subject", "Subject line"), arg("body", "Plain text")),
  };
}

struct Order {
  std::string workload;
  int next = 0;
  int runs = 0;
  std::size_t text_bytes = 0;
};

asio::awaitable<void> work(const Agent& agent, Order& order) {
  while (order.runs-- > 0) {
    auto events = agent.stream(order.workload + " " + std::to_string(order.next++));
    while (auto event = co_await events.next()) {
      if (auto* delta = std::get_if<TextDelta>(&event->payload)) order.text_bytes += delta->text.size();
    }
  }
}

}  // namespace

int main() try {
  const LLM llm =
      make_llm(first_variable({"BENCH_MODEL"}), {.base_url = first_variable({"BENCH_URL"}),
                                                 .api_key = "bench-key-0123456789abcdef",
                                                 .http = {.http2 = first_variable({"BENCH_HTTP2_STREAMS"}) != "0"}});
  const FunctionCallingAgent agent({.llm = llm, .tools = tools(), .max_steps = 50});
  asio::io_context context;
  int concurrency = 0;
  for (Order order; std::cin >> order.workload >> order.next >> order.runs >> concurrency; order = Order()) {
    for (int i = 0; i < concurrency; ++i) {
      asio::co_spawn(context, work(agent, order), [](const std::exception_ptr& error) {
        if (error) std::rethrow_exception(error);
      });
    }
    context.restart();
    context.run();
    std::cout << order.text_bytes << '\n' << std::flush;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
