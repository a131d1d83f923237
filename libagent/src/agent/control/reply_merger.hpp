#pragma once

#include "agent/control/signals.hpp"
#include "agent/state/records.hpp"

#include <deque>
#include <map>

namespace libagent::detail {

/// A `text` or `reasoning` signal.
struct DeltaSignal {
  /// Returns `std::nullopt` for a payload that this version did not write. The result refers to `payload`.
  static std::optional<DeltaSignal> parse(std::string_view payload);

  bool is_text;
  std::size_t offset;
  ReplyHeader header;
  std::string_view delta;
};

std::shared_ptr<const EventSource> make_event_source(const record::Path& path);

/// Joins the live deltas of a run's replies with the stored replies, so that each byte is emitted once and in order.
class ReplyMerger {
 public:
  explicit ReplyMerger(std::deque<Event>& events) : events_(events) {}

  /// The journal must have been read up to the header's cursor. Returns false if earlier deltas are missing.
  bool add_delta(const DeltaSignal& signal);
  /// `cursor` is that of `entry`, whose record is `appended`.
  void add_stored_message(const record::Entry& entry, const record::MessageAppended& appended, std::size_t cursor);

 private:
  /// The reply in progress of the run, or of an agent inside it.
  struct ReplyProgress {
    std::shared_ptr<const EventSource> source;
    int step = 0;
    std::string reply_id;
    std::string text;
    std::string reasoning;
    bool has_emitted = false;
    std::size_t stored_cursor = 0;  ///< A reply that began before this is complete.
  };

  ReplyProgress& get_progress(const record::Path& path, int step);
  void restart(ReplyProgress& progress);
  void emit_rest(ReplyProgress& progress, bool is_text, std::size_t offset, std::string_view chunk);

  std::deque<Event>& events_;
  std::map<std::string, ReplyProgress> replies_;  // By the innermost call id.
};

}  // namespace libagent::detail
