#include "core/llm/rate_limit/rate_policy.hpp"

#include "support/fixtures.hpp"
#include "support/meter.hpp"

#include <map>
#include <random>

namespace libagent::testing {
namespace {

using OutcomeKind = RatePolicy::Outcome::Kind;

struct SimulatedProvider {
  Meter meter;
  double tokens = 0;         // Of each call, if the meter counts those; the limiter's own guess is far lower.
  double stated_period = 0;  // Of the limit in its headers; 0 for none.
  bool retry_after = true;
  double latency = 0.3;
};

// Plays a backlog of calls against a provider, on a manual clock.
class Simulation {
 public:
  Simulation(const RateLimits& limits, const SimulatedProvider& provider) : policy_(limits), provider_(provider) {}

  void expect_use_of(double share, double refused_share = 0.02) {
    constexpr int calls = 4000;
    for (int unsent = calls; unsent > 0 || !replies_.empty();) {
      const auto ready = unsent > 0 ? std::max(now_, policy_.get_ready_time({})) : Clock::time_point::max();
      if (replies_.empty() || ready < replies_.begin()->first) {
        ASSERT_NE(ready, Clock::time_point::max());
        now_ = ready;
        unsent -= send() ? 1 : 0;
      } else {
        receive();
      }
    }
    const double seconds = to_seconds(now_.time_since_epoch()) - provider_.latency;
    EXPECT_GE(calls * cost() / seconds / provider_.meter.per_second, share);
    EXPECT_LT(refused_, calls * refused_share);
  }

 private:
  struct Pending {
    RatePolicy::Ticket ticket;
    RateLimitReport report{};
    RatePolicy::Outcome outcome{};
  };

  double cost() const { return std::max(1.0, provider_.tokens); }

  bool send() {
    Meter& meter = provider_.meter;
    Pending call{policy_.start({}, true, now_)};
    const bool accepted = meter.take(cost(), to_seconds(now_.time_since_epoch()));
    if (provider_.stated_period > 0) {
      (provider_.tokens > 0 ? call.report.tokens : call.report.requests) = meter.quota(provider_.stated_period);
    }
    call.outcome = {accepted ? OutcomeKind::replied : OutcomeKind::rejected, Usage{std::llround(cost())}};
    if (!accepted && provider_.retry_after) call.outcome.retry_after = from_whole_seconds(meter.wait_for(cost()));
    refused_ += accepted ? 0 : 1;
    const double latency = accepted ? provider_.latency * std::uniform_real_distribution(0.5, 1.5)(random_) : 0.02;
    replies_.emplace(now_ + from_seconds(latency), call);
    return accepted;
  }

  void receive() {
    auto node = replies_.extract(replies_.begin());
    now_ = node.key();
    policy_.record_response_start(node.mapped().ticket, node.mapped().report, now_);
    policy_.finish(node.mapped().ticket, node.mapped().outcome, now_);
  }

  static Duration from_whole_seconds(double seconds) {
    return std::chrono::ceil<std::chrono::seconds>(from_seconds(seconds));
  }

