#pragma once

#include "agent/state/run_state.hpp"

/// An error does not say which message caused it. These functions attribute it to the input that no model has replied
/// to, because a model has accepted all the rest.
namespace libagent::detail {

/// Whether a guard or a provider's filter objected to the content of a request or of its reply.
bool is_content_rejection(const Error& error);
/// Whether the input of a request may have caused `error`, so that the same input would cause it again.
bool is_input_rejection(const Error& error);

/// Returns `state.compacted` with markers for the media that may have caused `error`; `std::nullopt` if there is none.
std::optional<record::Compacted> plan_media_removal(const RunState& state, const Error& error);

/// If `error` is about media, adds markers for a failed turn's media that no model has accepted to `fallback`, the
/// state that returns if the request never succeeds. The query may be invalid too, and that must not clear such media.
void keep_unseen_media_removed(const RunState& state, const Error& error, record::Compacted& fallback);

/// Returns an upper bound on the number of failed turns between the session's last answer and the run's query, which is
/// 0 if there are none or if the view has no history.
std::size_t count_preceding_failures(const RunState& state);

/// Returns a reduction for each part of the history that can be withheld separately, oldest first. One with an empty
/// range stands for the summary.
std::vector<record::Reduction> list_withholding_candidates(const RunState& state);
record::Compacted withhold_candidates(record::Compacted plan, std::span<const record::Reduction> candidates);

/// Returns `state.compacted` with the input withheld that may have caused `error`, with which the run has failed.
/// `has_model` is false for a crew, any of whose messages a member may have rejected.
std::optional<record::Compacted> plan_withholding(const RunState& state, const Error& error, bool has_model);

/// In the `vendor` of the call that is the turn of a crew's member, if the crew's state holds that member's state.
inline constexpr const char* crew_turn_key = "crew_turn";

/// If `call` is such a turn, keeps the member's calls with its `result`, so that they stay visible if that is withheld.
void attach_member_calls(const OpenCall& call, ToolResult& result);

/// Whether `state` is that of a crew whose first member has neither answered nor started a tool call.
bool is_crew_without_effect(const RunState& state);
/// Returns `state.compacted` with the turn of such a crew, which must be in a session, left out of the view.
record::Compacted plan_crew_turn_omission(const RunState& state);

}  // namespace libagent::detail
