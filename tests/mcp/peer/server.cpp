// A server with the tools that the conformance suite asks for, and a few for the other tests.

#include "peer.hpp"

#include <libagent/core/environment.hpp>
#include <libagent/core/text.hpp>

#include <unistd.h>

namespace libagent::peer {
namespace {

class SchemaTool final : public BaseTool {
 public:
  SchemaTool(std::string name, std::string_view schema) : name_(std::move(name)), schema_(object_of(schema)) {}

  std::string name() const override { return name_; }
  std::string description() const override { return "Repeat the arguments."; }
  json::object args_schema() const override { return schema_; }
  asio::awaitable<ToolOutput> run(json::object arguments, AgentContext& /*context*/) override {
    co_return json::value(std::move(arguments));
  }

 private:
  std::string name_;
  json::object schema_;
};

constexpr std::string_view contact_schema = R"({
  "$schema": "https://json-schema.org/draft/2020-12/schema", "type": "object",
  "$defs": {"address": {"$anchor": "addressDef", "type": "object",
                        "properties": {"street": {"type": "string"}, "city": {"type": "string"}}}},
  "properties": {"name": {"type": "string"}, "address": {"$ref": "#/$defs/address"},
                 "contactMethod": {"type": "string", "enum": ["phone", "email"]},
                 "phone": {"type": "string"}, "email": {"type": "string"}},
  "allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
  "if": {"properties": {"contactMethod": {"const": "phone"}}, "required": ["contactMethod"]},
  "then": {"required": ["phone"]}, "else": {"required": ["email"]}, "additionalProperties": false})";

Media pixel() {
  return {"image/png",
          *base64_decode(
              "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==")};
}

Media silence() {
  return {"audio/wav", *base64_decode("UklGRiYAAABXQVZFZm10IBAAAAABAAEAQB8AAAB9AAACABAAZGF0YQIAAAAAAA==")};
}

Media note() { return {"text/plain", "This is an embedded resource content.", "test://embedded-resource"}; }

Tool fixed_tool(const std::string& name, Content content) {
  return make_tool(name, "Return fixed content.", [content = std::move(content)] { return content; });
}

asio::awaitable<std::string> report_slowly(AgentContext& context) {
  for (const double fraction : {0.0, 0.5, 1.0}) {
    context.progress("Working", fraction);
    co_await sleep_for(Duration(50));
  }
  co_return "Done.";
}

asio::awaitable<void> report_and_hang(AgentContext& context) {
  co_await report_slowly(context);
  co_await sleep_for(std::chrono::hours(1));
}

asio::awaitable<std::string> log_slowly(AgentContext& context) {
  for (const char* text : {"Tool execution started", "Tool processing data", "Tool execution completed"}) {
    context.dependency<MCPCaller>().log(MCPLogLevel::info, text);
    co_await sleep_for(Duration(50));
  }
  co_return "Done.";
}

asio::awaitable<std::string> ask_model(std::string prompt, AgentContext& context) {
  json::object params = object_of(R"({"messages": [{"role": "user", "content": {"type": "text"}}], "maxTokens": 100})");
  params["messages"].at(0).at("content").as_object()["text"] = prompt;
  const json::object reply = co_await context.dependency<MCPCaller>().sample(std::move(params));
  co_return "LLM response: " + json_text(reply);
}

asio::awaitable<std::string> ask_user(std::string message, AgentContext& context) {
  json::object params = object_of(R"({"requestedSchema": {"type": "object", "required": ["username", "email"],
      "properties": {"username": {"type": "string"}, "email": {"type": "string"}}}})");
  params["message"] = message;
  const json::object reply = co_await context.dependency<MCPCaller>().elicit(std::move(params));
  co_return "User response: " + json_text(reply);
}

ToolRegistry conformance_tools() {
  return {
      fixed_tool("test_simple_text", {Text{"This is a simple text response for testing."}}),
      fixed_tool("test_image_content", {pixel()}),
      fixed_tool("test_audio_content", {silence()}),
      fixed_tool("test_embedded_resource", {note()}),
      fixed_tool("test_multiple_content_types", {Text{"Multiple content types test:"}, pixel(), note()}),
      make_tool("test_error_handling", "Fail.",
                [] { throw ToolError("This tool intentionally returns an error for testing"); }),
      make_tool("test_tool_with_progress", "Report progress.", report_slowly),
      make_tool("test_tool_with_logging", "Log.", log_slowly),
      make_tool("test_logging_tool", "Log.", log_slowly),
      make_tool("test_sampling", "Ask the model.", ask_model, arg("prompt", "What to ask")),
      make_tool("test_missing_capability", "Ask the model.", ask_model, arg("prompt", "What to ask") = "Hi"),
      make_tool("test_elicitation", "Ask the user.", ask_user, arg("message", "What to ask")),
      make_tool("test_streaming_elicitation", "Ask the user.", ask_user, arg("message", "What to ask") = "Who?"),
      std::make_shared<SchemaTool>("json_schema_2020_12_tool", contact_schema),
      std::make_shared<SchemaTool>("locate",
                                   R"({"properties": {"region": {"type": "string", "x-mcp-header": "Region"}}})"),
  };
}

ToolRegistry all_tools() {
  ToolRegistry tools = conformance_tools();
  tools.add(make_tool("echo", "Repeat the text.", [](std::string text) { return text; }, arg("text", "Any text")));
  tools.add(make_tool("cpu", "This process's CPU time in microseconds.", cpu_microseconds));
  tools.add(make_tool("pid", "This process's id.", [] { return int{getpid()}; }));
  tools.add(make_tool("print", "Write to standard output.", [] { std::cout << "{\"id\":" << std::flush; }));
  tools.add(make_tool("report", "Report progress, and wait to be cancelled.", report_and_hang));
  tools.add(make_tool("crash", "End this process.", [] {
    std::cerr << "out of luck with " << first_variable({"PEER_TOKEN"}) << '\n';
    std::_Exit(3);
  }));
  return tools;
}

}  // namespace

asio::awaitable<void> serve(Words words) {
  ToolRegistry tools = all_tools();
  const MCPServer server(tools);
  tools.add(make_tool("test_trigger_tool_change", "Announce a change.", [&] { server.set_tools(tools); }));
  server.set_tools(tools);
  if (words[0] == "stdio") co_return co_await server.serve_stdio();
  const auto executor = co_await asio::this_coro::executor;
  const HttpServer http(executor, {}, server.http_handler());
  std::cout << http.url() << "/mcp\n" << std::flush;
  co_await http.run();
}

}  // namespace libagent::peer
