#pragma once

#include "codec/error/provider_error.hpp"
#include "codec/reply/wire_view.hpp"

#include <libagent/providers/make_llm.hpp>

#include <boost/container/small_vector.hpp>

namespace libagent::detail {

/// One parsed event or body, as a flat list of views into `text`, which must outlive it. Made on the stack, where an
/// event of the usual size needs no heap; a tree would cost more than all else that is done for a token.
/// Its strings may start or end inside a character or a surrogate pair, as deltas do: see `Utf8Joiner`.
class WireJson {
 public:
  WireJson(std::string_view text, const ReplyLimits& limits);
  WireJson(const WireJson&) = delete;
  WireJson& operator=(const WireJson&) = delete;
  ~WireJson() = default;

  bool valid() const { return !nodes_.empty(); }
  /// Throws `Error` with `limit_exceeded` if that is why it is not valid.
  void check_limits() const {
    if (passed_limit_ != nullptr) throw_past_limit(passed_limit_, limit_);
  }
  WireView view() const { return valid() ? WireView(nodes_.data()) : WireView(); }
  /// Whether `string`, a view of this document, had escapes in the text, and no other string or key had any.
  bool is_only_escaped_string(std::string_view string) const {
    return rewritten_.empty() && string.data() == unescaped_.data() && string.size() == unescaped_.size();
  }

 private:
  class Handler;

  bool parse(std::string_view text, const ReplyLimits& limits);

  boost::container::small_vector<JsonNode, 48> nodes_;
  boost::container::small_vector<char, 512> unescaped_;
  std::string rewritten_;
  const char* passed_limit_ = nullptr;
  std::size_t limit_ = 0;
};

/// Whether `piece` is a view into `whole` that reaches neither end, as a string of a `WireJson` is unless it had
/// escapes.
inline bool lies_within(std::string_view whole, std::string_view piece) {
  return std::less<>()(whole.begin(), piece.begin()) && std::less<>()(piece.end(), whole.end());
}

}  // namespace libagent::detail
