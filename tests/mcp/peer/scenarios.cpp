// What each client scenario of the conformance suite wants done. The client is the same for all of them.

#include "peer.hpp"

#include <libagent/core/environment.hpp>

namespace libagent::peer {
namespace {

asio::awaitable<ElicitationReply> accept_all(Elicitation question) {
  ElicitationReply reply{ElicitationAction::accept};
  if (json_text(question.schema).find("confirmed") != std::string::npos) reply.content["confirmed"] = true;
  co_return reply;
}

json::object arguments_for(const Tool& tool, const ToolRegistry& tools) {
  if (tool.name() == "add_numbers") return {{"a", 2}, {"b", 3}};
  if (tool.name() == "json_schema_echo") return {{"schema", tools.at("json_schema_2020_12_tool").args_schema()}};
  if (tool.name() == "valid_tool") return {{"region", "us-west1"}};
  return {};
}

}  // namespace

asio::awaitable<void> play_scenario(Words words) {
  const MCPClient client(words[0], {.on_elicitation = accept_all});
  const ToolRegistry tools = co_await client.tools();
  const json::value context = parse_json(first_variable({"MCP_CONFORMANCE_CONTEXT"})).value_or(json::object());
  if (const json::value* calls = context.as_object().if_contains("toolCalls")) {
    for (const auto& call : calls->as_array()) {
      co_await client.call_tool(std::string(call.at("name").as_string()), call.at("arguments").as_object());
    }
  } else {
    for (const Tool& tool : tools) {
      if (tool.name() != "json_schema_2020_12_tool") co_await tool.invoke(arguments_for(tool, tools));
    }
  }
  co_await client.close();
}

}  // namespace libagent::peer
