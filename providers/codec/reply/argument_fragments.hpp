#pragma once

#include "support/namespace.hpp"

#include <cstddef>
#include <string>
#include <string_view>

namespace libagent::detail {

/// Tracks the nesting of JSON text that arrives in fragments. Does not validate it.
class NestingScanner {
 public:
  void scan(char byte);
  bool is_open() const { return depth_ > 0; }
  bool is_in_string() const { return in_string_; }
  bool has_closed_object() const { return depth_ <= 0 && ends_with_brace_; }

 private:
  std::ptrdiff_t depth_ = 0;
  bool in_string_ = false;
  bool escaped_ = false;
  bool ends_with_brace_ = false;
};

/// Joins the fragments of one tool call's arguments, in time and memory linear in their size.
///
/// Fragments are meant to be concatenated, and a concatenation that is valid JSON is always the result. Some servers
/// also send a placeholder `{}`, repeat fragments or the complete arguments, or send all the arguments so far in each
/// fragment. One fragment cannot show which is the case, so `take` decides. The "snapshot" is the text from the
/// last fragment that may be cumulative onward.
class ArgumentFragments {
 public:
  /// Returns the number of bytes of superseded fragments that it freed.
  std::size_t append(std::string_view fragment);

  bool is_empty() const { return text_.empty(); }
  bool equals(std::string_view arguments) const { return text_ == arguments; }
  /// Whether the current snapshot has an unclosed object or array.
  bool is_open() const { return scanner_.is_open(); }
  bool is_in_string() const { return scanner_.is_in_string(); }
  /// Whether the current snapshot is a closed object.
  bool is_complete() const { return scanner_.has_closed_object(); }
  /// Whether the current snapshot is `{}`.
  bool is_placeholder() const;
  /// Whether `fragment` starts with the current snapshot, as a cumulative fragment does.
  bool is_extended_by(std::string_view fragment) const;
  /// Whether `fragment` is a placeholder, an extension, the last fragment again, or the current snapshot in other
  /// formatting.
  bool is_restated_by(std::string_view fragment) const;

  /// Returns the arguments, or the concatenation if no interpretation of the fragments is one JSON object.
  std::string take();

 private:
  std::string_view get_snapshot() const { return std::string_view(text_).substr(snapshot_offset_); }
  bool is_comparable_with(std::string_view fragment) const;
  bool repeats_last_fragment(std::string_view fragment) const;
  void record_repetition(std::string_view fragment);
  std::size_t discard_superseded_text();

  std::string text_;                 // The concatenation.
  std::size_t snapshot_offset_ = 0;  // In `text_`, of the last fragment that extended the snapshot before it.
  std::size_t discard_threshold_ = 65536;
  NestingScanner scanner_;  // Of the snapshot.
  std::size_t fragment_count_ = 0;
  std::size_t last_size_ = 0;
  bool last_is_repeat_ = false;
  bool all_are_doubled_ = true;
  std::string undoubled_;  // One fragment of each pair, while `all_are_doubled_`.
};

}  // namespace libagent::detail
