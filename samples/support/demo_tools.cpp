#include "support/demo_tools.hpp"

#include <libagent/core/error.hpp>
#include <libagent/core/make_tool.hpp>
#include <libagent/core/tool_wrappers.hpp>

#include <cstdint>
#include <ctime>
#include <iomanip>
#include <numeric>
#include <sstream>

namespace libagent::samples {

BOOST_DEFINE_ENUM_CLASS(Unit, celsius, fahrenheit)

namespace {

std::string get_weather(const std::string& city, Unit unit) {
  const unsigned celsius = 10 + std::accumulate(city.begin(), city.end(), 0U) % 20;
  const std::string temperature =
      unit == Unit::celsius ? std::to_string(celsius) + " °C" : std::to_string(celsius * 9 / 5 + 32) + " °F";
  return "Sunny and " + temperature + " in " + city + " (made-up data).";
}

std::int64_t add(std::int64_t a, std::int64_t b) {
  std::int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) throw ToolError("The sum does not fit in 64 bits.");
  return sum;
}

std::string now() {
  const std::time_t seconds = std::time(nullptr);
  std::tm utc{};
  std::ostringstream text;
  text << std::put_time(gmtime_r(&seconds, &utc), "%FT%TZ");
  return text.str();
}

}  // namespace

std::vector<Tool> demo_tools() {
  std::vector<Tool> tools{
      make_tool("get_weather", "Get the current weather for a city. This is a demo: its data is made up.", get_weather,
                arg("city", "Name of the city"), arg("unit", "Temperature unit") = Unit::celsius),
      make_tool("add", "Add two integers.", add, arg("a", "First integer"), arg("b", "Second integer")),
      make_tool("now", "Get the current date and time in UTC.", now)};
  for (auto& tool : tools) tool = idempotent(tool);
  return tools;
}

}  // namespace libagent::samples
