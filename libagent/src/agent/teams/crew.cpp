// A crew's turn is a call of its member's tool, which the crew makes in place of a model. Its transcript is those
// calls' results, so sessions, approvals and recovery need to know nothing of crews.

#include "agent/loop/loop.hpp"
#include "agent/state/results.hpp"
#include "agent/teams/agent_tool.hpp"
#include "agent/teams/crew_ending.hpp"
#include "agent/view/rejection.hpp"
#include "agent/view/view.hpp"

#include <libagent/agent/teams.hpp>

namespace libagent {
namespace {

// One message, since some models reject two of one role in a row.
std::string make_member_query(const RunState& state, const std::string& member) {
  std::string text = "A team takes turns at what the user asks. Its transcript so far:\n\n";
  for (std::size_t index = get_view_start(state); index < state.messages.size(); ++index) {
    const Message message = get_visible_message(state, index, state.compacted.reductions);
    if (message.role() == Role::user) text.append(format_byline("user")).append(message.text()).append("\n\n");
    for (const auto* turn : parts_of<ToolResult>(message.parts())) {
      text.append(format_byline(turn->name)).append(result_text(turn->content)).append("\n\n");
    }
  }
  return text + "You are " + member + ", and it is your turn. Reply with your contribution alone.";
}

class CrewMemberTool final : public AgentTool {
 public:
  using AgentTool::AgentTool;

  json::object args_schema() const override { return {}; }

  asio::awaitable<ToolOutput> run(json::object /*arguments*/, AgentContext& context) override {
    Run& crew = get_team_host(context).get_run();
    std::vector<Media> attachments;
    for (const auto* media : parts_of<Media>(crew.get_state().get_own_messages().front().parts()))
      attachments.push_back(*media);
    record::Compacted initial = crew.get_state().compacted;
    try {
      co_return co_await run_agent(make_member_query(crew.get_state(), name()), std::move(attachments), context);
    } catch (const RunError& error) {
      // The turns that were dropped for a request that could not fit come back.
      if (error.code() == ErrorCode::context_too_long) crew.recorder.record(std::move(initial));
      crew.recorder.record(record::ReplyInterrupted{error.partial().output});
      // The call stays open, so that resuming the crew continues this turn.
      crew.cancellation.stop({error.code(), name() + " failed: " + error.what(), error.details()},
                             std::current_exception());
      throw;
    } catch (...) {
      // A member that is cancelled with its crew throws no `RunError`.
      for (const RunState& member : crew.get_state().open_calls.front().children)
        crew.recorder.record(record::ReplyInterrupted{member.partial_output});
      throw;
    }
  }
};

std::vector<Contribution> get_contributions(std::span<const Message> messages) {
  std::vector<Contribution> transcript;
  for_each_answered_call(messages, [&](const Message& /*turn*/, const ToolCall& call, const ToolResult& result) {
    if (!result.is_error) transcript.push_back({call.name, result_text(result.content)});
  });
  return transcript;
}

void add_crew_transcript(std::span<const Message> messages, RunResult& result) {
  result.transcript = get_contributions(messages);
  if (const auto* ending = find_crew_ending(messages.back())) result.ending = from_json<TeamEnding>(*ending);
}

struct CrewRules {
  int max_rounds;
  Crew::FinishCondition finish_condition;

  // Records the next turn's call, or the end.
  void operator()(Run& run) const {
    const auto own_messages = run.get_state().get_own_messages();
    // Messages from `send_message` may follow the last turn.
    const auto last_turn = std::find_if(own_messages.rbegin(), own_messages.rend() - 1,
                                        [](const Message& message) { return message.role() != Role::user; });
    for (const auto* last : parts_of<ToolResult>(last_turn->parts())) {
      if (!last->is_error) continue;
      throw Error(ErrorCode::conflict, "the crew cannot continue: the turn of " + last->name +
                                           " broke off, and taking it again could repeat what it did");
    }
    const CrewState state{own_messages.front().text(), get_contributions(own_messages)};
    const bool finished = state.rounds() > 0 && finish_condition && finish_condition(state);
    if ((finished || state.rounds() >= max_rounds) && !run.get_state().ends_with_input) {
      const Text output{state.last().text,
                        {{crew_ending_key, to_json(finished ? TeamEnding::finished : TeamEnding::max_rounds)}}};
      run.recorder.record(record::MessageAppended{Message(Role::assistant, {output})});
      run.recorder.record(record::Answered{output.text});
      return;
    }
    const auto& members = run.get_config().tools;
    const Tool& member = members[state.transcript.size() % members.size()];
    ToolCall turn{"", member.name(), "{}"};
    if (member.base().resumes()) turn.vendor[crew_turn_key] = true;
    run.root.call_ids.make_unique(turn.id);
    run.recorder.record(record::StepStarted{state.rounds() + 1});
    run.recorder.record(record::MessageAppended{Message(Role::assistant, {std::move(turn)})});
  }
};

asio::awaitable<PendingCalls> execute_crew(Run& run) {
  const record::Started& start = run.get_state().start;
  const bool changes_members = start.only_tools || !run.settings.extra_tools.empty() ||
                               run.tools.get_current()->registry.size() != run.get_config().tools.size();
  if (run.settings.output || start.max_steps || changes_members) {
    throw Error(ErrorCode::invalid_config, "a crew's run takes no output type, max_steps or tools; its members do");
  }
  return execute_loop(run);
}

std::shared_ptr<const RunnerDefinition> make_crew_definition(const std::vector<Runner>& agents, CrewRules rules,
                                                             AgentConfig config) {
  if (!config.tools.empty() || !config.tool_sources.empty()) {
    throw Error(ErrorCode::invalid_config, "a crew has no tools of its own; give them to its members");
  }
  config.tools = make_member_tools<CrewMemberTool>(agents, "agent", rules.max_rounds);
  inherit_tracer(config, agents);
  config.handle_tool_errors = false;  // No model would read them.
  ExecutionStrategy strategy{.execute = execute_crew,
                             .before_step = std::move(rules),
                             .add_transcript = add_crew_transcript,
                             .make_member_query = make_member_query};
  return std::make_shared<const RunnerDefinition>(std::move(config), std::move(strategy));
}

}  // namespace

Crew::Crew(const std::vector<Runner>& agents, int max_rounds, FinishCondition finish_condition)
    : Crew(agents, max_rounds, std::move(finish_condition), AgentConfig()) {}

Crew::Crew(const std::vector<Runner>& agents, int max_rounds, FinishCondition finish_condition, AgentConfig config)
    : Runner(make_crew_definition(agents, {max_rounds, std::move(finish_condition)}, std::move(config))) {}

}  // namespace libagent
