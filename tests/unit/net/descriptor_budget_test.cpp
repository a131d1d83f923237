#include "net/client/descriptors/budget.hpp"
#include "support/process.hpp"
#include "unit/net/http_support.hpp"

#include <libagent/core/environment.hpp>

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/strand.hpp>

#include <fcntl.h>
#include <filesystem>
#include <list>
#include <sys/resource.h>

namespace libagent::testing {
namespace {

void set_descriptor_limit(rlim_t count) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = count;
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &limit), 0);
}

// Descriptors of the host's own.
struct OpenFiles {
  explicit OpenFiles(std::size_t max_count) {
    for (int number = 0; numbers.size() < max_count && number >= 0;) {
      number = ::open("/dev/null", O_RDONLY | O_CLOEXEC);
      if (number >= 0) numbers.push_back(number);
    }
  }
  OpenFiles(const OpenFiles&) = delete;
  OpenFiles& operator=(const OpenFiles&) = delete;
  ~OpenFiles() {
    for (const int number : numbers) ::close(number);
  }

  std::vector<int> numbers;
};

bool can_open_files(std::size_t count) { return OpenFiles(count).numbers.size() == count; }

ServerReply answer_budget_request(const ReceivedRequest& request) {
  if (request.target == "/stall") return {.body = "a", .ending = Ending::stall};
  if (request.method == "GET") return {.body = "a", .delay = 20ms};
  const bool calls_tool =
      request.body.find("fetch") != std::string::npos && request.body.find("tool_call_id") == std::string::npos;
  ServerReply reply = chat_text("done");
  if (calls_tool) reply = chat_calls({{"fetch"}});
  reply.delay = 20ms;
  return reply;
}

// Runs the current test again in a child process, and `scenario` there, so that the server's descriptors do not count.
void run_in_child_process(const std::function<void(const std::string& url)>& scenario,
                          ServerOptions options = {.tls = false}) {
  if (const std::string url = first_variable({"LIBAGENT_TEST_SERVER_URL"}); !url.empty()) return scenario(url);
  options.record = false;
  const ScriptedServer server(answer_budget_request, options);
  const auto* const test = ::testing::UnitTest::GetInstance()->current_test_info();
  const ProcessResult result =
      run_process({std::filesystem::read_symlink("/proc/self/exe"),
                   std::string("--gtest_filter=") + test->test_suite_name() + "." + test->name()},
                  {.environment = {"LIBAGENT_TEST_SERVER_URL=" + server.url(), "SSL_CERT_FILE=" + server.ca_file()},
                   .timeout = 200s});
  EXPECT_EQ(result.status, 0) << result.out << result.err;
  EXPECT_GT(server.request_count(), 0U);
}

LLM make_unretried_llm(const std::string& url) {
  return make_llm("openai:m", {.base_url = url + "/v1", .api_key = test_key, .retry = {.max_retries = 0}});
}

asio::awaitable<void> run_and_check(Agent agent, std::size_t file_count, std::atomic<int>& success_count) {
  const RunResult result = co_await agent.run("q");
  if (result.output == "done" && can_open_files(file_count)) ++success_count;
}

void expect_no_exception(const std::exception_ptr& error) {
  if (error) ADD_FAILURE() << thrown_by<std::runtime_error>([&] { std::rethrow_exception(error); }).what();
}

void run_concurrent_gets(asio::io_context& io, const HttpClient& client, int count) {
  for (int i = 0; i < count; ++i)
    asio::co_spawn(io, get(client),
                   [](const std::exception_ptr& error, const std::string&) { expect_no_exception(error); });
  io.restart();
  io.run();
}

TEST(DescriptorBudget, MoreRunsThanDescriptorsAllSucceedAndTheHostCanOpenFiles) {
  run_in_child_process([](const std::string& url) {
#ifdef LIBAGENT_SANITIZED
    constexpr int run_count = 1100;
#else
    constexpr int run_count = 3000;
#endif
    set_descriptor_limit(1024);
    const FunctionCallingAgent agent({.llm = make_unretried_llm(url)});
    std::atomic<int> success_count = 0;
    asio::io_context io;
    for (int i = 0; i < run_count; ++i)
      asio::co_spawn(io, run_and_check(agent, i % 20 == 0 ? 100 : 1, success_count), expect_no_exception);
    io.run();
    EXPECT_EQ(success_count, run_count);
    EXPECT_TRUE(can_open_files(480));
  });
}

