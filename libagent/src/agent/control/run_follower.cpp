#include "agent/control/reply_merger.hpp"
#include "agent/durable/stored_logs.hpp"
#include "agent/state/results.hpp"
#include "support/posix/random.hpp"

#include <libagent/agent/runs.hpp>
#include <libagent/core/text.hpp>

namespace libagent {
namespace {

struct MakeEventPayload {
  using Payload = std::optional<Event::Payload>;

  Payload operator()(const record::MessageAppended& appended) const {
    const std::string text = appended.message.text();
    if (appended.is_input) return UserMessage{text};
    if (trim(text).empty() || parts_of<ToolCall>(appended.message.parts()).empty()) return std::nullopt;
    return Thought{std::string(trim(text))};
  }
  Payload operator()(const record::CallStarted& call) const { return Action{call.call_id, call.tool, call.arguments}; }
  Payload operator()(const record::CallEnded& call) const { return make_observation(call.result, nullptr); }
  Payload operator()(const record::ApprovalRequested& requested) const { return Paused{run_id, requested.calls}; }
  Payload operator()(const record::Answered& answered) const { return Answer{answered.output}; }
  Payload operator()(const record::Compacted& compacted) const {
    return compacted.event ? Payload(*compacted.event) : Payload();
  }
  Payload operator()(const auto& /*other*/) const { return std::nullopt; }

  const std::string& run_id;
};

bool is_input_entry(const record::Entry& entry) {
  const auto* appended = std::get_if<record::MessageAppended>(&entry.record);
  return std::holds_alternative<record::InputReceived>(entry.record) || (appended != nullptr && appended->is_input);
}

}  // namespace

/// Turns a run's journal into events, and waits for the signals of the attempt that writes it.
class detail::JournalFollower {
 public:
  JournalFollower(Memory memory, LogKey run, std::size_t cursor, bool has_deltas)
      : memory_(std::move(memory)), run_(std::move(run)), cursor_(cursor), paused_length_(cursor) {
    if (has_deltas) merger_.emplace(events_);
  }

  asio::awaitable<std::optional<Event>> next_stored() {
    for (;;) {
      if (auto event = take_event()) co_return event;
      const bool has_entries = co_await read_page();
      if (!has_entries) co_return std::nullopt;
    }
  }

  asio::awaitable<std::optional<Event>> next() {
    for (;;) {
      if (auto event = take_event()) co_return event;
      if (!is_stale_) {
        co_await wait_for_signal();
        continue;
      }
      const bool has_entries = co_await read_page();
      if (has_entries) continue;
      if (status_ == RunStatus::finished || status_ == RunStatus::paused) co_return std::nullopt;
      if (status_ != RunStatus::failed) continue;
      const StoredRun run = co_await Runs(memory_, run_.tenant).get(run_.id);
      if (run.error) throw Error(*run.error);
    }
  }

 private:
  static constexpr Duration min_poll_interval{10};

  bool is_active() const { return status_ == RunStatus::queued || status_ == RunStatus::running; }

  asio::awaitable<bool> read_page() {
    constexpr std::size_t page_size = 256;
    const auto log = co_await find_log(memory_, run_);
    if (!log) throw_no_such_run(run_.id);
    status_ = log->state.status;
    length_ = log->length;
    const bool has_entries = cursor_ < length_ && (!is_active() || length_ != undecided_length_);
    if (has_entries) {
      unread_ = co_await read_entries(memory_, run_, cursor_, std::min(page_size, length_ - cursor_));
      std::ranges::reverse(unread_);
    }
    if (!has_entries && merger_ && status_ == RunStatus::paused && paused_length_ < length_)
      co_return co_await add_current_pause();
    is_stale_ = !is_active() || (has_entries && cursor_ + unread_.size() < length_);
    co_return has_entries;
  }

  // `attach` reports only the pause that the run is in, with the calls that are still pending, since a client acts on
  // it.
  asio::awaitable<bool> add_current_pause() {
    StoredRun run = co_await Runs(memory_, run_.tenant).get(run_.id);
    is_stale_ = true;
    if (run.status != RunStatus::paused) co_return true;
    paused_length_ = length_;
    events_.push_back({Paused{run_.id, std::move(run.pending)}, run.result.steps, length_});
    co_return true;
  }

  std::optional<Event> take_event() {
    while (events_.empty() && !unread_.empty()) decode_next_entry();
    if (events_.empty()) return std::nullopt;
    Event event = std::move(events_.front());
    events_.pop_front();
    return event;
  }

