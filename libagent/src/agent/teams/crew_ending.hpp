#pragma once

#include <libagent/core/message.hpp>

namespace libagent::detail {

/// In the `vendor` of a crew's last message, which repeats the last contribution.
inline constexpr const char* crew_ending_key = "crew_ending";

/// Returns the stored `TeamEnding`, or null if `message` does not end a crew's run.
inline const boost::json::value* find_crew_ending(const Message& message) {
  const auto texts = parts_of<Text>(message.parts());
  return texts.empty() ? nullptr : texts.front()->vendor.if_contains(crew_ending_key);
}

}  // namespace libagent::detail