TEST(DescriptorBudget, RunsWhoseToolsMakeRequestsFinishOnSeveralContextsBesideAHostThatHoldsMostDescriptors) {
  run_in_child_process([](const std::string& url) {
    set_descriptor_limit(512);
    const OpenFiles host_files(450);
    // Through a proxy, so that the tool has a pool of its own.
    const HttpClient tool_client(Url::parse("http://tool.example.test", "url"), {.proxy = url});
    const FunctionCallingAgent agent(
        {.llm = make_unretried_llm(url), .tools = {make_tool("fetch", "", [&] { return get(tool_client); })}});
    std::atomic<int> success_count = 0;
    std::array<asio::io_context, 3> contexts;
    for (auto& io : contexts) {
      for (int i = 0; i < 30; ++i)
        asio::co_spawn(asio::make_strand(io), run_and_check(agent, 1, success_count), expect_no_exception);
    }
    std::vector<std::jthread> threads;
    threads.reserve(6);
    for (std::size_t i = 0; i < 6; ++i) threads.emplace_back([&io = contexts.at(i % 3)] { io.run(); });
    threads.clear();
    EXPECT_EQ(success_count, 90);
  });
}

TEST(DescriptorBudget, IdleConnectionsOfAnotherContextAreEvictedWhenTheHostLowersItsLimit) {
  run_in_child_process([](const std::string& url) {
    const HttpClient client(Url::parse(url, "url"), {});
    asio::io_context active_context;
    asio::io_context idle_context;
    run_concurrent_gets(active_context, client, 1);
    run_concurrent_gets(idle_context, client, 60);
    set_descriptor_limit(static_cast<rlim_t>(open_descriptors()) + 3);
    run_concurrent_gets(active_context, client, 100);
    EXPECT_TRUE(can_open_files(8));
  });
}

#ifdef LIBAGENT_WITH_HTTP2
TEST(DescriptorBudget, IdleHttp2ConnectionsAreEvicted) {
  const auto scenario = [](const std::string& url) {
    set_descriptor_limit(64);
    const OpenFiles host_files(20);
    asio::io_context io;
    std::string outcomes;
    for (int i = 0; i < 40; ++i) {
      // Each connect timeout has a pool of its own.
      const HttpClient client(Url::parse(url, "url"), {.timeouts = {.connect = 60s + Duration(i)}, .http2 = true});
      asio::co_spawn(io, get_each(client, 1),
                     [&](const std::exception_ptr&, const std::string& body) { outcomes += body; });
    }
    io.run();
    EXPECT_EQ(outcomes, std::string(40, 'a'));
    EXPECT_TRUE(can_open_files(2));
  };
  run_in_child_process(scenario, {.http2 = true});
}

// A request whose reply never ends.
struct StalledRequest final : ResponseSink {
  StalledRequest(asio::io_context& io, const HttpClient& client) {
    const auto on_end = [this](const std::exception_ptr&) { has_ended = true; };
    asio::co_spawn(io, client.send(request, *this), asio::bind_cancellation_slot(signal.slot(), on_end));
  }

  void on_head(ResponseHead /*head*/) override { has_head = true; }
  void on_body(std::string_view /*bytes*/) override {}
  bool is_pending() const { return !has_head && !has_ended; }

  HttpRequest request{.target = "/stall"};
  asio::cancellation_signal signal;
  bool has_head = false;
  bool has_ended = false;
};

