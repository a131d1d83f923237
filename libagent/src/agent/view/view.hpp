#pragma once

#include "agent/state/run_state.hpp"

/// The view is what a model sees of a conversation. It is derived from the stored messages, which never change, by
/// three pure steps: `select_turns`, `reduce_message` and `append_view`.
namespace libagent::detail {

/// Returns a user message that asks for an unusable reply again. Its mark distinguishes that reply from an answer.
Message make_correction(std::string text);

/// Whether `message` is the one that `append_view` inserts before a user message inside a turn.
bool is_inserted_acknowledgement(const Message& message);

/// Returns the turns of a session that have an answer or a tool call, except those that `compacted` lists as
/// `unanswered`. The messages before the first query are the end of a turn, and stay only if there is a summary.
std::vector<record::SessionEntry> select_turns(std::vector<record::SessionEntry> entries,
                                               const record::Compacted& compacted);

/// Returns the index of the first message of `state` that is in the view. It is never past the query.
std::size_t get_view_start(const RunState& state);

/// Returns `state.messages[index]` as a model sees it under `reductions`. The run's query is never reduced.
Message get_visible_message(const RunState& state, std::size_t index, std::span<const record::Reduction> reductions);

/// Appends any summary and the visible messages, so that roles alternate. The correction of an empty reply joins the
/// query before it, and an assistant message is inserted before any other user message that does not follow one.
void append_view(const RunState& state, std::vector<Message>& out);

}  // namespace libagent::detail
