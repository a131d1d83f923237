#include "tool_test_support.hpp"

#include <map>
#include <set>
#include <unordered_map>

namespace libagent::testing::tool_types {

BOOST_DEFINE_ENUM_CLASS(Unit, celsius, fahrenheit)

struct Stop {
  std::string city;
  int nights = 1;
  std::optional<std::string> note;
};
BOOST_DESCRIBE_STRUCT(Stop, (), (city, nights, note))
// NOLINTNEXTLINE(misc-use-internal-linkage): found by argument-dependent lookup
inline auto describe_fields(std::type_identity<Stop>) {
  return std::tuple(field(&Stop::city, "Where to stay"), field(&Stop::nights).range(1, 30));
}

struct PaidStop : Stop {
  double price = 0;
};
BOOST_DESCRIBE_STRUCT(PaidStop, (Stop), (price))

struct Trip {
  std::vector<Stop> stops;
  Unit unit = Unit::fahrenheit;
};
BOOST_DESCRIBE_STRUCT(Trip, (), (stops, unit))

struct Tree {
  int value = 0;
  std::vector<Tree> children;
};
BOOST_DESCRIBE_STRUCT(Tree, (), (value, children))
// NOLINTNEXTLINE(misc-use-internal-linkage): found by argument-dependent lookup
inline auto describe_fields(std::type_identity<Tree>) { return std::tuple(field(&Tree::children) = {}); }

namespace {

template <class T, class Described = Arg<>>
Tool echo(const Described& described = arg("x")) {
  return make_tool("echo", "", [](T x) { return x; }, described);
}

TEST(ToolTypes, ScalarsHaveTheirSchemaAndComeBackUnchanged) {
  const Tool tool = make_tool(
      "all", "Takes each scalar.",
      [](const std::string& text, bool flag, double real, float small, Unit unit) {
        return json::array({text, flag, real, to_json(small), to_json(unit)});
      },
      arg("text", "Some text"), arg("flag"), arg("real"), arg("small"), arg("unit"));
  EXPECT_EQ(tool.name(), "all");
  EXPECT_EQ(tool.description(), "Takes each scalar.");
  EXPECT_EQ(json_text(tool.args_schema()), json_text(json_of(R"({"type": "object", "properties": {
      "text": {"type": "string", "description": "Some text"}, "flag": {"type": "boolean"}, "real": {"type": "number"},
      "small": {"type": "number", "minimum": -3.4e38, "maximum": 3.4e38},
      "unit": {"type": "string", "enum": ["celsius", "fahrenheit"]}},
      "required": ["text", "flag", "real", "small", "unit"], "additionalProperties": false})")));
  EXPECT_EQ(output_of(tool, R"({"unit":"fahrenheit","text":"a\u0000é","flag":true,"real":22.5,"small":0.1})"),
            R"(["a\u0000é",true,22.5,0.1,"fahrenheit"])");
  EXPECT_THAT(complaint_of(tool, R"({"small":1e39})"), HasSubstr("small: expected at most"));
}

TEST(ToolTypes, IntegersStayWithinTheirType) {
  struct Case {
    Tool tool;
    std::string below, least, most, above;
  };
  const std::vector<Case> cases{{echo<std::int8_t>(), "-129", "-128", "127", "128"},
                                {echo<unsigned>(), "-1", "0", "4294967295", "4294967296"},
                                {echo<std::int64_t>(), "-9.223372036854778e18", "-9223372036854775808",
                                 "9223372036854775807", "9223372036854775808"},
                                {echo<std::uint64_t>(), "-1", "0", "18446744073709551615", "18446744073709551616"}};
  for (const auto& [tool, below, least, most, above] : cases) {
    for (const auto& good : {least, most}) EXPECT_EQ(output_of(tool, R"({"x":)" + good + "}"), good);
    for (const auto& bad : {below, above}) EXPECT_THAT(complaint_of(tool, R"({"x":)" + bad + "}"), HasSubstr("x: "));
  }
}

TEST(ToolTypes, ContainersAndRawJson) {
  const Tool tool = make_tool(
      "mix", "",
      [](std::vector<std::optional<bool>> list, std::map<std::string, std::vector<int>> map,
         std::unordered_map<std::string, Unit> units, json::object object, json::array array,
         json::value any) { return json::array({to_json(list), to_json(map), to_json(units), object, array, any}); },
      arg("list"), arg("map"), arg("units"), arg("object"), arg("array"), arg("any"));
  EXPECT_EQ(output_of(tool, R"({"list":[true,null],"map":{"a":["1"]},"units":{"u":"celsius"},"object":{"k":[]},
                                "array":[1],"any":[2]})"),
            R"([[true,null],{"a":[1]},{"u":"celsius"},{"k":[]},[1],[2]])");
  EXPECT_THAT(
      complaint_of(tool, R"({"list":[1],"map":{"a":[2.5]},"object":[],"array":{}})"),
      AllOf(HasSubstr("list[0]: "), HasSubstr("map.a[0]: expected an integer"), HasSubstr("object: expected an object"),
            HasSubstr("array: expected an array"), HasSubstr("any: is required")));
  EXPECT_EQ(output_of(echo<json::value>(), R"({"x":1})"), "1");
}

TEST(ToolTypes, AnOptionalIsNotRequired) {
  const Tool tool = echo<std::optional<int>>();
  EXPECT_FALSE(tool.args_schema().contains("required"));
  EXPECT_EQ(output_of(tool), "null");
  EXPECT_EQ(output_of(tool, R"({"x":null})"), "null");
  EXPECT_EQ(output_of(tool, R"({"x":0})"), "0");
}

TEST(ToolTypes, NestedStructsCarryDocsDefaultsAndConstraints) {
  const Tool tool = echo<Trip>();
  EXPECT_EQ(property_of(tool, "x").at_pointer("/properties/stops/items"), json_of(R"({"type": "object", "properties": {
      "city": {"type": "string", "description": "Where to stay"},
      "nights": {"type": "integer", "minimum": 1, "maximum": 30, "default": 1}, "note": {"type": "string"}},
      "required": ["city"], "additionalProperties": false})"));
  EXPECT_EQ(output_of(tool, R"({"x":{"stops":[{"city":"Porto"}]}})"),
            R"({"stops":[{"city":"Porto","nights":1,"note":null}],"unit":"fahrenheit"})");
  EXPECT_THAT(
      complaint_of(tool, R"({"x":{"stops":[{"city":"A"},{"nights":31,"nite":1}],"unit":"kelvin"}})"),
      AllOf(HasSubstr("x.stops[1].city: is required"), HasSubstr("x.stops[1].nights: expected at most 30"),
            HasSubstr("x.stops[1].nite: is not a known field"), HasSubstr(R"(x.unit: expected one of "celsius")")));
}

