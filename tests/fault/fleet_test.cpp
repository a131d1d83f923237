#include "fault/children.hpp"
#include "fault/fleet_client.hpp"

#include <thread>

namespace libagent::testing {
namespace {

std::vector<std::string> get_message_texts(const std::vector<Message>& messages, Role role, std::string_view prefix) {
  std::vector<std::string> texts;
  for (const Message& message : messages) {
    if (message.role() == role && message.text().starts_with(prefix)) texts.push_back(message.text());
  }
  return texts;
}

int count_tool_results(const std::vector<Message>& messages, const std::string& text) {
  int count = 0;
  for (const Message& message : messages) {
    for (const auto* result : parts_of<ToolResult>(message.parts()))
      count += result_text(result->content) == text ? 1 : 0;
  }
  return count;
}

void expect_input_arrived_once(const ControlledRun& run, const RunResult& result) {
  auto inputs = get_message_texts(result.messages, Role::user, "message");
  if (run.is_cancelled) inputs.insert(inputs.end(), result.unread_messages.begin(), result.unread_messages.end());
  EXPECT_EQ(inputs, run.acknowledged_messages);
  EXPECT_EQ(count_tool_results(result.messages, "confirmed " + run.id), run.is_confirmed ? 1 : 0);
  if (run.is_cancelled) return;
  EXPECT_EQ(run.is_confirmed, run.needs_confirmation);
  EXPECT_THAT(result.unread_messages, IsEmpty());
  EXPECT_EQ(result.messages.back().role(), Role::assistant);
}

void expect_deltas_join_to_replies(const ControlledRun& run, const RunResult& result) {
  const auto replies = get_message_texts(result.messages, Role::assistant, "");
  std::vector<std::string> joined;
  for (const auto& [step, text] : run.text_by_step) {
    if (!text.empty()) joined.push_back(text);
  }
  // A cancellation may interrupt the last reply, which is then not stored.
  if (run.is_cancelled && joined.size() == replies.size() + 1) joined.pop_back();
  EXPECT_EQ(joined, replies);
}

class FleetTest : public ::testing::Test {
 protected:
#ifdef LIBAGENT_SANITIZED
  static constexpr int session_count = 20;
#else
  static constexpr int session_count = 100;
#endif
  static constexpr int runs_per_session = 10;
  static constexpr int run_count = session_count * runs_per_session;

  // Half of the sessions are controlled through the pooler.
  void start_clients() {
    const std::array<Memory, 2> handles{memory, open_memory(pooled_url)};
    for (int index = 0; index < run_count; ++index) {
      sessions[std::to_string(index / runs_per_session)].runs.push_back({.id = std::to_string(index),
                                                                         .is_steered = index % 2 == 0,
                                                                         .needs_confirmation = index % 3 == 0,
                                                                         .is_cancel_planned = index % 7 == 0});
    }
    for (auto& [id, session] : sessions)
      client.start_session(context, Runs(handles.at(std::stoul(id) % 2)), id, session);
    client_thread = std::jthread([this](const std::stop_token& stop) {
      const std::stop_callback stop_context(stop, [this] { context.stop(); });
      context.run();
    });
  }

  static void kill_worker(Process& worker) {
    worker.send_signal(SIGKILL);
    const ProcessResult ended = worker.finish();
    EXPECT_EQ(ended.status, killed_status) << "a worker had ended by itself: " << ended.err;
  }

  // Worker 2 connects through the pooler.
  void replace_worker(std::size_t index, const std::vector<std::string>& arguments = {}) {
    auto& worker = workers.at(index);
    if (worker) kill_worker(*worker);
    const Shop shop{index == 2 ? pooled_url : direct_url, effects_file};
    worker = std::make_unique<Process>(shop.child("work", arguments), ProcessOptions{.timeout = 400s});
  }

