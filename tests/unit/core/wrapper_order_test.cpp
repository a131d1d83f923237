#include "unit/core/model_calls.hpp"

#include <algorithm>

namespace libagent::testing {
namespace {

// A host's wrapper that copies the request and observes the reply.
struct HostWrapper final : LLMWrapper {
  using LLMWrapper::LLMWrapper;

  asio::awaitable<Reply> complete(const Request& request, ReplyObserver& observer) override {
    const Request copy{.messages = request.messages};
    ForwardingObserver forwarding(observer);
    co_return co_await inner().complete(copy, forwarding);
  }
};

// The parameter names the wrappers from the innermost to the outermost. They wrap a model that has five retries.
class WrapperOrder : public ::testing::TestWithParam<std::string> {
 protected:
  LLM wrap_model(const LLM& model, const RateLimits& limits) {
    limiter = RateLimiter(limits);
    LLM llm = with_retry(model, {.max_retries = 5, .initial_delay = 0ms});
    for (const char wrapper : GetParam()) {
      if (wrapper == 'R') llm = with_retry(llm, {.max_retries = 2, .initial_delay = 1s});
      if (wrapper == 'L') llm = with_rate_limit(llm, limiter);
      if (wrapper == 'F') llm = with_fallback({llm});
      if (wrapper == 'H') llm = with_hooks(llm, {.after_model = [](const Request&, Reply&) {}});
      if (wrapper == 'W') llm = std::make_shared<HostWrapper>(llm);
    }
    return llm;
  }

  void advance_time(Duration duration) { advance_and_poll(clock, io, duration); }

  ManualClock clock;
  RateLimiter limiter{RateLimits()};
  asio::io_context io;
};

TEST_P(WrapperOrder, TheOutermostRetryPolicyAppliesAndTheLimiterSpacesEachAttempt) {
  const auto model = scripted_llm(fail_with(ErrorCode::overloaded, 503));
  const PendingCall call(io, wrap_model(model, {.requests_per_minute = 1, .burst = 0ms}));
  for (std::size_t attempt_count = 1; attempt_count < 3; ++attempt_count) {
    advance_time(60s);
    EXPECT_THAT(model->requests(), SizeIs(attempt_count));
    EXPECT_EQ(limiter.load().waiting, 1);
    advance_time(3s);
  }
  EXPECT_THAT(model->requests(), SizeIs(3));
  EXPECT_EQ(call.failure().code(), ErrorCode::overloaded);
  EXPECT_EQ(limiter.load().running + limiter.load().waiting, 0);
}

TEST_P(WrapperOrder, TheLimiterSeesA429AndHoldsNoPermitDuringTheBackoff) {
  const auto model = scripted_llm(fail_with(ErrorCode::rate_limit, 429, 20s), say("ok"));
  const PendingCall call(io, wrap_model(model, {.max_concurrent = 1, .max_wait = 10s}));
  EXPECT_EQ(limiter.load().running, 0);
  const auto rejection = failure_of<Error>(with_rate_limit(model, limiter).complete("Hi"));
  EXPECT_EQ(rejection.details().retry_after, 20s);
  advance_time(25s);
  EXPECT_TRUE(call.done);
  EXPECT_FALSE(call.error);
  EXPECT_THAT(model->requests(), SizeIs(2));
}

TEST_P(WrapperOrder, ARetryThatTheLimiterRejectsIsNotSent) {
  const auto model = scripted_llm(fail_with(ErrorCode::overloaded, 503));
  const PendingCall call(io, wrap_model(model, {.requests_per_minute = 1, .max_wait = 5s}));
  advance_time(1s);
  advance_time(5s);
  EXPECT_EQ(call.failure().code(), ErrorCode::rate_limit);
  EXPECT_THAT(model->requests(), SizeIs(1));
  EXPECT_EQ(limiter.load().running + limiter.load().waiting, 0);
}

TEST_P(WrapperOrder, CancellingAQueuedRetryRemovesItFromTheQueue) {
  const auto model = scripted_llm(fail_with(ErrorCode::overloaded, 503));
  PendingCall call(io, wrap_model(model, {.requests_per_minute = 1}));
  advance_time(1s);
  EXPECT_EQ(limiter.load().waiting, 1);
  call.cancel();
  advance_time(0s);
  EXPECT_EQ(call.failure<boost::system::system_error>().code(), asio::error::operation_aborted);
  EXPECT_EQ(limiter.load().running + limiter.load().waiting, 0);
}

std::vector<std::string> make_wrapper_orders() {
  std::vector<std::string> orders{"FHLRW"};
  for (std::string order = orders.front(); std::ranges::next_permutation(order).found;) orders.push_back(order);
  return orders;
}

INSTANTIATE_TEST_SUITE_P(Permutations, WrapperOrder, ::testing::ValuesIn(make_wrapper_orders()),
                         [](const auto& test) { return test.param; });

TEST(WrappedFallback, ALimiterSpacesTheCallsOfAllMembers) {
  for (const bool is_limiter_outside : {false, true}) {
    ManualClock clock;
    const RateLimiter limiter({.requests_per_minute = 1});
    const auto first = scripted_llm(fail_with(ErrorCode::auth, 401));
    const auto second = scripted_llm(say("ok"));
    const LLM llm = is_limiter_outside
                        ? with_rate_limit(with_fallback({first, second}), limiter)
                        : with_fallback({with_rate_limit(first, limiter), with_rate_limit(second, limiter)});
    asio::io_context io;
    const PendingCall call(io, llm);
    advance_and_poll(clock, io, 60s);
    EXPECT_THAT(second->requests(), IsEmpty());
    advance_and_poll(clock, io, 3s);
    EXPECT_TRUE(call.done);
    EXPECT_FALSE(call.error);
  }
}

TEST(WrappedRetry, AModelCalledByAHookKeepsItsOwnRetries) {
  const auto guard_model = scripted_llm(fail_with(ErrorCode::overloaded, 503), say("safe"));
  const LLM guard = with_retry(guard_model, {.initial_delay = 0ms});
  const auto check = [&](Request& request) -> asio::awaitable<void> { co_await guard.complete(request); };
  const LLM llm = with_retry(with_hooks(scripted_llm(say("ok")), {.before_model = check}), {.max_retries = 0});
  EXPECT_EQ(wait(llm.complete("Hi")).text(), "ok");
}

}  // namespace
}  // namespace libagent::testing
