#include "tool_test_support.hpp"

namespace libagent::testing::tool_callables {
namespace {

int subtract(int a, int b) noexcept { return a - b; }

asio::awaitable<std::string> join_later(const std::string& first, std::string_view second) {
  co_await sleep_for(1ms);
  co_return first + std::string(second);
}

class Counter : public TypedTool {
 public:
  template <class Method>
  explicit Counter(Method method) : TypedTool("count", "Counts.", method, arg("by") = 1) {}

  int add(int by) noexcept { return total_ += by; }
  int peek(int by) const noexcept { return total_ + by; }
  asio::awaitable<int> add_later(AgentContext& context, int by) {
    co_await sleep_for(1ms);
    context.progress("adding");
    co_return add(by);
  }

 private:
  int total_ = 10;
};

class HandWritten : public BaseTool {
 public:
  explicit HandWritten(std::string schema) : schema_(std::move(schema)) {}

  std::string name() const override { return "hand"; }
  std::string description() const override { return "Gives its arguments back."; }
  json::object args_schema() const override { return json_of(schema_).as_object(); }
  asio::awaitable<ToolOutput> run(json::object arguments, AgentContext& /*context*/) override { co_return arguments; }

 private:
  std::string schema_;
};

Tool hand_written(std::string schema) { return std::make_shared<HandWritten>(std::move(schema)); }

TEST(ToolCallables, FreeFunctionsAndFunctionObjects) {
  EXPECT_EQ(wait(make_tool("f", "", subtract, arg("a"), arg("b")).call<int>(5, 3)), 2);
  EXPECT_EQ(wait(make_tool("f", "", std::function(&subtract), arg("a"), arg("b")).call<int>(3, 5)), -2);
}

TEST(ToolCallables, MutableAndMoveOnlyLambdasKeepTheirState) {
  const Tool tool = make_tool("next", "", [count = std::make_unique<int>(0)]() mutable noexcept { return ++*count; });
  EXPECT_EQ(output_of(tool), "1");
  EXPECT_EQ(output_of(Tool(tool)), "2");
}

TEST(ToolCallables, ReferencesAndViewsOutliveSuspension) {
  const std::string first(100, 'a');
  const std::string second(100, 'b');
  EXPECT_EQ(wait(make_tool("join", "", join_later, arg("first"), arg("second")).call(first, second)), first + second);
}

TEST(ToolCallables, CapturesOutliveTheHandle) {
  const std::string text(100, 'c');
  const auto start = [&] {
    return make_tool("later", "",
                     [text]() -> asio::awaitable<std::string> {
                       co_await sleep_for(1ms);
                       co_return text;
                     })
        .call();
  };
  EXPECT_EQ(wait(start()), text);
}

TEST(ToolCallables, NothingReturnedIsOk) {
  int calls = 0;
  const Tool plain = make_tool("plain", "", [&] { ++calls; });
  EXPECT_EQ(output_of(plain), "ok");
  wait(plain.call<void>());
  EXPECT_EQ(calls, 2);
  EXPECT_EQ(output_of(make_tool("later", "", [] { return sleep_for(1ms); })), "ok");
}

TEST(ToolCallables, MemberFunctionsOfEveryKind) {
  const Tool adding = std::make_shared<Counter>(&Counter::add);
  EXPECT_EQ(wait(adding.call<int>()), 11);
  EXPECT_EQ(wait(adding.call<int>(5)), 16);
  EXPECT_EQ(wait(Tool(std::make_shared<Counter>(&Counter::peek)).call<int>(2)), 12);
  EXPECT_EQ(wait(Tool(std::make_shared<Counter>(&Counter::add_later)).call<int>(3)), 13);
}

TEST(ToolCallables, AHandWrittenSchemaIsEnforcedLikeAnyOther) {
  const Tool tool =
      hand_written(R"({"properties": {"n": {"type": "integer"}, "m": {"default": 2}}, "required": ["n"]})");
  EXPECT_EQ(tool.args_schema().at("type"), "object");
  EXPECT_EQ(output_of(tool, R"({"n":"1"})"), R"({"n":1,"m":2})");
  EXPECT_THAT(complaint_of(tool, "{}"), HasSubstr("n: is required"));
  EXPECT_THAT(hand_written(R"({"properties": {"s": {"pattern": "(?=a)b"}}})").warnings(), SizeIs(1));
  EXPECT_THAT(config_error_of([] { hand_written(R"({"type": "array"})"); }), HasSubstr("must describe an object"));
  EXPECT_THAT(config_error_of([] { make_tool("", "", [] {}); }), HasSubstr("needs a name"));
}

TEST(ToolCall, TakesArgumentsByPositionOrByName) {
  const Tool tool = make_tool("subtract", "", subtract, arg("a"), arg("b") = 1);
  const auto calls = [&]() -> asio::awaitable<void> {
    const int by_name = co_await tool.call<int>(arg("b") = 2, arg("a") = 10);
    EXPECT_EQ(by_name, 8);
    const std::string mixed = co_await tool.call(10, arg("b") = "3");
    EXPECT_EQ(mixed, "7");
  };
  wait(calls());
  EXPECT_EQ(wait(tool.call<int>(10)), 9);
  EXPECT_EQ(wait(tool.call<int>(10, arg("b") = std::nullopt)), 9);
  EXPECT_THAT(thrown_by<InvalidArguments>([&] { wait(tool.call(1, 2, 3)); }).what(), HasSubstr("at most 2 arguments"));
  EXPECT_THAT(failure_of<InvalidArguments>(tool.call(1, arg("c") = 2)).what(), HasSubstr("c: is not a known field"));
}

TEST(ToolCall, ThrowsTheToolsOwnErrorAndNeverRunsItOnBadArguments) {
  int calls = 0;
  const Tool tool = make_tool("fail", "", [&](int) { throw ToolError("call " + std::to_string(++calls)); }, arg("n"));
  EXPECT_THAT(complaint_of(tool, R"({"n":"x"})"), HasSubstr("Invalid arguments for fail"));
  EXPECT_STREQ(failure_of<ToolError>(tool.call(1)).what(), "call 1");
}

TEST(StandaloneContext, ServesAToolAndRecordsWhatItDid) {
  const Tool tool = make_tool(
      "busy", "",
      [](int a, AgentContext& context, int b) -> asio::awaitable<int> {
        context.progress("half", 0.5);
        context.add_message(Message::user("note"));
        context.add_tool(hang_tool());
        const int sum = co_await context.call_tool<int>("add", a, b);
        co_return sum* context.dependency<int>();
      },
      arg("a"), arg("b"));
  EXPECT_THAT(tool.args_schema().at("properties").as_object(), SizeIs(2));
  StandaloneContext context;
  context.scope.dependencies.provide(10);
  context.available.add(add_tool());
  EXPECT_EQ(wait(tool.invoke(json_of(R"({"a":1,"b":2})"), context)).as<int>(), 30);
  EXPECT_EQ(context.reports.at(0).fraction, 0.5);
  EXPECT_EQ(context.messages.at(0).text(), "note");
  EXPECT_NE(context.available.find("hang"), nullptr);
  EXPECT_THAT(failure_of<ToolError>(tool.call(1, 2)).what(), HasSubstr("no tool named 'add'"));
}

TEST(Dependencies, AreFoundByTypeAndKeepTheirConstness) {
  Dependencies dependencies;
  const auto shared = std::make_shared<std::string>("shared");
  dependencies.provide(shared);
  dependencies.provide(std::make_shared<const double>(1.5));
  dependencies.provide(1);
  dependencies.provide(2);
  EXPECT_EQ(dependencies.find<const std::string>(), shared.get());
  EXPECT_EQ(dependencies.get<int>(), 2);
  EXPECT_EQ(dependencies.get<const double>(), 1.5);
  EXPECT_EQ(dependencies.find<double>(), nullptr);
  EXPECT_THAT(config_error_of([&] { dependencies.get<float>(); }), HasSubstr("of type float"));
}

std::string names_in(const ToolRegistry& registry) {
  std::string names;
  for (const Tool& tool : registry) names += tool.name() + " ";
  return names;
}

TEST(ToolRegistry, KeepsToolsByNameInOrder) {
  ToolRegistry registry{hang_tool(), add_tool()};
  registry.add(hand_written("{}"));
  EXPECT_EQ(names_in(registry), "hang add hand ");
  EXPECT_EQ(registry.at("add").name(), "add");
  EXPECT_EQ(registry.find("Add"), nullptr);
  EXPECT_EQ(names_in(registry.subset({"hand", "add"})), "hand add ");
  EXPECT_EQ(names_in(registry.subset({"add", "add"})), "add ");
  EXPECT_EQ(names_in(registry.without({"add"})), "hang hand ");
  const ToolRegistry copy = std::exchange(registry, {});
  EXPECT_EQ(wait(copy.at("add").call<int>(1, 2)), 3);
}

TEST(ToolRegistry, NamesWhatIsWrong) {
  ToolRegistry registry{hang_tool(), add_tool()};
  EXPECT_THAT(config_error_of([&] { registry.add(add_tool()); }), HasSubstr("two tools are named 'add'"));
  EXPECT_THAT(registry, SizeIs(2));
  EXPECT_EQ(config_error_of([&] { registry.subset({"sum"}); }),
            "There is no tool named 'sum'. The tools are: hang, add.");
}

}  // namespace
}  // namespace libagent::testing::tool_callables
