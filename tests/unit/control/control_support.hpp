#pragma once

#include "support/fixtures.hpp"
#include "support/postgres_server.hpp"

#include <libagent/agent/directory.hpp>
#include <libagent/agent/runs.hpp>
#include <libagent/agent/sessions.hpp>
#include <libagent/agent/teams.hpp>
#include <libagent/agent/tenants.hpp>

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/detached.hpp>

#include <future>
#include <thread>

namespace libagent::testing {

/// A worker on a thread of its own, until it is destroyed.
class WorkerThread {
 public:
  WorkerThread(const std::vector<Runner>& agents, WorkerOptions options) {
    AgentDirectory directory;
    for (const Runner& agent : agents) directory.add(agent);
    asio::co_spawn(context_, Worker(directory, std::move(options)).run(),
                   asio::bind_cancellation_slot(stop_.slot(), asio::detached));
    thread_ = std::jthread([this] { context_.run(); });
  }
  explicit WorkerThread(const Runner& agent) : WorkerThread({agent}, {.poll_interval = 20ms}) {}
  WorkerThread(const WorkerThread&) = delete;
  WorkerThread& operator=(const WorkerThread&) = delete;
  ~WorkerThread() {  // NOLINT(bugprone-exception-escape): a failure to allocate ends the test program
    asio::post(context_, [this] { stop_.emit(asio::cancellation_type::terminal); });
  }

 private:
  asio::io_context context_;
  asio::cancellation_signal stop_;
  std::jthread thread_;
};

/// Holds coroutines on any thread until the test releases them.
struct Barrier {
  asio::awaitable<void> wait_for_release() {
    ++arrival_count;
    while (!is_released) co_await sleep_for(2ms);
  }
  bool wait_for_arrival(int count = 1) const {
    return comes_true([&] { return arrival_count >= count; });
  }
  /// With `ignores_cancellation`, the tool behaves like one that has hung.
  Tool make_blocked_tool(const std::string& name, bool ignores_cancellation = false) {
    return make_tool(name, "", [this, ignores_cancellation]() -> asio::awaitable<std::string> {
      if (ignores_cancellation) co_await asio::this_coro::reset_cancellation_state(asio::disable_cancellation());
      co_await wait_for_release();
      co_return "released";
    });
  }

  std::atomic<int> arrival_count = 0;
  std::atomic<bool> is_released = false;
};

/// A model that streams `head`, waits at the barrier, and streams `tail`.
class BlockedLLM final : public BaseLLM {
 public:
  BlockedLLM(Barrier& barrier, std::string head, std::string tail)
      : barrier_(barrier), head_(std::move(head)), tail_(std::move(tail)) {}

  std::string name() const override { return "blocked"; }
  asio::awaitable<Reply> complete(const Request& /*request*/, ReplyObserver& observer) override {
    observer.on_text(head_);
    co_await barrier_.wait_for_release();
    observer.on_text(tail_);
    co_return say(head_ + tail_).reply;
  }

 private:
  Barrier& barrier_;
  std::string head_;
  std::string tail_;
};

inline std::vector<std::string> get_texts(const std::vector<Message>& messages, Role role) {
  std::vector<std::string> texts;
  for (const Message& message : messages) {
    if (message.role() != role) continue;
    const auto results = parts_of<ToolResult>(message.parts());
    for (const auto* result : results) texts.push_back(result_text(result->content));
    if (results.empty()) texts.push_back(message.text());
  }
  return texts;
}

inline Streamed read_events(RunFollower follower) {
  Streamed streamed;
  while (auto event = wait(follower.next())) streamed.events.push_back(std::move(*event));
  return streamed;
}

/// Agents use `memory`. The test controls them through another handle, as another process would.
class ControlTest : public ::testing::TestWithParam<std::string> {
 protected:
  AgentConfig make_config(LLM llm, std::vector<Tool> tools = {}) const {
    return {.llm = std::move(llm), .tools = std::move(tools), .memory = memory, .name = "agent"};
  }
  Agent make_agent(LLM llm, std::vector<Tool> tools = {}) const {
    return FunctionCallingAgent(make_config(std::move(llm), std::move(tools)));
  }

  void submit(const std::string& id, const std::string& session_id = "") const {
    wait(runs.submit("agent", id, RunSettings().run_id(id).session_id(session_id)));
  }

  StoredRun wait_for_status(const std::string& id, RunStatus status) const {
    EXPECT_TRUE(comes_true([&] { return wait(runs.get(id)).status == status; }))
        << id << " is not " << to_string(status);
    return wait(runs.get(id));
  }

  TemporaryDirectory directory;
  std::string url = make_url();
  Memory memory = open_memory(url);
  Memory remote = GetParam() == "memory" ? memory : open_memory(url);
  Runs runs{remote};
  Sessions sessions{remote};
  Barrier barrier;

 private:
  // Creating a database takes longer than most tests, so they share one, each with a schema of its own.
  std::string make_url() const {
    if (GetParam() == "memory") return "memory:";
    if (GetParam() == "sqlite") return "sqlite:" + directory / "store.db";
    static int schema_count = 0;
    const std::string schema = "test_" + std::to_string(++schema_count);
    run_postgres_sql(PostgresServer::shared().url(), "CREATE SCHEMA " + schema);
    return PostgresServer::shared().url() + "?options=-csearch_path%3D" + schema;
  }
};

inline auto get_store_names() { return ::testing::Values("memory", "sqlite", "postgresql"); }
inline std::string get_parameter_name(const ::testing::TestParamInfo<std::string>& info) { return info.param; }

}  // namespace libagent::testing
