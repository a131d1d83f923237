// Our client and our server, with the default limits and a cap on memory and CPU time, against peers that never stop.

#include "support/cli.hpp"
#include "unit/mcp/mcp_support.hpp"

namespace libagent::testing {
namespace {

#if defined(LIBAGENT_CLI) && !defined(LIBAGENT_SANITIZED)

std::string refusal_of_server(const std::string& command_or_url) {
  const ProcessResult result = run_capped({LIBAGENT_CLI, "run", "--mcp", command_or_url, "Go"});
  EXPECT_EQ(result.status, 1);
  return result.err;
}

std::string refusal_of_listing(const std::function<ServerReply(const json::value&)>& reply_to) {
  const FakeMCP fake([&](const json::value& message, const ReceivedRequest&) { return reply_to(message); });
  return refusal_of_server(fake.server.url());
}

TEST(MCPEndlessInput, InOneMessageIsRefusedByNameOverStdioAndHttp) {
  EXPECT_THAT(refusal_of_server("cat /dev/zero"), HasSubstr("max_message_bytes"));
  for (const ServerReply& reply :
       {endless(json_reply(""), "["), endless(sse_reply(""), "data: x"), endless(sse_reply(""), "data: x\n")}) {
    EXPECT_THAT(refusal_of_listing([&](const json::value&) { return reply; }), HasSubstr("max_message_bytes"));
  }
}

TEST(MCPEndlessInput, InPagesOfToolsIsRefusedByName) {
  const auto pages_of = [](int tools, std::size_t description_bytes) {
    return [=](const json::value& message) {
      const std::string page = json_text(message.at("id"));
      json::array listed;
      for (int i = 0; i < tools; ++i) {
        listed.push_back(json::object{{"name", "t" + page + "_" + std::to_string(i)},
                                      {"description", std::string(description_bytes, 'x')}});
      }
      return FakeMCP::result(message, json_text(json::object{{"tools", listed}, {"nextCursor", page}}));
    };
  };
  EXPECT_THAT(refusal_of_listing(pages_of(500, 100)), HasSubstr("max_tools"));
  EXPECT_THAT(refusal_of_listing(pages_of(10, 100'000)), HasSubstr("max_listing_bytes"));
}

TEST(MCPEndlessInput, ToOurServerIsRefusedBeforeItEndsAndTheNextRequestIsServed) {
  const char* script = R"((printf '{"id":7,'; head -c 400000000 /dev/zero; echo; echo "$1") | "$0" server stdio)";
  const ProcessResult result =
      run_capped({"/bin/sh", "-c", script, LIBAGENT_MCP_PEER, R"({"jsonrpc":"2.0","id":8,"method":"ping"})"});
  const std::vector<json::value> replies = json_lines(result.out);
  ASSERT_EQ(replies.size(), 3) << result.out << result.err;
  EXPECT_THAT(json_text(replies[0]), AllOf(HasSubstr("max_message_bytes"), Not(HasSubstr(R"("id":7)"))));
  EXPECT_THAT(json_text(replies[1]), AllOf(HasSubstr("max_message_bytes"), HasSubstr(R"("id":7)")));
  EXPECT_THAT(json_text(replies[2]), HasSubstr(R"("id":8,"result")"));
}

#endif

}  // namespace
}  // namespace libagent::testing
