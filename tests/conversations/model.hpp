#pragma once

#include "conversations/conversation.hpp"
#include "support/protocols.hpp"

namespace libagent::testing::conversations {

/// The members that the client adds to a request's body: `AttemptRecord::id`, and the agents whose `before_model` hooks
/// have seen the request.
inline constexpr const char* attempt_id_key = "attempt_id";
inline constexpr const char* guards_key = "guards";

/// Checks a request against the API's rules and the oracle, and returns the response of the provider.
///
/// Like a real model, this one knows only what the request shows. It makes the calls of the first step of its task
/// that it cannot see there, so it repeats a call that the library has hidden from it.
ServerReply answer_request(Conversation& conversation, Protocol protocol, JsonView body, std::string_view body_text);

}  // namespace libagent::testing::conversations
