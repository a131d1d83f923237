#include "conversations/script.hpp"

#include <numeric>
#include <random>
#include <span>

namespace libagent::testing::conversations {
namespace {

// Uses no standard distribution, and draws once per expression, so that a seed means the same with every compiler.
class ScriptGenerator {
 public:
  explicit ScriptGenerator(std::uint64_t seed) : random_(seed) {}

  Script generate(const StoreWeights& store_weights) && {
    script_.store = static_cast<StoreKind>(draw_weighted(store_weights));
    script_.is_streamed = draw_percent(50);
    script_.has_after_model = draw_percent(50);
    add_agent(0, "", true);
    draw_tool_removal();
    draw_context_policy();
    const bool has_long_queries = draw_percent(20);
    const bool switches_protocols = draw_percent(15);
    auto protocol = static_cast<Protocol>(draw_below(4));
    for (std::size_t remaining = (has_long_queries ? 5 : 2) + draw_below(4); remaining > 0; --remaining) {
      if (switches_protocols) protocol = static_cast<Protocol>(draw_below(4));
      TurnScript& turn = add_turn(protocol);
      if (has_long_queries) turn.query_bytes = long_query_bytes;
      if (remaining > 1 && draw_percent(70)) add_fault(turn);
    }
    return std::move(script_);
  }

 private:
  std::size_t draw_below(std::size_t bound) { return random_() % bound; }
  bool draw_percent(std::size_t percent) { return draw_below(100) < percent; }

  std::size_t draw_weighted(std::span<const std::size_t> weights) {
    std::size_t value = draw_below(std::reduce(weights.begin(), weights.end()));
    std::size_t index = 0;
    while (value >= weights[index]) value -= weights[index++];
    return index;
  }

  std::size_t add_agent(std::size_t depth, std::string guards, bool is_top_level) {
    constexpr std::array<std::array<std::size_t, 4>, 3> weights_by_depth{{{9, 2, 2, 2}, {15, 1, 1, 1}, {1, 0, 0, 0}}};
    const std::size_t index = script_.agents.size();
    const auto kind = static_cast<TeamKind>(draw_weighted(weights_by_depth.at(depth)));
    const bool has_hooks = draw_percent(depth == 0 ? 80 : 40);
    if (has_hooks) guards += std::to_string(index);
    script_.agents.push_back({kind, {}, has_hooks, guards, is_top_level});
    constexpr std::array<std::size_t, 4> member_counts{0, 1, 2, 2};
    for (std::size_t count = member_counts.at(static_cast<std::size_t>(kind)); count > 0; --count) {
      const std::size_t member = add_agent(depth + 1, guards, is_top_level && kind == TeamKind::crew);
      script_.agents[index].members.push_back(member);
    }
    return index;
  }

  void draw_tool_removal() {
    constexpr std::array<std::size_t, 3> weights{3, 1, 1};
    script_.tool_removal = static_cast<ToolRemoval>(draw_weighted(weights));
    if (script_.tool_removal == ToolRemoval::before_model && !script_.agents[0].has_hooks)
      script_.tool_removal = ToolRemoval::remove_tool;
  }

  void draw_context_policy() {
    if (draw_percent(30)) script_.max_messages = 6 + draw_below(14);
    if (draw_percent(20)) script_.max_tokens = 1500 + draw_below(2000);
    if (script_.agents[0].kind != TeamKind::crew && draw_percent(script_.max_messages ? 60 : 30))
      script_.summarizer = draw_percent(50) ? SummarizerKind::own_model : SummarizerKind::configured_model;
  }

  TurnScript& add_turn(Protocol protocol) {
    TurnScript& turn = script_.turns.emplace_back();
    turn.protocol = protocol;
    turn.first_call = script_.calls.size();
    turn.task = add_task(0, std::nullopt, std::nullopt);
    turn.end_task = script_.tasks.size();
    turn.end_call = script_.calls.size();
    turn.recovery = static_cast<Recovery>(draw_below(3));
    turn.has_attachment = draw_percent(8);
    turn.has_run_id = draw_percent(40);
    turn.has_listener = draw_percent(50);
    turn.abandons_pause = draw_percent(15);
    return turn;
  }

  std::size_t add_task(std::size_t agent, std::optional<std::size_t> query, std::optional<std::size_t> parent_call) {
    const std::size_t index = script_.tasks.size();
    script_.tasks.push_back({agent, query.value_or(index), index, parent_call});
    if (script_.agents[agent].kind == TeamKind::crew) {
      for (const std::size_t member : script_.agents[agent].members) {
        const std::size_t member_task = add_task(member, query.value_or(index), parent_call);
        script_.tasks[index].answer = script_.tasks[member_task].answer;
      }
      return index;
    }
    constexpr std::array<std::size_t, 4> root_weights{6, 9, 3, 2};
    constexpr std::array<std::size_t, 4> member_weights{8, 10, 1, 1};
    for (std::size_t count = draw_weighted(agent == 0 ? root_weights : member_weights); count > 0; --count) {
      std::vector<std::size_t> step{add_call(agent)};
      while (step.size() < 3 && draw_percent(20)) step.push_back(add_call(agent));
      if (step.size() > 1 && !script_.agents[agent].members.empty())
        script_.turns.back().has_concurrent_requests = true;
      script_.tasks[index].steps.push_back(std::move(step));
    }
    return index;
  }

