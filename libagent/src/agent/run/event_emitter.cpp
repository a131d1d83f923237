#include "agent/run/run.hpp"

#include <cstdio>

namespace libagent::detail {

EventEmitter::EventEmitter(const Run& run, EventChannel* channel)
    : run_(run),
      channel_(run.parent != nullptr ? run.parent->events.channel_ : channel),
      listener_(run.root.settings.on_event),
      is_verbose_(run.get_config().verbose || (run.parent != nullptr && run.parent->events.is_verbose_)) {}

void EventEmitter::emit(Event::Payload&& payload, std::size_t cursor) {
  Event event{std::move(payload), run_.get_state().steps, cursor, run_.link ? run_.link->source : nullptr};
  if (is_verbose_) {
    // One write for each event, so that the lines of concurrent runs do not interleave.
    const std::string line = step_line(event);
    std::fwrite(line.data(), 1, line.size(), stdout);
    if (!line.empty()) std::fflush(stdout);
  }
  try {
    if (listener_) listener_(event);
  } catch (...) {
    listener_ = nullptr;
    const auto thrown = std::current_exception();
    run_.root.cancellation.stop({ErrorCode::internal, "the event listener threw: " + get_exception_text(thrown)},
                                thrown);
  }
  if (channel_ != nullptr) channel_->push(std::move(event));
}

}  // namespace libagent::detail
