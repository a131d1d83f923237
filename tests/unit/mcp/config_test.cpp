#include "unit/mcp/mcp_support.hpp"

namespace libagent::testing {
namespace {

TEST(MCPEndpoint, SplitsACommandAsAShellWouldButExpandsNothing) {
  const MCPEndpoint server(R"(  "my server" -y 'a "b"' c\ d "e\"\n" '' $HOME;x*)");
  EXPECT_EQ(server.command, "my server");
  EXPECT_THAT(server.args, ElementsAre("-y", "a \"b\"", "c d", "e\"\\n", "", "$HOME;x*"));
  EXPECT_EQ(MCPEndpoint(" HTTPS://example.test/mcp ").url, "HTTPS://example.test/mcp");
  EXPECT_THROW(MCPEndpoint("a 'b"), Error);
  EXPECT_THROW(MCPEndpoint(" "), Error);
}

TEST(MCPConfig, ReadsTheFileAsPeopleSaveIt) {
  const ScopedVariable token("MCP_TEST_TOKEN", "${abc}");
  const ScopedVariable home("HOME", "/home/ada");
  const auto servers = parse_mcp_config(
      "\xEF\xBB\xBF"
      R"({ // Mine.
    "mcpServers": {
      "files": {"command": "npx", "args": ["-y", "~/notes", 8080,], "env": {"DEBUG": true, "N": 1.5, "NONE": null}},
      "line": {"command": "uvx mcp-server-time --local"},
      "off": {"command": "${UNSET_AND_UNUSED}", "disabled": true},
      "web": {"type": "streamable-http", "serverUrl": "${MCP_TEST_UNSET:-https://example.test}/mcp",
              "headers": {"Authorization": "Bearer ${env:MCP_TEST_TOKEN}"}, "autoApprove": []},
    }} // The end.)");
  ASSERT_THAT(servers, SizeIs(3));
  EXPECT_EQ(servers[0].name, "files");
  EXPECT_THAT(servers[0].args, ElementsAre("-y", "/home/ada/notes", "8080"));
  EXPECT_EQ(servers[0].env, (std::map<std::string, std::string>{{"DEBUG", "true"}, {"N", "1.5"}}));
  EXPECT_THAT(servers[1].args, ElementsAre("mcp-server-time", "--local"));
  EXPECT_EQ(servers[2].url, "https://example.test/mcp");
  EXPECT_EQ(servers[2].transport, MCPTransport::streamable_http);
  EXPECT_EQ(servers[2].headers, (Headers{{"Authorization", "Bearer ${abc}"}}));
}

TEST(MCPConfig, ReadsUtf16AndVsCodesLayout) {
  std::string bytes = "\xFF\xFE";
  for (const char16_t unit : std::u16string(uR"({"servers": {"Zürich": {"type": "sse", "url": "http://h"}}})")) {
    bytes += {static_cast<char>(unit & 0xFFU), static_cast<char>(unit >> 8U)};
  }
  EXPECT_EQ(parse_mcp_config(bytes).at(0).name, "Zürich");
}

TEST(MCPConfig, NamesWhatIsWrong) {
  const auto complaint = [](const std::string& entry) -> std::string {
    return thrown_by([&] { parse_mcp_config("{\"mcpServers\":\n{\"x\": " + entry + "}}"); }).what();
  };
  EXPECT_EQ(complaint("{}"), "the server 'x': it needs either `command` or `url`");
  EXPECT_THAT(complaint("{'a'}"), HasSubstr("line 2"));
  EXPECT_THAT(complaint(R"({"command": "a", "args": "b c"})"), HasSubstr("`args` must be an array"));
  EXPECT_THAT(complaint(R"({"url": "${MCP_TEST_UNSET}"})"), HasSubstr("MCP_TEST_UNSET is not set"));
  EXPECT_THAT(complaint(R"({"url": "http://h", "type": "ws"})"), HasSubstr("'ws'"));
  EXPECT_THAT(thrown_by([] { parse_mcp_config("{}"); }).what(), HasSubstr("mcpServers"));
  const TemporaryDirectory folder;
  EXPECT_THAT(thrown_by([&] { read_mcp_config(folder / "absent.json"); }).what(),
              HasSubstr("absent.json cannot be read"));
  EXPECT_THAT(thrown_by([&] { read_mcp_config(folder.path()); }).what(), HasSubstr("cannot be read"));
}

TEST(MCPConfig, IgnoresAnEditorsDeeplyNestedSettings) {
  const std::string deep = std::string(100, '[') + std::string(100, ']');
  EXPECT_THAT(parse_mcp_config(R"({"other": )" + deep + R"(, "mcpServers": {"a": {"command": "a"}}})"), SizeIs(1));
}

}  // namespace
}  // namespace libagent::testing
