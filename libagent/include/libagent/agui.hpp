#pragma once

#include <libagent/agent/runner.hpp>
#include <libagent/agui/encoder.hpp>

namespace libagent::agui {

/// The body of the response to one AG-UI request, a piece at a time, for any HTTP server to write as
/// `text/event-stream`. Destroying it, or cancelling `next`, cancels the run once its approved calls have ended.
class Response {
 public:
  /// With a `memory`, the thread is a session, and the history that the client sent is not used. Set the `tenant` in
  /// `settings` to who the client is: nothing else keeps one client from another's threads and approvals.
  Response(const Runner& agent, RunInput input, RunSettings settings)
      : events_(open(agent, input, std::move(settings))), encoder_(std::move(input)) {}

  /// Nothing after the last piece. A run that fails ends the response properly, so this does not throw its error. The
  /// response must outlive the call.
  boost::asio::awaitable<std::optional<std::string>> next() {
    if (!std::exchange(started_, true)) co_return encoder_.start();
    if (error_) co_return std::nullopt;
    try {
      while (const auto event = co_await events_.next()) {
        if (std::string text = encoder_.encode(*event); !text.empty()) co_return text;
      }
    } catch (const RunError& error) {
      error_ = error;
      if (std::string text = encoder_.fail(error); !text.empty()) co_return text;
    }
    co_return std::nullopt;
  }

  /// For the host's log, once the run has failed or paused.
  const std::optional<RunError>& error() const { return error_; }

 private:
  static EventStream open(const Runner& agent, RunInput& input, RunSettings settings) {
    if (!input.paused_run.empty()) {
      settings.resume(input.paused_run);
    } else if (agent.config().memory) {
      settings.session_id(input.thread_id);
    } else {
      settings.history(input.history());
    }
    for (auto& decision : input.decisions) settings.decide(std::move(decision));
    for (auto& media : input.attachments) settings.attach(std::move(media));
    return agent.stream(std::move(input.query), std::move(settings));
  }

  EventStream events_;
  Encoder encoder_;
  bool started_ = false;
  std::optional<RunError> error_;
};

}  // namespace libagent::agui
