// clang-format off
#include <libagent/core/json.hpp>
#include <libagent/core/reflection.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_future.hpp>
#include <boost/describe.hpp>

#include <iostream>

namespace asio = boost::asio;
using namespace libagent;

BOOST_DEFINE_ENUM_CLASS(Unit, celsius, fahrenheit)

[[=doc("Get the weather.")]]
asio::awaitable<std::string> get_weather([[=doc("Name of the city")]] std::string_view city,
                                         [[=doc("Temperature unit")]] Unit unit = Unit::fahrenheit, int days = 3) {
  co_await sleep_for(Duration(1));
  co_return std::string(city) + " " + boost::describe::enum_to_string(unit, "") + " " + std::to_string(days);
}

asio::awaitable<std::string> greet(AgentContext& context, const std::string& name = "a stranger with a long name") {
  co_await sleep_for(Duration(1));
  co_return context.run_id().substr(0, 4) + name;
}

int add(int a, std::optional<int> b) noexcept { return a + b.value_or(100); }
void ping() {}
asio::awaitable<void> refuse() { throw ToolError("refused"); co_return; }

struct Echoes {
  static std::string_view echo(const std::string& text = "the default, which is a temporary") { return text; }
};

namespace {

int failures = 0;

void expect(std::string_view got, std::string_view expected) {
  if (got == expected) return;
  ++failures;
  std::cerr << "expected: " << expected << "\n     got: " << got << '\n';
}

std::string outcome(const Tool& tool, std::string_view arguments) {
  asio::io_context context;
  auto output = asio::co_spawn(context, tool.invoke(parse_json(arguments).value()), asio::use_future);
  context.run();
  try {
    return output.get().text();
  } catch (const ToolError& error) {
    return error.what();
  }
}

template <class Make>
std::string refusal(Make make) {
  try {
    return "made " + make().name();
  } catch (const Error& error) {
    return error.what();
  }
}

void test_what_the_function_declares() {
  const Tool weather = make_tool<^^get_weather>();
  expect(weather.name(), "get_weather");
  expect(weather.description(), "Get the weather.");
  expect(json_text(weather.args_schema().at("required")), R"(["city"])");
  const auto& properties = weather.args_schema().at("properties");
  expect(json_text(properties.at("city")), R"({"type":"string","description":"Name of the city"})");
  expect(properties.at("unit").at("description").as_string(), "Temperature unit (Required if days is given.)");

  expect(outcome(weather, R"({"city":"Porto"})"), "Porto fahrenheit 3");
  expect(outcome(weather, R"({"city":"Porto","unit":"celsius","days":null})"), "Porto celsius 3");
  expect(outcome(weather, R"({"city":"Porto","unit":"celsius","days":"5"})"), "Porto celsius 5");
  expect(outcome(weather, R"({"city":"Porto","days":5})"), "Invalid arguments: when days is given, also give unit.");
}

void test_stated_defaults_and_constraints() {
  const Tool weather = make_tool<^^get_weather>(arg("unit") = Unit::fahrenheit, arg("days").range(1, 7));
  expect(weather.args_schema().at("properties").at("unit").at("description").as_string(), "Temperature unit");
  expect(outcome(weather, R"({"city":"Porto","days":5})"), "Porto fahrenheit 5");
  expect(outcome(weather, R"({"city":"Porto"})"), "Porto fahrenheit 3");
  expect(outcome(weather, R"({"city":"Porto","days":8})").substr(0, 40), "Invalid arguments for get_weather:\ndays:");

  expect(refusal([] { return make_tool<^^get_weather>(arg("town")); }), "the function has no parameter named 'town'");
  expect(refusal([] { return make_tool<^^get_weather>(arg("days") = 3); }),
         "to state the default of 'days', state that of 'unit' too");
  expect(refusal([] { return make_tool<^^get_weather>(arg("days").max_length(3)); }),
         "the argument 'days' cannot have the constraint maxLength");
}

void test_kinds_of_function() {
  expect(outcome(make_tool<^^greet>(), "{}"), "run_a stranger with a long name");
  expect(outcome(make_tool<^^greet>(), R"({"name":"Ana"})"), "run_Ana");
  expect(outcome(make_tool<^^add>(), R"({"a":1})"), "101");
  expect(outcome(make_tool<^^ping>(), "{}"), "ok");
  expect(outcome(make_tool<^^refuse>(), "{}"), "refused");
  expect(outcome(make_tool<^^Echoes::echo>(), "{}"), "the default, which is a temporary");
}

}  // namespace

int main() {
  test_what_the_function_declares();
  test_stated_defaults_and_constraints();
  test_kinds_of_function();
  std::cout << "reflection: " << failures << " failed\n";
  return failures == 0 ? 0 : 1;
}
