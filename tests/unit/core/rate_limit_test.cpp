#include "support/text/request_size.hpp"
#include "unit/core/model_calls.hpp"

#include <atomic>
#include <deque>
#include <thread>

namespace libagent::testing {
namespace {

// A model behind a limiter of one call at a time. The prompt "hold" keeps that place until it is cancelled.
class OneAtATime : public ::testing::Test {
 protected:
  void limit(RateLimits limits) {
    limits.max_concurrent = 1;
    limiter = RateLimiter(limits);
    llm = with_rate_limit(scripted_llm([this](const Request& request) {
                            const std::string prompt = request.messages.back().text();
                            if (prompt != "hold") order += prompt;
                            return prompt == "hold" ? never() : say("ok");
                          }),
                          limiter);
    calls.emplace_back(io, llm, "hold");
  }

  void enqueue(std::string_view tenants) {
    for (const char tenant : tenants) calls.emplace_back(io, llm, std::string(1, tenant), std::string(1, tenant));
  }

  void release() {
    calls.front().cancel();
    io.run();
    EXPECT_EQ(limiter.load().running + limiter.load().waiting, 0);
  }

  std::deque<PendingCall> calls;
  asio::io_context io;
  RateLimiter limiter{RateLimits()};
  LLM llm;
  std::string order;
};

TEST_F(OneAtATime, TenantsTakeTurns) {
  limit({});
  enqueue("aaaaabbc");
  EXPECT_EQ(limiter.load().waiting, 8);
  release();
  EXPECT_EQ(order, "abcabaaa");
}

TEST_F(OneAtATime, UnderATokenLimitTenantsGetEqualTokens) {
  limit({.tokens_per_minute = 1e12});
  calls.emplace_back(io, llm, std::string(4000, 'a'), "a");
  enqueue("bbbbbb");
  release();
  EXPECT_EQ(order.find('a'), 4);
}

TEST_F(OneAtATime, AFullQueueRefusesTheTenantWithTheMostAtOnce) {
  limit({.max_queue = 3});
  enqueue("aaaab");
  for (const std::size_t refused : {3U, 4U}) {
    const Error error = calls[refused].failure();
    EXPECT_EQ(error.code(), ErrorCode::rate_limit);
    EXPECT_FALSE(error.details().retryable);
    EXPECT_THAT(error.what(), HasSubstr("max_queue = 3"));
  }
  release();
  EXPECT_EQ(order, "aba");
}

TEST_F(OneAtATime, AWaitEndsAtMaxWait) {
  limit({.max_wait = 1ms});
  EXPECT_THAT(failure_of<Error>(llm.complete("a")).what(), HasSubstr("max_wait = 1 ms"));
  release();
}

TEST_F(OneAtATime, ACancelledWaiterLeavesAndIsNeverSent) {
  limit({});
  enqueue("abc");
  calls[1].cancel();
  io.poll();
  EXPECT_TRUE(calls[1].error);
  EXPECT_EQ(limiter.load().waiting, 2);
  release();
  EXPECT_EQ(order, "bc");
}

TEST_F(OneAtATime, ADestroyedContextGivesUpItsPlaces) {
  limit({});
  {
    asio::io_context doomed;
    for (const char* prompt : {"x", "y", "z"}) calls.emplace_back(doomed, llm, prompt);
    enqueue("a");
    calls.front().cancel();
    io.poll();  // Admits x, which never gets to run.
  }
  release();
  EXPECT_EQ(order, "a");
}

TEST(RateLimit, AStoppedContextHoldsUpNoOther) {
  const LLM llm = with_rate_limit(scripted_llm(say("ok")), {.requests_per_minute = 3000, .burst = 0ms});
  wait(llm.complete("Hi"));
  asio::io_context stopped;
  const PendingCall stuck(stopped, llm);
  EXPECT_EQ(wait(llm.complete("Hi")).text(), "ok");
}

TEST(RateLimit, SitsInsideTheRetriesAndSharesWhatItLearns) {
  auto refusal = chat_error(429, "Slow down");
  refusal.headers.emplace_back("Retry-After", "50");
  const ScriptedServer server({refusal});
  const RateLimiter limiter({.max_wait = 10s});
  const LLM first = with_rate_limit(llm_at(server), limiter);
  asio::io_context io;
  const PendingCall retrying(io, first);
  while (server.request_count() == 0 || limiter.load().running > 0) io.run_one_for(10ms);

  const auto error = failure_of<Error>(with_rate_limit(llm_at(server, "openai:other"), limiter).complete("Hi"));
  EXPECT_THAT(error.what(), HasSubstr("pause longer than max_wait"));
  EXPECT_GT(error.details().retry_after, 10s);
  EXPECT_FALSE(retrying.done);
  EXPECT_EQ(server.request_count(), 1);
}

TEST(RateLimit, LearnsFromHeaders) {
  auto last = chat_text("ok");
  last.headers.insert(last.headers.end(), {{"x-ratelimit-limit-tokens", "100"},
                                           {"x-ratelimit-remaining-tokens", "0"},
                                           {"x-ratelimit-reset-tokens", "1m0s"}});
  const ScriptedServer server({last});
  const LLM llm = with_rate_limit(llm_at(server), {.max_wait = 1ms});
  EXPECT_EQ(wait(llm.complete("Hi")).text(), "ok");
  EXPECT_EQ(failure_of<Error>(llm.complete("Hi")).code(), ErrorCode::rate_limit);
  EXPECT_EQ(server.request_count(), 1);
}

TEST(RateLimit, HoldsItsBoundAcrossThreadsAndContexts) {
  const RateLimiter limiter({.max_concurrent = 3, .requests_per_minute = 600'000});
  const auto script = [&](const Request& /*request*/) {
    EXPECT_LE(limiter.load().running, 3);
    auto turn = say("ok");
    turn.delay = 1ms;
    return turn;
  };
  const FunctionCallingAgent agent({.llm = with_rate_limit(scripted_llm(script), limiter)});
  std::array<asio::io_context, 2> contexts;
  std::atomic<int> answered = 0;
  for (std::size_t i = 0; i < 200; ++i) {
    agent.async_run(contexts.at(i % 2).get_executor(), "Hi", RunSettings().tenant(std::to_string(i % 7)),
                    [&](const std::exception_ptr& error, const RunResult& /*result*/) { answered += error ? 0 : 1; });
  }
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (std::size_t i = 0; i < 4; ++i) threads.emplace_back([&, i] { contexts.at(i % 2).run(); });
  threads.clear();
  EXPECT_EQ(answered, 200);
}

TEST(RateLimit, GuessesTextByItsBytesAndMediaByThePiece) {
  const Media picture{"image/png", std::string(1'000'000, 'x')};
  EXPECT_NEAR(estimate_request_size({.messages = {Message::user(std::string(4000, 'x'), {picture})}}).input, 2000, 10);
}

TEST(RateLimit, RefusesALimitThatAllowsNothing) {
  const LLM llm = scripted_llm(say(""));
  EXPECT_THAT(thrown_by([&] { with_rate_limit(llm, {.max_concurrent = 0}); }).what(), HasSubstr("max_concurrent"));
  EXPECT_THAT(thrown_by([&] { with_rate_limit(llm, {.tokens_per_minute = std::nan("")}); }).what(),
              HasSubstr("tokens_per_minute"));
}

}  // namespace
}  // namespace libagent::testing
