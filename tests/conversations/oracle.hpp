#pragma once

#include "conversations/conversation.hpp"
#include "conversations/wire_history.hpp"

/// The properties that every conversation must have. Each function reports a violation to its `conversation`.
namespace libagent::testing::conversations {

/// No request shows what was rejected, or a result that an `after_tool` hook has not seen.
void check_request_content(Conversation& conversation, const WireHistory& history);

/// The request for `step_index` of `task` shows its query once, every earlier call, and the last step's results.
void check_task_history(Conversation& conversation, const WireHistory& history, const TaskScript& task,
                        std::size_t step_index);

/// A top-level agent sees a suffix of the earlier turns, each complete. Only a limit shortens that suffix, and a
/// summary, if there is a summarizer, covers the rest.
void check_window(Conversation& conversation, const WireHistory& history);

/// `actual` has each guard of `agent` once, outermost first.
void check_guards(Conversation& conversation, std::size_t agent, const std::string& actual, std::string_view hook);

/// A call runs at most once, and only if it was offered, passed its guards and has its approval.
void record_execution(Conversation& conversation, std::size_t call_index);

/// The attempt ended as its faults require, every `after_model` hook saw its replies, and its usage adds up.
/// `error` is not set if the attempt answered or paused.
void check_attempt(Conversation& conversation, const RunResult& result, const std::optional<Error>& error);

/// An undisrupted turn has made all its calls. Records what later turns must and must not show of this one.
void complete_turn(Conversation& conversation);

}  // namespace libagent::testing::conversations