  RatePolicy policy_;
  SimulatedProvider provider_;
  Clock::time_point now_;
  std::multimap<Clock::time_point, Pending> replies_;
  std::minstd_rand random_;
  int refused_ = 0;
};

class RatePolicyAgainst : public ::testing::TestWithParam<std::tuple<Meter::Kind, double>> {
 protected:
  static double period() { return std::get<1>(GetParam()); }
  static Meter meter(double per_second) { return {std::get<0>(GetParam()), per_second, period()}; }
};

TEST_P(RatePolicyAgainst, ConfiguredLimits) {
  Simulation({.requests_per_minute = 1200}, {meter(20)}).expect_use_of(0.9);
  Simulation({.tokens_per_minute = 1'200'000}, {meter(20'000), 1000}).expect_use_of(0.9);
}

TEST_P(RatePolicyAgainst, Headers) {
  for (const double stated_period : {60.0, period()}) {
    SCOPED_TRACE(stated_period);
    Simulation({}, {meter(20), 0, stated_period}).expect_use_of(0.9);
    Simulation({}, {meter(20'000), 1000, stated_period}).expect_use_of(0.9);
  }
}

// A minute's worth goes through before the first refusal, and by then many calls are on their way.
TEST_P(RatePolicyAgainst, RefusalsAlone) {
  const double refused_share = period() > 1 ? 0.05 : 0.02;
  Simulation({}, {meter(20)}).expect_use_of(0.8, refused_share);
  Simulation({}, {.meter = meter(20), .retry_after = false}).expect_use_of(0.8, refused_share);
}

TEST_P(RatePolicyAgainst, AConfiguredLimitThatIsTooHigh) {
  Simulation({.requests_per_minute = 6000}, {meter(20)}).expect_use_of(0.8);
}

INSTANTIATE_TEST_SUITE_P(BucketsAndWindows, RatePolicyAgainst,
                         ::testing::Combine(::testing::Values(Meter::Kind::bucket, Meter::Kind::window),
                                            ::testing::Values(1.0, 60.0)));

TEST(RatePolicy, ARefusalPausesEveryoneForAMinuteAtMost) {
  const Clock::time_point start;
  for (const auto& [asked, obeyed] : {std::pair<Duration, Duration>(7s, 7s), {Duration::max(), 60s}, {0s, 100ms}}) {
    RatePolicy policy{RateLimits()};
    policy.finish(policy.start({}, false, start), {.kind = OutcomeKind::rejected, .retry_after = asked}, start);
    EXPECT_EQ(policy.get_ready_time({}), start + obeyed);
  }
}

TEST(RatePolicy, WithNothingKnownItStartsSlowlyEvenIfRepliesAreSlow) {
  const Clock::time_point start;
  RatePolicy policy{RateLimits()};
  for (const auto& [now, running] : {std::pair(start, 16), {start + 2s, 48}, {start + 4s, 112}}) {
    while (policy.get_ready_time({}) <= now) policy.start({}, true, now);
    EXPECT_EQ(policy.get_running_count(), running);
  }
}

TEST(RatePolicy, TokensAreSettledWithTheRealUsage) {
  const Clock::time_point start;
  RatePolicy policy({.tokens_per_minute = 1000, .burst = 0ms});
  const auto ticket = policy.start({.input = 9600}, false, start);
  EXPECT_GT(policy.get_ready_time({}), start + 10min);
  policy.finish(ticket, {OutcomeKind::replied, Usage{900, 60}}, start);
  EXPECT_NEAR(to_seconds(policy.get_ready_time({}) - start), 60, 0.001);
}

TEST(RatePolicy, ABurstSpendsSavedTimeAtOnce) {
  const Clock::time_point start;
  RatePolicy policy({.requests_per_minute = 100, .burst = 1min});
  while (policy.get_ready_time({}) < start) policy.start({}, false, start);
  EXPECT_EQ(policy.get_running_count(), 96);
}

TEST(RatePolicy, NoReportHoldsACallForever) {
  const Clock::time_point start;
  for (const Quota& quota : {Quota{0, 0}, Quota{.remaining = 0}, Quota{.limit = 1e-300}, Quota{10, 0, 24h},
                             Quota{10, 1e300, Duration::max()}}) {
    RatePolicy policy{RateLimits()};
    const auto ticket = policy.start({}, false, start);
    policy.record_response_start(ticket, {quota, quota}, start);
    EXPECT_LE(policy.get_ready_time({.input = 1e9}), start + 1min);
  }
}

TEST(RatePolicy, ALimitWithoutARemainderIsTakenAsPerMinute) {
  const Clock::time_point start;
  RatePolicy policy{RateLimits()};
  const auto ticket = policy.start({}, false, start);
  policy.record_response_start(ticket, {.requests = {.limit = 60}}, start);
  policy.start({}, true, start + 5s);
  EXPECT_NEAR(to_seconds(policy.get_ready_time({}) - start), 6, 0.05);
}

}  // namespace
}  // namespace libagent::testing
