#pragma once

#include "codec/codec.hpp"

/// Gemini generateContent. See `Codec`. A part's vendor data is its `thoughtSignature`.
namespace libagent::gemini {

std::string path(const Target& target);
RequestBody encode(const Request& request, const RequestSettings& settings, const Target& target);
std::unique_ptr<Decoder> make_decoder(ReplyBuilder& reply);

inline constexpr std::string_view signature_key = "thoughtSignature";

}  // namespace libagent::gemini
