#include "conversations/team.hpp"

#include "conversations/model.hpp"
#include "conversations/tools.hpp"

namespace libagent::testing::conversations {
namespace {

bool contains_text(const Message& message, const std::string& text) {
  const auto has_text = [&](const ToolResult* result) {
    return result_text(result->content).find(text) != std::string::npos;
  };
  return message.text().find(text) != std::string::npos ||
         std::ranges::any_of(parts_of<ToolResult>(message.parts()), has_text);
}

// The hooks of one agent.
class Guard {
 public:
  Guard(Conversation& conversation, std::size_t agent)
      : conversation_(conversation), agent_(agent), digit_(std::to_string(agent)) {}

  void inspect_request(Request& request) const {
    json::value& guards = request.settings.extra_body[guards_key];
    guards = std::string(JsonView(guards).text()) + digit_;
    if (agent_ != 0) return;
    veto_fault_target(request);
    if (conversation_.script.tool_removal != ToolRemoval::before_model) return;
    std::vector<ToolSpec> specs(request.tools.all().begin(), request.tools.all().end());
    std::erase_if(specs, [](const ToolSpec& spec) { return spec.name == withheld_tool_name; });
    request.tools = ToolSpecs(std::move(specs));
  }

  void inspect_reply(const Reply& reply) const {
    if (reply.finish == FinishReason::content_filter || reply.finish == FinishReason::refusal) return;
    if (reply.text().ends_with(format_marker(MarkerKind::blocked, conversation_.turn_index))) throw Veto("blocked");
    conversation_.attempt.replies.at(reply.request_id).after_model_guards += digit_;
  }

  void inspect_call(const ToolUse& use) const {
    const Markers markers = parse_markers(json_text(use.arguments));
    if (markers.empty() || conversation_.attempt.is_killed) return;
    const std::size_t index = get_index(markers.front());
    // The call that `delegate` makes for each worker has the marker of the `delegate` call.
    if (use.tool != get_tool_name(conversation_.script, index)) return;
    CallRecord& call = conversation_.calls[index];
    if (std::exchange(call.before_tool_attempt_id, conversation_.attempt.id) != conversation_.attempt.id)
      call.before_tool_guards.clear();
    call.before_tool_guards += digit_;
    const CallKind kind = conversation_.script.calls[index].kind;
    if (kind == CallKind::vetoed || kind == CallKind::vetoed_before_approval) throw Veto("The call is not allowed.");
  }

  void inspect_output(ToolOutput& output) const {
    const Markers markers = parse_markers(output.text());
    if (markers.empty() || get_kind(markers.front()) != MarkerKind::result) return;
    conversation_.calls[get_index(markers.front())].after_tool_guards += digit_;
    if (get_kind(markers.back()) == MarkerKind::redacted) output = format_marker(markers.front());
  }

 private:
  void veto_fault_target(const Request& request) const {
    // The target is vetoed in later turns too, so that resending it fails them.
    for (const TurnScript& turn : conversation_.script.turns) {
      if (turn.fault != FaultKind::vetoed_query && turn.fault != FaultKind::vetoed_result) continue;
      const std::string target = format_marker(turn.fault_target);
      if (std::ranges::none_of(request.messages, [&](const auto& message) { return contains_text(message, target); }))
        continue;
      if (&turn != &conversation_.get_turn_script() || !conversation_.try_inject(turn.fault))
        conversation_.report_violation("the request shows " + turn.fault_target + ", which was vetoed");
      const Markers system_markers = parse_markers(request.messages.front().text());
      conversation_.expect_failure(system_markers.empty() ? 0 : get_index(system_markers.front()), ErrorCode::vetoed);
      throw Veto("blocked");
    }
  }

  Conversation& conversation_;
  std::size_t agent_;
  std::string digit_;
};

Hooks make_hooks(Conversation& conversation, std::size_t agent) {
  const Guard guard(conversation, agent);
  Hooks hooks;
  hooks.before_model = [guard](Request& request) { guard.inspect_request(request); };
  if (conversation.script.has_after_model)
    hooks.after_model = [guard](const Request& /*request*/, Reply& reply) { guard.inspect_reply(reply); };
  hooks.before_tool = [guard](ToolUse& use) { guard.inspect_call(use); };
  hooks.after_tool = [guard](const ToolUse& /*use*/, ToolOutput& output) { guard.inspect_output(output); };
  return hooks;
}

void configure_root(AgentConfig& config, const Script& script, const TeamResources& resources, FaultKind fault) {
  config.memory = resources.memory;
  // No correct run waits for a lease or reaches the timeout, and none is slow enough to renew its lease.
  config.limits.lease = 1h;
  config.limits.lock_wait = 0ms;
  config.limits.timeout = 2min;
  // Otherwise a stalled request or a kill in a step with an approved call would last for the grace period.
  config.limits.approved_call_grace_period = fault == FaultKind::cancel_in_tool ? 1h : 0h;
  config.context.max_messages = script.max_messages.value_or(config.context.max_messages);
  config.context.max_tokens = script.max_tokens;
  config.context.summarize = script.summarizer != SummarizerKind::none;
  if (script.summarizer == SummarizerKind::configured_model) config.context.summarizer = resources.summarizer;
}

Runner make_runner(Conversation& conversation, const TeamResources& resources, FaultKind fault, std::size_t index) {
  const AgentScript& agent = conversation.script.agents[index];
  std::vector<Runner> members;
  members.reserve(agent.members.size());
  for (const std::size_t member : agent.members) members.push_back(make_runner(conversation, resources, fault, member));

  AgentConfig config;
  config.name = get_agent_name(index);
  config.description = "Works.";
  if (agent.has_hooks) config.hooks = make_hooks(conversation, index);
  if (index == 0) configure_root(config, conversation.script, resources, fault);
  if (agent.kind == TeamKind::crew) return Crew(members, static_cast<int>(members.size()), nullptr, std::move(config));

  config.llm = resources.llm;
  config.system_prompt = format_marker(MarkerKind::agent, index);
  config.tools = get_tools(conversation.script, fault);
  if (agent.kind == TeamKind::agent_as_tool) config.tools.push_back(members.front().as_tool());
  if (agent.kind == TeamKind::handoff_chain) return HandoffChain(FunctionCallingAgent(std::move(config)), members);
  return FunctionCallingAgent(std::move(config));
}

}  // namespace

Runner make_team(Conversation& conversation, const TeamResources& resources, FaultKind fault) {
  return make_runner(conversation, resources, fault, 0);
}

}  // namespace libagent::testing::conversations
