#pragma once

#include "conversations/conversation.hpp"
#include "support/fixtures.hpp"

namespace libagent::testing::conversations {

inline constexpr const char* withheld_tool_name = "erase";

/// A dependency of the tool that needs approval. Every tool also depends on the `Conversation`.
struct Bank {};

inline std::string get_agent_name(std::size_t agent) { return "agent" + std::to_string(agent); }

/// Returns `marker`, padded to at least `byte_count` bytes.
std::string make_text(const Marker& marker, std::size_t byte_count);

std::string get_tool_name(const Script& script, std::size_t call_index);
ToolCall make_tool_call(const Script& script, std::size_t call_index, std::string id);

/// Returns an agent's tools. `resume_with_renamed_tool` and `resume_with_new_argument` as `fault` change the one that
/// needs approval.
std::vector<Tool> get_tools(const Script& script, FaultKind fault);

}  // namespace libagent::testing::conversations
