#pragma once

#include "codec/codec.hpp"

/// Anthropic Messages. See `Codec`. A `Reasoning` part's vendor data is its `signature`, or its `data` if redacted.
namespace libagent::anthropic {

std::string path(const Target& target);
Headers get_header_items(const Target& target);
RequestBody encode(const Request& request, const RequestSettings& settings, const Target& target);
bool expresses_output(const ToolSpec& output, const Target& target);
std::unique_ptr<Decoder> make_decoder(ReplyBuilder& reply);

}  // namespace libagent::anthropic