  std::size_t add_call(std::size_t agent_index) {
    // By `CallKind`, without `team`.
    constexpr std::array<std::size_t, 13> weights{12, 2, 6, 1, 1, 1, 1, 1, 1, 1, 2, 3, 2};
    const AgentScript& agent = script_.agents[agent_index];
    const std::size_t index = script_.calls.size();
    auto kind = static_cast<CallKind>(draw_weighted(weights));
    if (agent.guards.empty() && (kind == CallKind::vetoed || kind == CallKind::vetoed_before_approval))
      kind = CallKind::plain;
    if (!agent.members.empty() && draw_percent(60)) kind = CallKind::team;
    script_.calls.push_back({kind, agent_index});
    if (kind != CallKind::team) return index;
    for (const std::size_t member : agent.members) {
      const std::size_t task = add_task(member, std::nullopt, index);
      script_.calls[index].tasks.push_back(task);
      if (member == agent.members.back() || draw_percent(50)) break;
      script_.turns.back().has_concurrent_requests = true;
    }
    return index;
  }

  // Returns "" if the turn has no call of a tool. Otherwise that call gets `call_kind`, if it is set.
  Marker draw_call_target(const TurnScript& turn, MarkerKind marker_kind, std::optional<CallKind> call_kind) {
    std::vector<std::size_t> candidates;
    for (std::size_t index = turn.first_call; index < turn.end_call; ++index) {
      const CallKind kind = script_.calls[index].kind;
      if (kind != CallKind::team && is_executable(kind)) candidates.push_back(index);
    }
    if (candidates.empty()) return "";
    const std::size_t index = candidates[draw_below(candidates.size())];
    if (call_kind) script_.calls[index].kind = *call_kind;
    return make_marker(marker_kind, index);
  }

  Marker draw_reply_target(const TurnScript& turn) {
    // A crew's task has no steps, and the answer of its last member.
    const TaskScript& task = script_.tasks[turn.task + draw_below(turn.end_task - turn.task)];
    return get_reply_marker(task, draw_below(task.steps.size() + 1));
  }

  Marker draw_fault_target(const TurnScript& turn, FaultKind fault) {
    using enum FaultKind;
    switch (fault) {
      case rejected_query:
      case filtered_query:
      case vetoed_query:
      case oversized_query:
      case summarizer_down:
      case kill_before_commit:
      case kill_after_commit:
        return make_marker(MarkerKind::query, turn.task);
      case rejected_attachment:
        return make_marker(MarkerKind::attachment, turn.task);
      case rejected_result:
      case filtered_result:
      case vetoed_result:
        return draw_call_target(turn, MarkerKind::result, CallKind::plain);
      case cancel_in_tool:
      case kill_in_tool:
        return draw_call_target(turn, MarkerKind::call, std::nullopt);
      case resume_without_dependency:
      case resume_with_renamed_tool:
      case resume_with_new_argument:
        return draw_call_target(turn, MarkerKind::call, CallKind::approved);
      default:
        return draw_reply_target(turn);
    }
  }

  bool can_inject(FaultKind fault) const {
    using enum FaultKind;
    if (fault == summarizer_down) return script_.summarizer != SummarizerKind::none;
    if (fault == vetoed_reply && !script_.has_after_model) return false;
    return script_.agents[0].has_hooks || (fault != vetoed_query && fault != vetoed_result && fault != vetoed_reply);
  }

  void add_fault(TurnScript& turn) {
    constexpr auto fault_count = static_cast<std::size_t>(FaultKind::resume_with_new_argument);
    auto fault = static_cast<FaultKind>(1 + draw_below(fault_count));
    // Few turns ask for a summary, so this fault needs a higher probability than the others.
    if (can_inject(FaultKind::summarizer_down) && script_.turns.size() > 2 && draw_percent(20))
      fault = FaultKind::summarizer_down;
    if (!can_inject(fault)) return;
    turn.fault_target = draw_fault_target(turn, fault);
    if (turn.fault_target.empty()) return;
    turn.fault = fault;
    turn.fault_commit_index = draw_below(2 + 2 * (turn.end_call - turn.first_call));
    // An abandoned turn would leave the result to be rejected for the first time in the next turn.
    if (get_kind(turn.fault_target) == MarkerKind::result) turn.abandons_pause = false;
    if (fault == FaultKind::oversized_query) turn.query_bytes = oversized_bytes;
    if (fault == FaultKind::rejected_attachment) turn.has_attachment = true;
  }

  std::mt19937_64 random_;
  Script script_;
};

}  // namespace

Script generate_script(std::uint64_t seed, const StoreWeights& store_weights) {
  return ScriptGenerator(seed).generate(store_weights);
}

}  // namespace libagent::testing::conversations
