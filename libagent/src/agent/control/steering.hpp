#pragma once

#include "agent/run/run.hpp"

/// Takes the messages of `send_message` to a root run's model. They come from the run's stream, or from the store's
/// inbox with a commit, and wait in `RunState::unread_input` until a step begins.
namespace libagent::detail {

/// A cheap test. If it returns false, `deliver_input` would do nothing.
bool may_have_input(const Run& run);
/// Appends the unread messages to the conversation.
asio::awaitable<void> deliver_input(Run& run);
/// Records the stream's messages as unread. With `closes`, the stream rejects later ones.
void receive_stream_input(Run& run, bool closes);
/// Starts to commit the stream's messages, if the run is durable, so that they need not wait for its next step.
void store_stream_input(Run& run);
/// Closes the stream to messages, and returns whether none is unread.
bool try_close_input(Run& run);

}  // namespace libagent::detail
