// An agent that may read one API and one folder. Its scripted model tries to leave each, and is refused.
#include <libagent/libagent.hpp>
#include <libagent/testing.hpp>

#include <filesystem>

using namespace libagent;

int main() try {
  const testing::ScriptedServer shop({{.body = R"({"id": 7, "status": "shipped"})"}}, {.tls = false});

  std::vector<Tool> tools = make_file_tools(std::filesystem::current_path());
  tools.push_back(make_http_tool(shop.url() + "/api", HttpAuth::bearer("sample-token"), "shop"));

  const auto llm = testing::scripted_llm(
      testing::call("shop", R"({"path": "/orders/7"})"), testing::call("shop", R"({"path": "../admin"})"),
      testing::call("read_file", R"({"path": "../notes.txt"})"), testing::say("Order 7 has shipped."));
  const FunctionCallingAgent agent({.llm = llm, .tools = tools, .verbose = true});
  testing::wait(agent.run("Where is order 7?"));
  return shop.request_count() == 1 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
