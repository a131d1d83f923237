#pragma once

#include <libagent/core/text.hpp>
#include <libagent/net/http_client.hpp>

namespace libagent::detail {

/// Whether the body has a content coding, such as gzip, which the client does not decode.
inline bool is_body_encoded(const ResponseHead& head) {
  const std::string_view coding = head.header("content-encoding");
  return !coding.empty() && lower_case(coding) != "identity";
}

/// The text of the error for a `head` of which `is_body_encoded` is true.
inline std::string describe_encoded_body(const ResponseHead& head) {
  return "sent a compressed reply (content-encoding: " +
         clip(to_valid_utf8(std::string(head.header("content-encoding"))), 40) +
         "); only accept-encoding: identity is supported";
}

}  // namespace libagent::detail
