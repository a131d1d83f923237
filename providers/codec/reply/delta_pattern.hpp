#pragma once

#include "codec/reply/reply_builder.hpp"
#include "codec/reply/wire_json.hpp"

#include <boost/container/static_vector.hpp>

namespace libagent::detail {

/// Most events of a stream differ from the one before only in their text or arguments. Such an event does what that one
/// did, so it is compared with it and not parsed.
class DeltaPattern {
 public:
  /// Takes the pattern of an event that did only what `continuation` says, and else forgets the last.
  void learn(std::string_view event, const WireJson& parsed, const std::optional<Continuation>& continuation);
  /// Adds the event's text to `reply` if it fits the pattern. If not, does nothing and returns false.
  bool apply(std::string_view event, ReplyBuilder& reply) const;

 private:
  enum class Filling : std::uint8_t { delta, string, number };

  struct Gap {
    std::uint16_t at;  // In `fixed_`.
    Filling filling;
  };

  std::string fixed_;  // The event without what fills its gaps, its padding and its last brace.
  boost::container::static_vector<Gap, 3> gaps_;
  std::size_t part_ = 0;
};

}  // namespace libagent::detail
