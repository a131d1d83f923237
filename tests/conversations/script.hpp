#pragma once

#include "conversations/marker.hpp"

#include <libagent/providers/provider.hpp>

#include <boost/describe/enum.hpp>

#include <array>
#include <cstdint>
#include <optional>

/// A script is everything that a seed decides about a conversation. Its parts refer to each other by index.
namespace libagent::testing::conversations {

inline constexpr std::size_t context_limit_bytes = 16'000;  ///< Of the server's model.
inline constexpr std::size_t long_query_bytes = 3'000;
inline constexpr std::size_t large_result_bytes = 7'000;
inline constexpr std::size_t oversized_bytes = 20'000;

BOOST_DEFINE_ENUM_CLASS(StoreKind, in_memory, sqlite, postgresql)
BOOST_DEFINE_ENUM_CLASS(TeamKind, single_agent, agent_as_tool, handoff_chain, crew)
BOOST_DEFINE_ENUM_CLASS(SummarizerKind, none, own_model, configured_model)
/// How the tool `erase`, which must never run, is withheld from the model.
BOOST_DEFINE_ENUM_CLASS(ToolRemoval, not_configured, remove_tool, before_model)

BOOST_DEFINE_ENUM_CLASS(CallKind, plain, failing, large_result, oversized_result, valid_image, mistyped_image,
                        empty_image, rejected_image, vetoed, vetoed_before_approval, not_offered, approved, denied,
                        team)

BOOST_DEFINE_ENUM_CLASS(FaultKind, none, rejected_query, filtered_query, vetoed_query, rejected_attachment,
                        oversized_query, rejected_result, filtered_result, vetoed_result, filtered_reply, vetoed_reply,
                        provider_down, summarizer_down, cut_stream, retried_cut_stream, cancel_in_request,
                        cancel_in_stream, cancel_in_tool, kill_in_request, kill_in_tool, kill_before_commit,
                        kill_after_commit, resume_without_dependency, resume_with_renamed_tool,
                        resume_with_new_argument)

/// What the host does after a transient failure or a kill, where that is possible.
BOOST_DEFINE_ENUM_CLASS(Recovery, next_turn, resume, repeat_query)

struct AgentScript {
  TeamKind kind = TeamKind::single_agent;
  std::vector<std::size_t> members{};
  bool has_hooks = false;
  /// The agents whose hooks cover this one, outermost first, as one digit each: a team has at most seven.
  std::string guards{};
  /// True for the root and for the members of a top-level crew. They see the session, and their failure fails the run.
  bool is_top_level = false;
};

struct CallScript {
  CallKind kind = CallKind::plain;
  std::size_t agent = 0;
  std::vector<std::size_t> tasks{};  ///< Of a `team` call.
};

/// What one agent does for one query: it makes the calls of each step, and then answers.
struct TaskScript {
  std::size_t agent = 0;
  std::size_t query = 0;   ///< The task's own index, or that of its crew.
  std::size_t answer = 0;  ///< The task's own index, or that of its last member's answer.
  std::optional<std::size_t> parent_call{};
  std::vector<std::vector<std::size_t>> steps{};
};

struct TurnScript {
  std::size_t task = 0;  ///< The root's. Those of the inner agents follow it, up to `end_task`.
  std::size_t end_task = 0;
  std::size_t first_call = 0;  ///< With `end_call`, the calls of all its agents.
  std::size_t end_call = 0;
  Protocol protocol{};
  FaultKind fault = FaultKind::none;
  /// The query, attachment, result or call that triggers `fault`. A reply is named by its first call or its answer.
  Marker fault_target{};
  std::size_t fault_commit_index = 0;
  Recovery recovery = Recovery::next_turn;
  std::size_t query_bytes = 0;
  bool has_attachment = false;
  bool has_run_id = false;
  bool has_listener = false;
  bool abandons_pause = false;
  bool has_concurrent_requests = false;
};

struct Script {
  StoreKind store{};
  bool is_streamed = false;
  bool has_after_model = false;
  ToolRemoval tool_removal{};
  std::optional<std::size_t> max_messages{};
  std::optional<std::size_t> max_tokens{};
  SummarizerKind summarizer{};
  std::vector<AgentScript> agents{};  ///< The root is first.
  std::vector<TaskScript> tasks{};
  std::vector<CallScript> calls{};
  std::vector<TurnScript> turns{};  ///< The last has no fault.
};

/// By `StoreKind`.
using StoreWeights = std::array<std::size_t, 3>;

/// `store_weights` decide only `Script::store`.
Script generate_script(std::uint64_t seed, const StoreWeights& store_weights);

/// Whether the handler of a call of this kind is to run.
inline bool is_executable(CallKind kind) {
  using enum CallKind;
  return kind != vetoed && kind != vetoed_before_approval && kind != not_offered && kind != denied;
}

/// Returns the marker of the reply at `step_index`, which is the answer if that equals the number of steps.
inline Marker get_reply_marker(const TaskScript& task, std::size_t step_index) {
  return step_index < task.steps.size() ? make_marker(MarkerKind::call, task.steps[step_index].front())
                                        : make_marker(MarkerKind::answer, task.answer);
}

}  // namespace libagent::testing::conversations