  void decode_next_entry() {
    const record::Entry entry = record::decode_entry(unread_.back());
    unread_.pop_back();
    // An answer is the run's only if no input follows it, which the next entry or the run's end shows.
    const bool is_answer = std::holds_alternative<record::Answered>(entry.record);
    if (is_answer && entry.path.empty() && unread_.empty() && (is_active() || cursor_ + 1 < length_)) {
      undecided_length_ = cursor_ + 1;
      return;
    }
    ++cursor_;
    if (is_answer &&
        (!entry.path.empty() || (!unread_.empty() && is_input_entry(record::decode_entry(unread_.back())))))
      return;
    // What came before the first step is otherwise the history that the run was given.
    if (entry.get_step() == 0 && !std::holds_alternative<record::Compacted>(entry.record) && !is_input_entry(entry))
      return;
    if (merger_ && std::holds_alternative<record::ApprovalRequested>(entry.record)) return;
    const auto* appended = std::get_if<record::MessageAppended>(&entry.record);
    if (merger_ && appended != nullptr) merger_->add_stored_message(entry, *appended, cursor_);
    if (auto payload = std::visit(MakeEventPayload{run_.id}, entry.record))
      events_.push_back({std::move(*payload), entry.get_step(), cursor_, make_event_source(entry.path)});
  }

  asio::awaitable<void> wait_for_signal() {
    if (!waiting_delta_.empty()) co_return handle_delta(std::exchange(waiting_delta_, {}), true);
    if (!signals_) {
      signals_.emplace(memory_, make_follower_topic(run_));
      send_request();
    }
    auto payload = co_await signals_->receive(poll_time_);
    if (payload) co_return handle_signal(std::move(*payload));
    // A signal may have been lost, or the store has none.
    const Duration max_poll_interval = memory_->get_coordinator() != nullptr ? follow_duration / 3 : Duration(250);
    poll_interval_ = std::min(poll_interval_ * 2, max_poll_interval);
    is_stale_ = true;
    send_request();
  }

  void send_request() {
    poll_time_ = deadline_after(poll_interval_);
    BaseCoordinator* coordinator = memory_->get_coordinator();
    if (coordinator == nullptr) return;
    RunSignal request = is_acknowledged_ ? RunSignal::attach : RunSignal::synchronize;
    if (!merger_) request = RunSignal::follow;
    publish_signal(*coordinator, make_run_topic(run_), request, id_);
  }

  // Deltas count only after the acknowledgement, since earlier ones may be of a reply before the follower's cursor.
  void reconnect() {
    is_acknowledged_ = false;
    poll_interval_ = min_poll_interval;
    send_request();
  }

  void handle_signal(std::string payload) {
    switch (static_cast<FollowerSignal>(payload.front())) {
      case FollowerSignal::started:
        return reconnect();
      case FollowerSignal::acknowledged:
        if (std::string_view(payload).substr(1) != id_ || std::exchange(is_acknowledged_, true)) return;
        poll_interval_ = follow_duration / 3;
        poll_time_ = deadline_after(poll_interval_);
        break;
      case FollowerSignal::text:
      case FollowerSignal::reasoning:
        return handle_delta(std::move(payload), false);
      default:
        break;
    }
    is_stale_ = true;
  }

  void handle_delta(std::string payload, bool has_read_journal) {
    if (!merger_ || !is_acknowledged_) return;
    const auto signal = DeltaSignal::parse(payload);
    if (!signal) return;
    if (signal->header.cursor <= cursor_) {
      if (!merger_->add_delta(*signal)) reconnect();
    } else if (!has_read_journal) {
      waiting_delta_ = std::move(payload);
      is_stale_ = true;
    }
  }

  Memory memory_;
  LogKey run_;
  std::size_t cursor_;
  std::size_t paused_length_;  // The journal's length at the last pause that the reader has seen.
  RunStatus status_ = RunStatus::none;
  std::size_t length_ = 0;
  std::size_t undecided_length_ = 0;  // A journal of this length ends with an answer that input may still follow.
  bool is_stale_ = true;              // The store may have entries after `unread_`.
  std::vector<std::string> unread_;   // Last first.
  std::deque<Event> events_;
  std::optional<ReplyMerger> merger_;

  std::string id_ = make_random_id("");
  std::optional<SignalQueue> signals_;
  std::string waiting_delta_;  // It follows entries that have not been read yet.
  bool is_acknowledged_ = false;
  Duration poll_interval_ = min_poll_interval;
  Clock::time_point poll_time_;
};

asio::awaitable<std::optional<Event>> RunFollower::next() { return follower_->next(); }
asio::awaitable<std::optional<Event>> RunFollower::next_stored() { return follower_->next_stored(); }

RunFollower Runs::follow(std::string id, std::size_t cursor) const {
  return RunFollower(std::make_shared<JournalFollower>(memory_, make_key(std::move(id)), cursor, false));
}

RunFollower Runs::attach(std::string id, std::size_t cursor) const {
  return RunFollower(std::make_shared<JournalFollower>(memory_, make_key(std::move(id)), cursor, true));
}

}  // namespace libagent
