#pragma once

#include "codec/codec.hpp"

/// OpenAI Responses, used statelessly: nothing is stored at the provider, and reasoning travels encrypted. See `Codec`.
/// A part's vendor data holds the fields of its output item that go back with it.
namespace libagent::openai_responses {

std::string path(const Target& target);
RequestBody encode(const Request& request, const RequestSettings& settings, const Target& target);
std::unique_ptr<Decoder> make_decoder(ReplyBuilder& reply);

}  // namespace libagent::openai_responses