TEST(ToolTypes, ADerivedStructKeepsWhatItsBaseDocuments) {
  EXPECT_EQ(schema_of<PaidStop>().at("properties").at("city").at("description"), "Where to stay");
  EXPECT_EQ(schema_of<PaidStop>().at("required"), json_of(R"(["city", "price"])"));
}

TEST(ToolTypes, AStructMayContainItself) {
  const Tool tool = echo<Tree>();
  EXPECT_EQ(output_of(tool, R"({"x":{"value":1,"children":[{"value":2,"children":[{"value":"3"}]}]}})"),
            R"({"value":1,"children":[{"value":2,"children":[{"value":3,"children":[]}]}]})");
  EXPECT_THAT(complaint_of(tool, R"({"x":{"value":1,"children":[{"value":2,"children":[{}]}]}})"),
              HasSubstr("x.children[0].children[0].value: is required"));
}

TEST(ToolTypes, ConvertsOnlyWhenNothingIsLost) {
  EXPECT_EQ(output_of(add_tool(), R"({"a":"17","b":17.0})"), "34");
  EXPECT_THAT(complaint_of(add_tool(), R"({"a":"17abc","b":2.5,"c":1})"),
              AllOf(HasSubstr(R"(a: expected an integer, got "17abc")"), HasSubstr("b: expected an integer, got 2.5"),
                    HasSubstr("c: is not a known field")));
  EXPECT_THAT(complaint_of(add_tool(), R"({"a":null,"b":true})"),
              AllOf(HasSubstr("a: expected"), HasSubstr("b: expected")));
  EXPECT_THAT(complaint_of(add_tool(), "[1,2]"), HasSubstr("expected an object"));
}

TEST(ToolDefaults, EveryNaturalSpellingWorks) {
  using Words = std::vector<std::string>;
  const auto named = arg("x", "Reused");
  const std::string text = "text";
  EXPECT_EQ(output_of(echo<std::string>(arg("x") = "text")), "text");
  EXPECT_EQ(output_of(echo<std::string>(named = text)), "text");
  EXPECT_EQ(output_of(echo<std::string>(named = {})), "");
  EXPECT_EQ(output_of(echo<std::uint64_t>(named.max(9) = 5)), "5");
  EXPECT_EQ(output_of(echo<double>((named = 1).min(0.5))), "1");
  EXPECT_EQ(output_of(echo<bool>(named = true)), "true");
  EXPECT_EQ(output_of(echo<Unit>(named = Unit::fahrenheit)), "fahrenheit");
  EXPECT_EQ(output_of(echo<std::optional<int>>(named = std::nullopt)), "null");
  EXPECT_EQ(output_of(echo<std::optional<int>>(named = 4), R"({"x":null})"), "4");
  EXPECT_EQ(output_of(echo<Words>(named = {"a", "b"})), R"(["a","b"])");
  EXPECT_EQ(output_of(echo<Words>(named = {})), "[]");
  EXPECT_EQ(output_of(echo<Stop>(named = Stop{"Faro", 2, {}})), R"({"city":"Faro","nights":2,"note":null})");
  EXPECT_EQ(property_of(echo<std::string>(named = text), "x"),
            json_of(R"({"type": "string", "description": "Reused", "default": "text"})"));
  EXPECT_THAT(complaint_of(echo<std::string>(named), "{}"), HasSubstr("x: is required"));
}

