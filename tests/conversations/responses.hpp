#pragma once

#include "support/protocols.hpp"

/// The responses of the four protocols, with usage.
namespace libagent::testing::conversations {

ServerReply make_reply_response(Protocol protocol, const WireTurn& turn, const Usage& usage, bool is_streamed);

/// Returns a reply that the content filter stopped, which Anthropic reports as a refusal.
ServerReply make_filtered_response(Protocol protocol, const std::string& text, const Usage& usage);

/// Responses reports usage only in a stream's last event.
inline bool reports_usage_early(Protocol protocol) { return protocol != Protocol::openai_responses; }
/// Returns a stream that stops with `ending` after `usage`, if `reports_usage_early`, and one delta with `text`.
ServerReply make_partial_response(Protocol protocol, const std::string& text, const Usage& usage, Ending ending);

ServerReply make_too_long_response(Protocol protocol, std::size_t token_count, std::size_t max_token_count);
ServerReply make_invalid_image_response(Protocol protocol);

}  // namespace libagent::testing::conversations
