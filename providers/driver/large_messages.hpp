#pragma once

#include "codec/codec.hpp"

#include <boost/asio/awaitable.hpp>

namespace libagent::detail {

/// Returns whether encoding the request's messages for `target` would hold the event loop, in which case the caller
/// must await `encode_off_loop`. A message counts only the first time that it is seen, because its encoding is
/// memoised.
bool claim_large_encoding(const Request& request, const Target& target);

/// Encodes the request on another thread, only to memoise the encodings of its messages.
asio::awaitable<void> encode_off_loop(const Request& request, const ModelSettings& defaults, const Target& target);

}  // namespace libagent::detail
