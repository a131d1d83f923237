#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace libagent {

/// Splits a byte stream into server-sent events, wherever its reads end. An event that lies within one piece is not
/// copied, and an idle parser holds no large buffer.
class SseParser {
 public:
  class Handler {
   public:
    /// `type` is empty unless the event named one. Both views last for the call. Events without data are skipped.
    virtual void on_event(std::string_view type, std::string_view data) = 0;
    /// A field other than `event` and `data`, such as `id` or `retry`, as soon as its line is read.
    virtual void on_field(std::string_view /*name*/, std::string_view /*value*/) {}
    /// An event without data has ended.
    virtual void on_empty_event() {}

   protected:
    ~Handler() = default;
  };

  SseParser(Handler& handler, std::size_t max_event_bytes) : handler_(handler), max_event_bytes_(max_event_bytes) {}

  /// Throws `Error` with `limit_exceeded` once a line or an event is longer than `max_event_bytes`.
  void feed(std::string_view bytes);
  /// At the stream's clean end: delivers a last event that lacks its blank line.
  void finish() { feed("\n\n\n"); }

 private:
  void take_line(std::string_view line);
  void keep_data();
  void check_size(std::size_t bytes) const;

  Handler& handler_;
  std::size_t max_event_bytes_;
  std::string partial_line_;
  std::string type_;
  std::string kept_data_;
  std::string_view data_;  // In the piece being read, or else in `kept_data_`.
  bool has_data_ = false;
  bool after_cr_ = false;
  bool first_line_ = true;
};

}  // namespace libagent
