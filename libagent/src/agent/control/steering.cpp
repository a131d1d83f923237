#include "agent/control/steering.hpp"

namespace libagent::detail {

bool may_have_input(const Run& run) {
  const RunState& state = run.get_state();
  if (run.link || !state.open_calls.empty()) return false;
  const EventChannel* channel = run.events.get_channel();
  return run.recorder.is_durable() || !state.unread_input.empty() || (channel != nullptr && channel->has_input());
}

asio::awaitable<void> deliver_input(Run& run) {
  const RunState& state = run.get_state();
  // The last commit of a run that has its answer checks the inbox itself.
  if (!state.output) run.cancellation.throw_if_stopping();
  if (!state.output && run.recorder.is_durable()) co_await commit_records(run);
  receive_stream_input(run, false);
  std::vector<std::pair<UserMessage, std::size_t>> events;
  while (!state.unread_input.empty()) {
    UserMessage message{state.unread_input.front()};
    const std::size_t cursor =
        run.recorder.record(record::MessageAppended{.message = Message::user(message.text), .is_input = true});
    events.emplace_back(std::move(message), cursor);
  }
  if (events.empty() || !run.events.has_subscriber()) co_return;
  if (run.recorder.is_durable()) co_await commit_records(run);
  for (auto& [message, cursor] : events) run.events.emit(std::move(message), cursor);
}

void receive_stream_input(Run& run, bool closes) {
  EventChannel* channel = run.events.get_channel();
  if (channel == nullptr) return;
  for (std::string& text : channel->take_input(closes)) run.recorder.record(record::InputReceived{std::move(text)});
}

void store_stream_input(Run& run) {
  if (run.phase != RunPhase::running || !run.recorder.is_durable() || !run.events.get_channel()->has_input()) return;
  receive_stream_input(run, false);
  run.recorder.get_journal()->get_writer().start_commit();
}

bool try_close_input(Run& run) {
  if (run.link) return true;
  receive_stream_input(run, true);
  return run.get_state().unread_input.empty();
}

}  // namespace libagent::detail
