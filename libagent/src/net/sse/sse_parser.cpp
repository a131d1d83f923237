#include <libagent/core/error.hpp>
#include <libagent/net/sse_parser.hpp>

#include <algorithm>
#include <utility>

namespace libagent {
namespace {

void release(std::string& buffer) {
  constexpr std::size_t worth_keeping = 1024;
  buffer.clear();
  if (buffer.capacity() > worth_keeping) buffer.shrink_to_fit();
}

}  // namespace

void SseParser::feed(std::string_view bytes) {
  // Each is searched for again only once it is passed, so a stream that lacks one of them is still read in linear time.
  std::size_t cr = bytes.find('\r');
  std::size_t lf = bytes.find('\n');
  std::size_t start = 0;
  for (std::size_t end = std::min(cr, lf); end != std::string_view::npos; end = std::min(cr, lf)) {
    const std::string_view line = bytes.substr(start, end - start);
    const bool ends_crlf = std::exchange(after_cr_, end == cr) && end == lf && line.empty();
    start = end + 1;
    (end == cr ? cr : lf) = bytes.find(bytes[end], start);
    if (ends_crlf) continue;
    if (partial_line_.empty()) {
      take_line(line);
    } else {
      take_line(partial_line_.append(line));
      keep_data();
      release(partial_line_);
    }
  }
  keep_data();
  if (start == bytes.size()) return;
  after_cr_ = false;
  check_size(partial_line_.size() + bytes.size() - start);
  partial_line_.append(bytes.substr(start));
}

void SseParser::take_line(std::string_view line) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (std::exchange(first_line_, false) && line.starts_with(byte_order_mark))
    line.remove_prefix(byte_order_mark.size());
  if (line.empty()) {
    data_.empty() ? handler_.on_empty_event() : handler_.on_event(type_, data_);
    data_ = {};
    has_data_ = false;
    type_.clear();
    release(kept_data_);
    return;
  }
  const std::string_view field = line.starts_with("data:") ? line.substr(0, 4) : line.substr(0, line.find(':'));
  std::string_view value = line.substr(std::min(field.size() + 1, line.size()));
  if (value.starts_with(' ')) value.remove_prefix(1);
  check_size(data_.size() + value.size());
  if (field == "event") {
    type_ = value;
  } else if (field == "data" && std::exchange(has_data_, true)) {
    keep_data();
    data_ = kept_data_.append("\n").append(value);
  } else if (field == "data") {
    data_ = value;
  } else if (!field.empty()) {
    handler_.on_field(field, value);
  }
}

void SseParser::keep_data() {
  if (data_.data() != kept_data_.data()) data_ = kept_data_.assign(data_);
}

void SseParser::check_size(std::size_t bytes) const {
  if (bytes <= max_event_bytes_) return;
  throw Error(ErrorCode::limit_exceeded,
              "a server-sent event went past max_event_bytes = " + std::to_string(max_event_bytes_));
}

}  // namespace libagent
