// A host's first program, built outside the checkout against the installed or embedded library.
#include <libagent/libagent.hpp>
#include <libagent/testing.hpp>

namespace asio = boost::asio;
using namespace libagent;

namespace {

BOOST_DEFINE_ENUM_CLASS(Unit, celsius, fahrenheit)

asio::awaitable<std::string> forecast(std::string city, Unit unit) {
  co_return city + (unit == Unit::celsius ? ": 22 C" : ": 72 F");
}

asio::awaitable<bool> ask(const testing::ScriptedServer& server) {
  auto weather = make_tool(
      "get_weather", "Get the current weather for a city.",
      [](std::string city, Unit unit) -> asio::awaitable<std::string> {
        co_return co_await forecast(std::move(city), unit);
      },
      arg("city", "Name of the city"), arg("unit", "Temperature unit") = Unit::celsius);
  const LLM llm =
      make_llm("openai:gpt-4o-mini",
               {.base_url = server.base_url(), .api_key = "test-key", .http = {.ca_file = server.ca_file()}});
  FunctionCallingAgent agent({.llm = llm, .tools = {weather}});

  RunResult result = co_await agent.run("What is the weather in Lisbon?");

  std::string streamed;
  auto events = agent.stream("And in Porto?");
  while (auto event = co_await events.next()) {
    if (auto* delta = std::get_if<TextDelta>(&event->payload)) streamed += delta->text;
  }
  const bool tool_ran = server.requests().at(1).body.find("Lisbon: 22 C") != std::string::npos;
  co_return tool_ran&& result.output == "It is mild." && streamed == "It is windy.";
}

}  // namespace

int main() try {
  const testing::ScriptedServer server({testing::chat_calls({{"get_weather", R"({"city":"Lisbon"})"}}),
                                        testing::chat_text("It is mild."), testing::chat_text("It is windy.")});
  return testing::wait(ask(server)) ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
