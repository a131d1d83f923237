#pragma once

#include "agent/state/run_state.hpp"

/// A call report lists the tool calls of child runs, so that the parent's model does not have them made again. It
/// starts with a line break, or is empty if there were no calls. It holds no result, since a result may be the input
/// that a provider rejected. It is the end of the text of an error result, or of a block that has `call_report_key`.
namespace libagent::detail {

/// In the `vendor` of a result's block: `true` if the block's text may end with a report, or else a report that a model
/// sees only if the result is withheld.
inline constexpr const char* call_report_key = "call_report";

std::string describe_child_calls(const RunState& child);
std::string describe_child_calls(const OpenCall& call);

/// Returns the reports of all blocks of `result` as one.
std::string get_call_report(const ToolResult& result);
/// Removes the reports from the texts of `result`, and returns them as one.
std::string extract_call_report(ToolResult& result);

/// Truncates the arguments in `report` so that it has at most `max_bytes`, but keeps every call, with up to 96 bytes.
std::string shorten_call_report(std::string_view report, std::size_t max_bytes);
/// Returns `report` with only the tool and the status of each call.
std::string remove_call_arguments(std::string_view report);

/// Returns `text`, followed by the report at the end of `error_text` unless `text` has one.
std::string restore_call_report(std::string text, std::string_view error_text);
/// Truncates `text` to `max_error_bytes`, and separately the report at its end to `max_report_bytes`.
std::string truncate_tool_error(std::string text, std::size_t max_error_bytes, std::size_t max_report_bytes);

}  // namespace libagent::detail
