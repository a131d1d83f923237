#pragma once

#include "support/fixtures.hpp"

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/io_context.hpp>

namespace libagent::testing {

/// A model call under way on `io`, which the test runs. It must outlive the running.
class PendingCall {
 public:
  PendingCall(asio::io_context& io, const LLM& llm, const std::string& prompt = "Hi", const std::string& tenant = "") {
    const auto on_done = [this](std::exception_ptr thrown, const Reply& /*reply*/) {
      done = true;
      error = std::move(thrown);
    };
    asio::co_spawn(io, llm.complete(Request{.messages = {Message::user(prompt)}, .tenant = tenant}),
                   asio::bind_cancellation_slot(signal_.slot(), on_done));
    io.restart();
    io.poll();
  }

  void cancel() { signal_.emit(asio::cancellation_type::terminal); }

  template <class Thrown = Error>
  Thrown failure() const {
    return thrown_by<Thrown>([this] {
      if (error) std::rethrow_exception(error);
    });
  }

  bool done = false;
  std::exception_ptr error;

 private:
  asio::cancellation_signal signal_;
};

/// Advances `clock`, and runs every handler of `io` that is then ready.
inline void advance_and_poll(ManualClock& clock, asio::io_context& io, Duration duration) {
  clock.advance_time(duration);
  io.restart();
  io.poll();
}

/// Waits until it is cancelled.
inline ScriptedTurn never() { return {.delay = Duration::max()}; }

inline ScriptedTurn fail_with(ErrorCode code, int status, std::optional<Duration> retry_after = std::nullopt) {
  const bool passing = status == 429 || status >= 500;
  return fail(Error(code, "it failed", {status, "their words", "req_1", passing, retry_after}));
}

}  // namespace libagent::testing
