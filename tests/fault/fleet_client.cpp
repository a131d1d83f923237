#include "fault/fleet_client.hpp"

namespace libagent::testing {
namespace {

// Sends it twice, as a client would whose first call had timed out.
asio::awaitable<void> send_next_message(const Runs& client, ControlledRun& run) {
  const std::string text = "message " + run.id + " " + std::to_string(run.acknowledged_messages.size());
  try {
    co_await client.send_message(run.id, text, text);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::conflict) throw;
    co_return;
  }
  run.acknowledged_messages.push_back(text);
  co_await client.send_message(run.id, text, text);
}

asio::awaitable<void> handle_event(const Runs& client, ControlledRun& run, const Event& event) {
  if (const auto* delta = std::get_if<TextDelta>(&event.payload)) {
    const bool is_first_of_step = !run.text_by_step.contains(event.step);
    run.text_by_step[event.step] += delta->text;
    // The last message races with the run's end.
    if (is_first_of_step && run.is_steered && event.step <= 3) co_await send_next_message(client, run);
  } else if (std::holds_alternative<Restart>(event.payload)) {
    run.text_by_step[event.step].clear();
    ++run.restart_count;
  } else if (std::holds_alternative<Action>(event.payload) && run.is_cancel_planned) {
    co_await send_next_message(client, run);
    run.is_cancelled = co_await client.cancel_run(run.id);
  }
}

// Returns false if the run has finished.
asio::awaitable<bool> confirm_pending_call(const Runs& client, ControlledRun& run) {
  const StoredRun stored = co_await client.get(run.id);
  for (const PendingCall& pending : stored.pending) {
    const ToolOutput output("confirmed " + run.id);
    co_await client.submit_tool_result(run.id, pending.call_id, output);
    run.is_confirmed = true;
    co_await client.submit_tool_result(run.id, pending.call_id, output);
  }
  co_return stored.status != RunStatus::finished;
}

asio::awaitable<void> control_run(Runs client, ControlledRun& run) {
  RunFollower follower = client.attach(run.id);
  try {
    for (bool is_unfinished = true; is_unfinished;) {
      const std::optional<Event> event = co_await follower.next();
      if (event) {
        co_await handle_event(client, run, *event);
      } else {
        is_unfinished = co_await confirm_pending_call(client, run);
      }
    }
  } catch (const Error& error) {
    if (!run.is_cancelled || error.code() != ErrorCode::cancelled) throw;
  }
}

}  // namespace

std::string ControlledRun::make_query() const {
  return "query " + id + (needs_confirmation ? " confirm" : "") + (is_cancel_planned ? " cancel" : "");
}

void FleetClient::start_session(asio::io_context& context, Runs runs, std::string id, ControlledSession& session) {
  asio::co_spawn(context, control_session(std::move(runs), std::move(id), session),
                 [this](const std::exception_ptr& error) { record_outcome(error); });
}

asio::awaitable<void> FleetClient::control_session(Runs runs, std::string id, ControlledSession& session) {
  const auto executor = co_await asio::this_coro::executor;
  const auto session_permit = co_await session_permits_.acquire();
  for (ControlledRun& run : session.runs) {
    auto run_permit = co_await session.run_permits.acquire();
    const auto settings = RunSettings().run_id(run.id).session_id(id);
    co_await runs.submit("fleet", run.make_query(), settings);
    asio::co_spawn(executor, control_run(runs, run),
                   [this, permit = std::move(run_permit)](const std::exception_ptr& error) {
                     record_outcome(error);
                     ++ended_count_;
                   });
  }
}

void FleetClient::record_outcome(const std::exception_ptr& error) {
  if (!error) return;
  has_failed_ = true;
  ADD_FAILURE() << thrown_by<std::runtime_error>([&] { std::rethrow_exception(error); }).what();
}

}  // namespace libagent::testing