TEST(ToolConstraints, AreShownAndEnforced) {
  const Tool tool = make_tool(
      "bounded", "",
      [](int, const std::string&, const std::vector<int>&, const json::object&, std::optional<int>,
         const std::string&) {},
      arg("days").range(1, 7), arg("code").length(2, 3).pattern("^[A-Zé]+$"), arg("ids").min_length(1),
      arg("tags").max_length(1), arg("size").one_of(16, 32), arg("order").one_of({"asc", "desc"}));
  EXPECT_EQ(property_of(tool, "days"), json_of(R"({"type": "integer", "minimum": 1, "maximum": 7})"));
  EXPECT_EQ(output_of(tool, R"({"days":7,"code":"ééé","ids":[1],"tags":{},"order":"asc"})"), "ok");
  EXPECT_THAT(complaint_of(tool, R"({"days":0,"code":"ab","ids":[],"tags":{"a":1,"b":2},"size":8,"order":"up"})"),
              AllOf(HasSubstr("days: expected at least 1"), HasSubstr("code: expected a string matching"),
                    HasSubstr("ids: expected at least 1 item"), HasSubstr("tags: expected at most 1 field"),
                    HasSubstr("size: expected one of 16, 32"), HasSubstr("order: expected one of")));
  const std::vector<std::string> regions{"eu", "us"};
  EXPECT_EQ(property_of(echo<std::string>(arg("x").one_of(regions)), "x").at("enum"), json_of(R"(["eu", "us"])"));
}

TEST(ToolConstraints, NeverWidenTheType) {
  EXPECT_EQ(property_of(echo<std::int8_t>(arg("x").range(-1000, 1000)), "x"),
            json_of(R"({"type": "integer", "minimum": -128, "maximum": 127})"));
}

TEST(ToolConstraints, ThatCannotHoldAreRefusedWhenTheToolIsMade) {
  EXPECT_THAT(config_error_of([] { echo<std::int8_t>(arg("x").range(5, 1)); }), HasSubstr("no value can meet"));
  EXPECT_THAT(config_error_of([] { echo<std::int8_t>(arg("x").min(300)); }), HasSubstr("no value can meet"));
  EXPECT_THAT(config_error_of([] { echo<std::int8_t>(arg("x") = 300); }), HasSubstr("'x' has a bad default"));
  EXPECT_THAT(config_error_of([] { echo<std::int8_t>(arg("x").one_of("a")); }), HasSubstr("its type cannot hold"));
  EXPECT_THAT(config_error_of([] { echo<std::string>(arg("x").length(3, 2)); }), HasSubstr("no value can meet"));
  EXPECT_THAT(config_error_of([] { echo<std::string>(arg("x").pattern("(")); }), HasSubstr("bad pattern"));
  EXPECT_THAT(config_error_of([] { echo<std::string>(arg("")); }), HasSubstr("needs a name"));
  EXPECT_THAT(config_error_of([] { make_tool("t", "", [](int, int) {}, arg("a"), arg("a")); }),
              HasSubstr("named twice"));
}

TEST(ToolResults, HaveTheTextThatTheModelReads) {
  EXPECT_EQ(ToolOutput().text(), "ok");
  EXPECT_EQ(ToolOutput("plain").text(), "plain");
  EXPECT_EQ(ToolOutput(std::string_view("view")).text(), "view");
  EXPECT_EQ(ToolOutput(static_cast<const char*>(nullptr)).text(), "null");
  EXPECT_EQ(ToolOutput(0.1F).text(), "0.1");
  EXPECT_EQ(ToolOutput(std::numeric_limits<double>::infinity()).text(), "null");
  EXPECT_EQ(ToolOutput(std::set<int>{2, 1}).text(), "[1,2]");
  EXPECT_EQ(ToolOutput(std::vector<bool>{true, false}).text(), "[true,false]");
  EXPECT_EQ(ToolOutput(std::map<Unit, int>{{Unit::celsius, 1}}).text(), R"({"celsius":1})");
}

TEST(ToolResults, MayBeContentBlocks) {
  const Tool tool = make_tool("chart", "", [] { return Content{Text{"A chart"}, Media{"image/png", "bytes"}}; });
  const auto blocks = wait(tool.call<Content>());
  ASSERT_THAT(blocks, SizeIs(2));
  EXPECT_EQ(std::get<Media>(blocks[1]).bytes, "bytes");
  EXPECT_THAT(output_of(tool), HasSubstr("A chart"));
}

TEST(ToolResults, ComeBackTyped) {
  const Stop stop = wait(echo<Stop>().call<Stop>(Stop{"Faro", 3, {}}));
  EXPECT_EQ(stop.city, "Faro");
  EXPECT_EQ(stop.nights, 3);
  EXPECT_EQ(wait(echo<Unit>().call<Unit>(Unit::fahrenheit)), Unit::fahrenheit);
  EXPECT_EQ(wait(echo<std::optional<int>>().call<std::optional<int>>(std::nullopt)), std::nullopt);
}

}  // namespace
}  // namespace libagent::testing::tool_types