  void wait_for_percent_ended(int percent) const {
    for (const auto deadline = deadline_after(200s); client.get_ended_count() * 100 < run_count * percent;) {
      if (client.has_failed() || Clock::now() > deadline) {
        throw std::runtime_error("only " + std::to_string(client.get_ended_count()) + " runs ended");
      }
      std::this_thread::sleep_for(10ms);
    }
  }

  void inject_faults() {
    ASSERT_TRUE(workers[0]->wait_for_output("suspending"));
    const auto resume_time = deadline_after(3 * child_lease);
    wait_for_percent_ended(10);
    replace_worker(1);
    wait_for_percent_ended(30);
    primary.stop();
    EXPECT_LT(client.get_ended_count(), run_count);
    standby.promote();
    pooler.switch_server(standby);
    wait_for_percent_ended(55);
    std::this_thread::sleep_until(resume_time);
    workers[0]->send_signal(SIGCONT);
    EXPECT_TRUE(workers[0]->wait_for_output("fenced"));
    wait_for_percent_ended(65);
    replace_worker(2);
    wait_for_percent_ended(80);
    replace_worker(0);
  }

  void expect_session_is_correct(const std::string& id, const std::map<std::string, int>& effect_counts) const {
    std::vector<RunResult> results;
    for (const ControlledRun& run : sessions.at(id).runs) {
      SCOPED_TRACE(run.make_query());
      const StoredRun stored = wait(Runs(memory).get(run.id));
      ASSERT_EQ(stored.status, run.is_cancelled ? RunStatus::failed : RunStatus::finished);
      expect_input_arrived_once(run, stored.result);
      expect_deltas_join_to_replies(run, stored.result);
      // If its worker died during the call, the model is told that the outcome is unknown.
      const int effect_count = effect_counts.contains(run.id) ? effect_counts.at(run.id) : 0;
      EXPECT_LE(effect_count, 1);
      EXPECT_GE(effect_count, count_tool_results(stored.result.messages, "charged"));
      results.push_back(stored.result);
    }
    expect_session_holds(memory, id, results);
  }

  void expect_every_control_was_used() const {
    int message_count = 0;
    int cancelled_count = 0;
    int restart_count = 0;
    for (const auto& [id, session] : sessions) {
      for (const ControlledRun& run : session.runs) {
        message_count += static_cast<int>(run.acknowledged_messages.size());
        cancelled_count += run.is_cancelled ? 1 : 0;
        restart_count += run.restart_count;
      }
    }
    EXPECT_GT(message_count, 0);
    EXPECT_GT(cancelled_count, 0);
    std::cout << message_count << " messages, " << cancelled_count << " cancellations, " << restart_count
              << " restarted replies\n";
  }

  PostgresServer primary;
  PostgresServer standby{&primary};
  PgBouncer pooler{primary, 8};
  std::string direct_url = primary.make_url(standby.get_host() + "," + primary.get_host(), "postgres");
  std::string pooled_url = pooler.make_url(primary.url());
  TemporaryDirectory directory;
  std::string effects_file = directory / "effects";
  Memory memory = open_memory(direct_url);
  std::array<std::unique_ptr<Process>, 3> workers;
  std::map<std::string, ControlledSession> sessions;
  FleetClient client;
  asio::io_context context;
  std::jthread client_thread;
};

}  // namespace

TEST_F(FleetTest, ClientsControlEveryRunWhileWorkersDieAndTheStandbyIsPromoted) {
  replace_worker(0, {"suspend"});
  replace_worker(1);
  replace_worker(2);
  start_clients();
  ASSERT_NO_FATAL_FAILURE(inject_faults());
  wait_for_percent_ended(100);
  client_thread.join();
  for (auto& worker : workers) kill_worker(*worker);

  std::map<std::string, int> effect_counts;
  for (const Effect& effect : read_effects(effects_file)) ++effect_counts[effect.run];
  for (const auto& [id, session] : sessions) expect_session_is_correct(id, effect_counts);
  expect_every_control_was_used();
}

}  // namespace libagent::testing
