#pragma once

#include "conversations/environment.hpp"

namespace libagent::testing::conversations {

/// Returns the name under which `EventCounts` has the turns with this protocol and store.
std::string get_turn_event(Protocol protocol, StoreKind store);

/// Plays the turns of `conversation` as a host program would, up to the first violation, and then removes its session.
void play_conversation(Environment& environment, Conversation& conversation);

}  // namespace libagent::testing::conversations
