#include "codec/reply/argument_fragments.hpp"

#include "support/json/json_parser.hpp"

#include <libagent/core/json.hpp>
#include <libagent/core/text.hpp>

#include <boost/json/stream_parser.hpp>

#include <algorithm>
#include <utility>

namespace libagent::detail {
namespace {

bool is_empty_object(std::string_view text) {
  text = trim(text);
  return text.starts_with('{') && trim(text.substr(1)) == "}";
}

bool is_same_json(std::string_view first, std::string_view second) {
  if (first == second) return true;
  const auto value = parse_repaired_json(first);
  return value && value == parse_repaired_json(second);
}

bool is_json_prefix(std::string_view text) {
  boost::json::parse_options options;
  options.max_depth = max_json_depth;
  options.allow_invalid_utf8 = true;
  boost::json::stream_parser parser({}, options);
  boost::system::error_code error;
  parser.write(text.data(), text.size(), error);
  return !error;
}

// Returns the size of the object or the spelling of "no arguments" that starts `text`, or 0 if there is none.
std::size_t measure_leading_value(std::string_view text) {
  for (const std::string_view placeholder : {"null", R"("")"}) {
    if (text.starts_with(placeholder)) return placeholder.size();
  }
  if (!text.starts_with('{')) return 0;
  NestingScanner scanner;
  for (std::size_t index = 0; index < text.size(); ++index) {
    scanner.scan(text[index]);
    if (!scanner.is_open()) return index + 1;
  }
  return 0;
}

// Returns the object if `text` consists only of copies of one valid object and of placeholders.
std::optional<std::string_view> find_single_object(std::string_view text) {
  std::string_view object = "{}";
  std::optional<boost::json::value> parsed;
  for (text = trim(text); !text.empty();) {
    const std::string_view value = text.substr(0, measure_leading_value(text));
    if (value.empty()) return std::nullopt;
    text = trim(text.substr(value.size()));
    if (!value.starts_with('{') || is_empty_object(value)) continue;
    auto copy = parse_repaired_json(value);
    if (!copy || (parsed && *parsed != *copy)) return std::nullopt;
    if (parsed) continue;
    parsed = std::move(copy);
    object = value;
  }
  return object;
}

}  // namespace

void NestingScanner::scan(char byte) {
  if (std::exchange(escaped_, false)) return;
  if (byte > ' ') ends_with_brace_ = byte == '}' && !in_string_;
  if (byte == '"') {
    in_string_ = !in_string_;
  } else if (in_string_) {
    escaped_ = byte == '\\';
  } else if (byte == '{' || byte == '[') {
    ++depth_;
  } else if (byte == '}' || byte == ']') {
    --depth_;
  }
}

bool ArgumentFragments::is_placeholder() const {
  constexpr std::size_t max_placeholder_bytes = 16;
  return get_snapshot().size() <= max_placeholder_bytes && is_empty_object(get_snapshot());
}

// Bounds the cost of reading the snapshot by the size of `fragment`. The slack allows for white space.
bool ArgumentFragments::is_comparable_with(std::string_view fragment) const {
  return get_snapshot().size() <= 64 + 4 * fragment.size();
}

bool ArgumentFragments::is_extended_by(std::string_view fragment) const {
  if (!trim(fragment).starts_with('{') || !is_comparable_with(fragment)) return false;
  std::string_view snapshot = trim(get_snapshot());
  // Some servers close each snapshot, so that `{"a":"b"}` precedes `{"a":"bc"}`.
  if (is_complete()) snapshot = snapshot.substr(0, snapshot.find_last_not_of("\"]} \t\r\n") + 1);
  return trim(fragment).starts_with(snapshot);
}

bool ArgumentFragments::is_restated_by(std::string_view fragment) const {
  return is_extended_by(fragment) || repeats_last_fragment(fragment) || is_empty_object(fragment) ||
         (is_comparable_with(fragment) && is_same_json(fragment, get_snapshot()));
}

std::size_t ArgumentFragments::append(std::string_view fragment) {
  if (fragment.empty()) return 0;
  record_repetition(fragment);
  if (!text_.empty() && is_extended_by(fragment)) {
    snapshot_offset_ = text_.size();
    scanner_ = {};
  }
  text_ += fragment;
  for (const char byte : fragment) scanner_.scan(byte);
  return snapshot_offset_ > discard_threshold_ ? discard_superseded_text() : 0;
}

bool ArgumentFragments::repeats_last_fragment(std::string_view fragment) const {
  return fragment.size() == last_size_ && text_.ends_with(fragment);
}

void ArgumentFragments::record_repetition(std::string_view fragment) {
  last_is_repeat_ = repeats_last_fragment(fragment);
  last_size_ = fragment.size();
  if (++fragment_count_ % 2 != 0 || !all_are_doubled_) return;
  all_are_doubled_ = last_is_repeat_;
  if (all_are_doubled_) undoubled_ += fragment;
}

// Cumulative fragments total the square of the arguments' size, which would exceed `max_content_bytes`.
std::size_t ArgumentFragments::discard_superseded_text() {
  if (is_json_prefix(text_)) {
    discard_threshold_ = 2 * text_.size();
    return 0;
  }
  text_.erase(0, snapshot_offset_);
  all_are_doubled_ = false;
  undoubled_.clear();
  return std::exchange(snapshot_offset_, 0);
}

std::string ArgumentFragments::take() {
  const std::string_view text = trim(text_);
  if (snapshot_offset_ == 0 && measure_leading_value(text) == text.size()) return std::move(text_);
  auto object = find_single_object(text);
  if (!object && all_are_doubled_ && fragment_count_ % 2 == 0) object = find_single_object(undoubled_);
  if (!object && snapshot_offset_ != 0) object = find_single_object(get_snapshot());
  if (!object && last_is_repeat_) object = find_single_object({text_.data(), text_.size() - last_size_});
  if (object && object->size() != text.size()) return std::string(*object);
  return std::move(text_);
}

}  // namespace libagent::detail
