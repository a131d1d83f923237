#pragma once

#include "codec/error/provider_error.hpp"
#include "codec/reply/argument_fragments.hpp"
#include "codec/reply/wire_view.hpp"

#include <libagent/core/reply.hpp>
#include <libagent/core/text.hpp>
#include <libagent/providers/make_llm.hpp>

#include <map>
#include <memory>

namespace libagent::detail {

/// More text or arguments for a part that has some already.
struct Continuation {
  std::size_t part = 0;
  std::string_view delta;
};

/// Assembles a reply from what a decoder reads, within limits, and tells the observer as text arrives.
class ReplyBuilder {
 public:
  ReplyBuilder(ReplyObserver& observer, const ReplyLimits& limits) : observer_(observer), limits_(limits) {}

  /// Starts a part, whose text or arguments are still empty, and returns its index.
  std::size_t open(Part part);
  /// Adds to a part's text or arguments.
  void append(std::size_t index, std::string_view delta);
  /// Adds arguments that came as a JSON string or as the object itself.
  void append_arguments(std::size_t index, WireView arguments);
  /// Replaces the fragments with the complete `arguments` that follow them, unless those are a placeholder or invalid.
  void set_final_arguments(std::size_t index, WireView arguments);
  /// The fragments of the call at `index`. Its `ToolCall::arguments` stay empty until `take`.
  const ArgumentFragments& get_arguments(std::size_t index) { return arguments_[index]; }
  /// Adds to the last part if it is a `T` without vendor data, and otherwise to a new one.
  template <class T>
  void append_to_last(std::string_view delta) {
    if (delta.empty()) return;
    const T* last = reply_.parts.empty() ? nullptr : std::get_if<T>(&reply_.parts.back());
    append(last != nullptr && last->vendor.empty() ? reply_.parts.size() - 1 : open(T()), delta);
  }
  void append_refusal(std::string_view delta);

  /// Keeps a copy of `value`, if it is there, to send back with the part.
  void keep(std::size_t index, std::string_view key, WireView value);
  /// Counts bytes that a decoder holds itself.
  void count(std::size_t bytes);

  std::vector<Part>& parts() { return reply_.parts; }
  bool is_empty(std::size_t index);
  std::size_t get_content_bytes() const { return bytes_; }
  std::optional<Usage>& usage() { return reply_.usage; }

  /// The model has finished; usage may still follow. `stop` becomes `tool_calls` or `refusal` where that applies.
  /// A reply that finishes with `tool_calls` but has none gets a `Reply::correction`.
  void set_finish(FinishReason finish, std::string_view raw);
  /// The generation has failed. The first failure is reported at the end of the stream, since usage may still follow.
  void set_failure(ProviderFailure failure);
  const ProviderFailure* get_failure() const { return failure_.get(); }
  /// Withdraws the finish reason, because another response continues the reply.
  void clear_finish() {
    finished_ = ended_ = false;
    reply_.finish = FinishReason::stop;
  }
  /// The protocol's last event has come.
  void set_ended() { ended_ = true; }
  bool complete() const { return finished_ || ended_; }
  bool ended() const { return ended_; }

  /// Calls `read`, and says what it added if that was all that it added.
  std::optional<Continuation> sole_effect_of(const auto& read) {
    changes_ = 0;
    continuation_ = {};
    read();
    return changes_ == 1 && !continuation_.delta.empty() ? std::optional(continuation_) : std::nullopt;
  }

  Reply take();

 private:
  static std::string& content_of(Part& part);
  void show(std::size_t index, std::string_view valid_text);

  ReplyObserver& observer_;
  const ReplyLimits& limits_;
  Reply reply_;
  std::map<std::size_t, ArgumentFragments> arguments_;  // By part index.
  std::unique_ptr<ProviderFailure> failure_;
  Utf8Joiner joiner_;
  std::size_t joining_ = 0;  // The part whose last character the joiner may be holding.
  std::size_t bytes_ = 0;
  Continuation continuation_;
  std::uint32_t changes_ = 0;
  bool finished_ = false;
  bool ended_ = false;
};

}  // namespace libagent::detail
