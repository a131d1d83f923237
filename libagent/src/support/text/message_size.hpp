#pragma once

#include "support/namespace.hpp"

#include <libagent/core/message.hpp>

namespace libagent::detail {

struct MessageSize {
  std::size_t text_bytes = 0;  ///< Of text, reasoning, arguments and results.
  std::size_t media_bytes = 0;
  std::size_t media_count = 0;

  std::size_t get_total_bytes() const { return text_bytes + media_bytes; }
  bool operator==(const MessageSize&) const = default;
};

MessageSize measure_size(const ToolResult& result);
MessageSize measure_size(const Message& message);
MessageSize measure_size(std::span<const Message> messages);

}  // namespace libagent::detail
