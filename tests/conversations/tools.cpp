#include "conversations/tools.hpp"

#include "conversations/history_rules.hpp"
#include "conversations/oracle.hpp"

namespace libagent::testing::conversations {
namespace {

Content make_call_result(Conversation& conversation, std::size_t index) {
  const CallScript& call = conversation.script.calls[index];
  const Marker result = make_marker(MarkerKind::result, index);
  const Marker image = make_marker(MarkerKind::image, index);
  const Text text{format_marker(result)};
  switch (call.kind) {
    case CallKind::failing:
      if (!conversation.script.agents[call.agent].guards.empty())
        conversation.forbidden_markers.emplace(make_marker(MarkerKind::redacted, index), "which after_tool removed");
      throw ToolError(text.text + format_marker(MarkerKind::redacted, index));
    case CallKind::large_result:
      return {Text{make_text(result, large_result_bytes)}};
    case CallKind::oversized_result:
      return {Text{make_text(result, oversized_bytes)}};
    case CallKind::valid_image:
      return {text, Media{"image/png", make_png(4, image)}};
    case CallKind::mistyped_image:
      return {text, Media{"image/jpeg", make_png(4, image)}};
    case CallKind::empty_image:
      return {text, Media{"image/png"}};
    case CallKind::rejected_image:
      return {text, Media{"image/png", make_png(max_image_pixels + 1, image)}};
    default:
      return {text};
  }
}

asio::awaitable<void> wait_for_cancellation(Conversation& conversation, std::size_t index) {
  const CallScript& call = conversation.script.calls[index];
  if (conversation.attempt.is_killed || call.kind != CallKind::approved) co_await sleep_for(Duration::max());
  try {
    co_await sleep_for(Duration::zero());
  } catch (...) {
    conversation.report_violation("the cancellation interrupted an approved call");
    throw;
  }
}

asio::awaitable<Content> execute_call(std::string note, AgentContext& context) {
  auto& conversation = context.dependency<Conversation>();
  if (conversation.attempt.is_killed) throw ToolError("the process was killed");
  const Marker marker = parse_markers(note).at(0);
  const std::size_t index = get_index(marker);
  record_execution(conversation, index);
  if (marker == conversation.get_turn_script().fault_target) {
    if (conversation.try_inject(FaultKind::kill_in_tool)) conversation.kill_attempt();
    if (conversation.try_inject(FaultKind::cancel_in_tool)) conversation.cancel_attempt();
    if (conversation.attempt.is_cancelled) co_await wait_for_cancellation(conversation, index);
  }
  co_return make_call_result(conversation, index);
}

asio::awaitable<Content> execute_payment(std::string note, AgentContext& context) {
  context.dependency<Bank>();
  return execute_call(std::move(note), context);
}

asio::awaitable<Content> execute_payment_in_currency(std::string note, const std::string& /*currency*/,
                                                     AgentContext& context) {
  return execute_payment(std::move(note), context);
}

const Tool& get_payment_tool(FaultKind fault) {
  static const Tool original = with_approval(make_tool("pay", "Pays.", execute_payment, arg("note")));
  static const Tool renamed = with_approval(make_tool("transfer", "Pays.", execute_payment, arg("note")));
  static const Tool extended =
      with_approval(make_tool("pay", "Pays.", execute_payment_in_currency, arg("note"), arg("currency")));
  if (fault == FaultKind::resume_with_renamed_tool) return renamed;
  return fault == FaultKind::resume_with_new_argument ? extended : original;
}

}  // namespace

std::string make_text(const Marker& marker, std::size_t byte_count) {
  std::string text = format_marker(marker);
  if (text.size() < byte_count) text.resize(byte_count, '.');
  return text;
}

std::string get_tool_name(const Script& script, std::size_t call_index) {
  using enum CallKind;
  const CallScript& call = script.calls[call_index];
  const AgentScript& agent = script.agents[call.agent];
  if (call.kind == team) return agent.kind == TeamKind::handoff_chain ? "delegate" : get_agent_name(agent.members[0]);
  if (call.kind == not_offered) return withheld_tool_name;
  return call.kind == approved || call.kind == denied || call.kind == vetoed_before_approval ? "pay" : "act";
}

ToolCall make_tool_call(const Script& script, std::size_t call_index, std::string id) {
  const CallScript& call = script.calls[call_index];
  std::string note = format_marker(MarkerKind::call, call_index);
  json::object arguments;
  if (call.kind != CallKind::team) {
    arguments["note"] = note;
  } else if (script.agents[call.agent].kind == TeamKind::agent_as_tool) {
    arguments["task"] = note + format_marker(MarkerKind::query, call.tasks[0]);
  } else {
    json::array& tasks = arguments["tasks"].emplace_array();
    for (const std::size_t task : call.tasks) {
      tasks.emplace_back(json::object{{"worker", get_agent_name(script.tasks[task].agent)},
                                      {"task", note + format_marker(MarkerKind::query, task)}});
    }
  }
  return {std::move(id), get_tool_name(script, call_index), json_text(arguments)};
}

std::vector<Tool> get_tools(const Script& script, FaultKind fault) {
  static const Tool action = make_tool("act", "Acts.", execute_call, arg("note"));
  static const Tool withheld = make_tool(withheld_tool_name, "Erases.", execute_call, arg("note"));
  std::vector<Tool> tools{action, get_payment_tool(fault)};
  if (script.tool_removal != ToolRemoval::not_configured) tools.push_back(withheld);
  return tools;
}

}  // namespace libagent::testing::conversations
