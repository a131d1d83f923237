#pragma once

#include "codec/codec.hpp"

/// OpenAI Chat Completions, and the many servers that imitate it. See `Codec`.
namespace libagent::openai_chat {

std::string path(const Target& target);
RequestBody encode(const Request& request, const RequestSettings& settings, const Target& target);
std::unique_ptr<Decoder> make_decoder(ReplyBuilder& reply);

/// Keys of a `Reasoning` part's vendor data: the field that its text came in, and OpenRouter's signed entries.
inline constexpr std::string_view reasoning_field_key = "field";
inline constexpr std::string_view reasoning_details_key = "reasoning_details";

}  // namespace libagent::openai_chat
