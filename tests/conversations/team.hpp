#pragma once

#include "conversations/conversation.hpp"
#include "support/fixtures.hpp"

namespace libagent::testing::conversations {

struct TeamResources {
  LLM llm;
  LLM summarizer;
  Memory memory;
};

/// Returns the root of the script's agents. Their hooks record what they see in `conversation`, which must outlive
/// them. `fault` selects their tools, as for `get_tools`. Only with `cancel_in_tool` does a cancellation wait for
/// approved calls.
Runner make_team(Conversation& conversation, const TeamResources& resources, FaultKind fault = FaultKind::none);

}  // namespace libagent::testing::conversations
