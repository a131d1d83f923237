#include "unit/core/model_calls.hpp"

#include <set>

namespace libagent::testing {
namespace {

TEST(Retry, RepeatsOnlyPassingFailuresAndReplacesAnEarlierPolicy) {
  const auto down = scripted_llm(fail_with(ErrorCode::overloaded, 503));
  const LLM once = with_retry(down, {.max_retries = 5, .initial_delay = 0ms});
  const LLM twice = with_retry(once, {.max_retries = 2, .initial_delay = 0ms});
  EXPECT_EQ(failure_of<Error>(twice.complete("Hi")).details().request_id, "req_1");
  EXPECT_THAT(down->requests(), SizeIs(3));

  const auto locked = scripted_llm(fail_with(ErrorCode::auth, 401));
  EXPECT_EQ(failure_of<Error>(with_retry(locked).complete("Hi")).code(), ErrorCode::auth);
  EXPECT_THAT(locked->requests(), SizeIs(1));
}

TEST(Retry, ObeysRetryAfterUpToTheCap) {
  const RetryPolicy policy{.initial_delay = 1h, .max_delay = 1h, .max_retry_after = 2ms};
  const auto brief = scripted_llm(fail_with(ErrorCode::rate_limit, 429, 2ms), say("ok"));
  EXPECT_EQ(wait(with_retry(brief, policy).complete("Hi")).text(), "ok");

  const auto lengthy = scripted_llm(fail_with(ErrorCode::rate_limit, 429, 3ms), say("ok"));
  EXPECT_EQ(failure_of<Error>(with_retry(lengthy, policy).complete("Hi")).details().retry_after, 3ms);
}

TEST(Retry, BackoffDoublesUpToTheCapLessUpToAQuarter) {
  for (const auto& [retry, longest] : {std::pair(0, 500ms), {1, 1000ms}, {4, 8000ms}, {5000, 8000ms}}) {
    std::set<Duration> seen;
    for (int i = 0; i < 200; ++i) seen.insert(RetryPolicy().backoff(retry));
    EXPECT_GE(*seen.begin(), longest * 3 / 4);
    EXPECT_LE(*seen.rbegin(), longest);
    EXPECT_GT(seen.size(), 20);
  }
  EXPECT_GT(RetryPolicy{.max_delay = Duration::max()}.backoff(5000), 24h);
}

TEST(Retry, ThoseWhoWereRefusedTogetherDoNotReturnTogether) {
  std::set<Duration> waits;
  for (int i = 0; i < 200; ++i)
    waits.insert(RetryPolicy().delay_after({.retryable = true, .retry_after = 1s}, 0).value());
  EXPECT_GT(waits.size(), 20U);
  EXPECT_GE(*waits.begin(), 1s);
  EXPECT_LE(*waits.rbegin(), 1250ms);
}

TEST(Retry, TheWaitIsCancellable) {
  const auto model = scripted_llm(fail_with(ErrorCode::rate_limit, 429, 50s));
  asio::io_context io;
  PendingCall pending(io, with_retry(model));
  pending.cancel();
  io.run();
  EXPECT_EQ(pending.failure<boost::system::system_error>().code(), asio::error::operation_aborted);
  EXPECT_THAT(model->requests(), SizeIs(1));
}

TEST(Retry, RefusesANegativeValue) {
  EXPECT_EQ(thrown_by([] { with_retry(scripted_llm(say("")), {.max_delay = -1ms}); }).code(),
            ErrorCode::invalid_config);
}

}  // namespace
}  // namespace libagent::testing