TEST(DescriptorBudget, AnHttp2RequestThatWaitsForADescriptorTakesAFreedSlotBeforeLaterRequests) {
  const auto scenario = [](const std::string& url) {
    const HttpClient client(Url::parse(url, "url"), {.timeouts = {.total = 60s}, .http2 = true});
    std::list<StalledRequest> requests;
    asio::io_context io;
    set_descriptor_limit(static_cast<rlim_t>(open_descriptors()) + 20);
    while (!detail::has_descriptor_waiters()) {
      const StalledRequest& request = requests.emplace_back(io, client);
      while (request.is_pending() && !detail::has_descriptor_waiters()) io.run_one();
      ASSERT_FALSE(request.has_ended);
    }
    const StalledRequest& first_waiter = requests.back();
    const StalledRequest& second_waiter = requests.emplace_back(io, client);
    io.poll();

    // Each connection keeps its other stream, so no descriptor is freed.
    requests.front().signal.emit(asio::cancellation_type::terminal);
    while (first_waiter.is_pending() && second_waiter.is_pending()) io.run_one();
    ASSERT_TRUE(first_waiter.has_head);
    EXPECT_TRUE(second_waiter.is_pending());
    std::next(requests.begin(), 2)->signal.emit(asio::cancellation_type::terminal);
    while (second_waiter.is_pending()) io.run_one();
    EXPECT_TRUE(second_waiter.has_head);
    EXPECT_FALSE(detail::has_descriptor_waiters());
  };
  run_in_child_process(scenario, {.http2 = true, .max_concurrent_streams = 2});
}

TEST(DescriptorBudget, MoreHttp2RequestsThanSlotsAllSucceedOnSeveralThreads) {
  const auto scenario = [](const std::string& url) {
    const HttpClient client(Url::parse(url, "url"), {.http2 = true});
    asio::io_context io;
    set_descriptor_limit(static_cast<rlim_t>(open_descriptors()) + 20);
    std::atomic<int> success_count = 0;
    for (int i = 0; i < 100; ++i) {
      asio::co_spawn(io, get_each(client, 2), [&](const std::exception_ptr&, const std::string& outcomes) {
        success_count += outcomes == "aa" ? 1 : 0;
      });
    }
    {
      const std::jthread thread([&] { io.run(); });
      io.run();
    }
    EXPECT_EQ(success_count, 100);
  };
  run_in_child_process(scenario, {.http2 = true, .max_concurrent_streams = 2});
}
#endif

TEST(DescriptorBudget, AWaiterCanBeCancelledAndAnotherPoolDoesNotWaitBehindIt) {
  run_in_child_process([](const std::string& url) {
    set_descriptor_limit(128);
    const HttpClient client(Url::parse(url, "url"), {});
    const HttpClient other_client(Url::parse("http://other.example.test", "url"), {.proxy = url});
    const HttpRequest request{.target = "/stall"};
    asio::io_context io;
    std::list<asio::cancellation_signal> signals(200);
    int cancelled_count = 0;
    const auto count_cancellation = [&](const std::exception_ptr& error, const HttpResponse&) {
      const auto thrown = thrown_by<boost::system::system_error>([&] { std::rethrow_exception(error); });
      if (thrown.code() == asio::error::operation_aborted) ++cancelled_count;
    };
    for (auto& signal : signals)
      asio::co_spawn(io, client.fetch(request, 10), asio::bind_cancellation_slot(signal.slot(), count_cancellation));
    while (!detail::has_descriptor_waiters()) io.run_one();
    EXPECT_TRUE(can_open_files(16));

    asio::co_spawn(io, get(other_client), [&](const std::exception_ptr& error, const std::string&) {
      expect_no_exception(error);
      for (auto& signal : signals) signal.emit(asio::cancellation_type::terminal);
    });
    io.run();
    EXPECT_EQ(cancelled_count, 200);
    EXPECT_FALSE(detail::has_descriptor_waiters());
    EXPECT_TRUE(can_open_files(100));

    // A context may also be destroyed while requests wait.
    auto abandoned = std::make_unique<asio::io_context>();
    for (int i = 0; i < 200; ++i) asio::co_spawn(*abandoned, client.fetch(request, 10), count_cancellation);
    while (!detail::has_descriptor_waiters()) abandoned->run_one();
    abandoned.reset();
    EXPECT_FALSE(detail::has_descriptor_waiters());
    run_concurrent_gets(io, client, 10);
  });
}

}  // namespace
}  // namespace libagent::testing
