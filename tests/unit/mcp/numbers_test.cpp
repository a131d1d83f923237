#include "support/random_numbers.hpp"
#include "unit/mcp/mcp_support.hpp"

namespace libagent::testing {
namespace {

Tool make_number_echo_tool() {
  return make_tool(
      "echo", "Returns its argument.", [](json::value value) { return json::object{{"value", std::move(value)}}; },
      arg("value"));
}

// Sends `literal` as written, which our own client cannot do.
std::string post_echo_call(const Served& served, const std::string& literal) {
  const std::string body =
      R"({"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"echo","_meta":{"unused":1e400},"arguments":{"value":)" +
      literal + "}}}";
  return RawClient(served.http, raw_post(usual_headers(session_header(served)), body)).read_all();
}

TEST(MCPNumbers, DoublesRoundTripThroughTheClientAndTheServer) {
  const Served served({make_number_echo_tool()});
  const std::vector<double> expected = make_random_doubles(1000);
  const MCPResult result = wait(MCPClient(served.url()).call_tool("echo", {{"value", to_json(expected)}}));
  EXPECT_EQ(from_json<std::vector<double>>(result.structured.at("value")), expected);
}

TEST(MCPNumbers, TheServerRejectsAnOversizedArgumentButAcceptsADoubleFromJavaScript) {
  const Served served({make_number_echo_tool()});
  for (const std::string literal : {"18446744073709551617", "-123456789012345678901234567890", "1e400"}) {
    EXPECT_THAT(post_echo_call(served, literal),
                AllOf(HasSubstr(R"("isError":true)"), HasSubstr("The number " + literal)));
  }
  EXPECT_THAT(post_echo_call(served, "100000000000000000000"), HasSubstr(R"({"value":1e+20})"));
  EXPECT_THAT(post_echo_call(served, "123456789012345680000"),
              HasSubstr(R"({"value":)" + json_text(1.2345678901234568e20)));
}

TEST(MCPNumbers, OversizedResultsReachTheModelWithTheirDigits) {
  const std::string structured = R"({"id":123456789012345678901234567890,"size":100000000000000000000,"x":1e400})";
  const std::string tools = R"([{"name": "t", "outputSchema": {"properties": {"id": {"type": "integer"}}}}])";
  for (const std::string& text : {std::string(), structured}) {
    const FakeMCP fake(tools, R"({"content": [{"type": "text", "text": )" + json_text(json::string(text)) +
                                  R"(}], "structuredContent": )" + structured + "}");
    const MCPClient client(fake.server.url());
    EXPECT_EQ(wait(wait(client.tools()).at("t").call()), structured);
    EXPECT_EQ(json_text(wait(client.call_tool("t", {})).structured),
              R"({"id":"123456789012345678901234567890","size":1e+20,"x":"1e400"})");
  }
}

TEST(MCPNumbers, OversizedBoundsKeepTheToolAndAnInexactDefaultIsNotSent) {
  const FakeMCP fake(R"([{"name": "t", "inputSchema": {"type": "object", "properties": {
      "count": {"type": "integer", "minimum": -9223372036854775809, "maximum": 18446744073709551616},
      "size": {"type": "number", "maximum": 1e400}, "id": {"default": 18446744073709551617}}}}])",
                     R"({"content": [{"type": "text", "text": "done"}], "_meta": {"unused": 1e400}})");
  const MCPClient client(fake.server.url());
  StandaloneContext context;
  context.available = wait(client.tools());
  EXPECT_THAT(client.problems(), IsEmpty());
  EXPECT_EQ(wait(context.call_tool("t", object_of(R"({"count": 18446744073709551615, "size": 1e300})"))).text(),
            "done");
  EXPECT_EQ(fake.count(R"("arguments":{"count":18446744073709551615,"size":1e+300})"), 1);
}

TEST(MCPNumbers, AConfigFileKeepsTheDigitsOfUnquotedValues) {
  const auto servers = parse_mcp_config(R"({"mcpServers": {"s": {"command": "c", "timeout": 1e400,
      "args": [123456789012345678901234567890, 98.60000000000001]}}})");
  EXPECT_THAT(servers.at(0).args, ElementsAre("123456789012345678901234567890", "98.60000000000001"));
}

}  // namespace
}  // namespace libagent::testing
