#include "support/shop.hpp"

#include <libagent/core/message_json.hpp>

#include <fstream>
#include <set>
#include <unistd.h>

namespace libagent::testing {
namespace {

ScriptedTurn call_for_item(const std::string& tool, const std::string& item) {
  return call(tool, R"({"item":")" + item + "\"}");
}

std::string shop_letter(const ToolResult& result) {
  std::string text = result_text(result.content);
  if (!result.is_error) return text.substr(0, 1);
  return text.find("unknown") != std::string::npos ? "?" : "-";
}

ScriptedTurn next_shop_turn(const Request& request) {
  check_calls_are_answered(request.messages);
  std::string query;
  std::string items;
  for (const auto& message : request.messages) {
    if (message.role() == Role::user) std::tie(query, items) = std::pair(message.text(), "");
    for (const auto* result : parts_of<ToolResult>(message.parts())) items += shop_letter(*result);
  }
  if (query.starts_with("The summary so far")) return say("They bought things.");
  if (query.starts_with("refund")) return items.empty() ? call_for_item("refund", "r") : say(query + ":" + items);
  if (items.size() == 4) return say(query + ":" + items);
  if (!items.empty()) return call_for_item("charge", "d");
  return together({call_for_item("charge", "a"), call_for_item("look", "b"), call_for_item("charge", "c")});
}

ScriptedTurn signed_shop_turn(const Request& request) {
  ScriptedTurn turn = next_shop_turn(request);
  turn.reply.origin = "scripted:shop";
  turn.reply.parts.insert(turn.reply.parts.begin(), Reasoning{"", {{"signature", "c2lnbmVk"}}});
  return turn;
}

std::vector<std::string> stored_forms(const std::vector<Message>& messages) {
  std::vector<std::string> forms;
  forms.reserve(messages.size());
  for (const auto& message : messages) forms.push_back(json_text(message_to_json(message)));
  return forms;
}

}  // namespace

AgentConfig shop_config(Memory memory, const std::string& effects_file, Duration lease) {
  const auto work = [effects_file](std::string item, AgentContext& context) -> asio::awaitable<std::string> {
    // One write, so that the lines of several processes do not mix.
    std::ofstream(effects_file, std::ios::app)
        << context.run_id() + " " + item + " " + context.idempotency_key() + " " + std::to_string(getpid()) + "\n";
    co_await sleep_for(2ms);
    co_return item;
  };
  const auto tool = [&](const char* name) { return make_tool(name, "", work, arg("item")); };
  return {.llm = scripted_llm(signed_shop_turn),
          .tools = {tool("charge"), idempotent(tool("look")), with_approval(tool("refund"))},
          .memory = std::move(memory),
          .name = "shop",
          .limits = {.lease = lease}};
}

Runner shop_team(const std::string& kind, const AgentConfig& shop) {
  const FunctionCallingAgent inner(shop);
  AgentConfig config{.memory = shop.memory, .name = kind, .limits = shop.limits};
  if (kind == "crew") return Crew({inner}, 1, nullptr, config);
  config.llm = scripted_llm([kind](const Request& request) {
    const std::string query = request.messages.at(1).text();
    for (const auto* result : parts_of<ToolResult>(request.messages.back().parts())) {
      const std::string report = result_text(result->content);
      return say(query + report.substr(report.rfind(':')));
    }
    const json::object task{{"worker", query == "refund" ? "shop" : "worker2"}, {"task", query}};
    return kind == "tool" ? call("shop", json_text(task))
                          : call("delegate", json_text(json::object{{"tasks", json::array(1, task)}}));
  });
  if (kind == "chain") return HandoffChain(FunctionCallingAgent(config), {inner, Crew({inner}, 1)});
  config.tools = {inner.as_tool()};
  return FunctionCallingAgent(config);
}

std::vector<Effect> read_effects(const std::string& file) {
  std::vector<Effect> effects;
  std::ifstream lines(file);
  for (Effect effect; lines >> effect.run >> effect.item >> effect.idempotency_key >> effect.process;)
    effects.push_back(effect);
  return effects;
}

void expect_effects_match(const RunResult& result, const std::vector<Effect>& all) {
  SCOPED_TRACE("the run " + result.run_id + " answered " + result.output);
  std::string made;
  std::set<std::string> keys;
  for (const auto& effect : all) {
    if (effect.run != result.run_id) continue;
    const bool repeats_a_key = !keys.insert(effect.idempotency_key).second;
    if (effect.item != 'b' || !repeats_a_key) made += effect.item;
  }
  const std::string told = result.output.substr(result.output.rfind(':') + 1);
  ASSERT_THAT(told, SizeIs(4));
  for (std::size_t i = 0; i < told.size(); ++i) {
    const char item = "abcd"[i];
    const auto times = std::ranges::count(made, item);
    EXPECT_TRUE(told[i] == '?' ? times <= 1 : times == (told[i] == item ? 1 : 0)) << "its effects: " << made;
  }
}

void expect_session_holds(const Memory& memory, const std::string& id, const std::vector<RunResult>& results) {
  std::vector<Message> expected;
  for (const auto& result : results) expected.insert(expected.end(), result.messages.begin(), result.messages.end());
  const auto stored = wait(Sessions(memory).read(id));
  EXPECT_EQ(stored_forms(stored), stored_forms(expected));
  EXPECT_NO_THROW(check_calls_are_answered(stored));
}

}  // namespace libagent::testing
