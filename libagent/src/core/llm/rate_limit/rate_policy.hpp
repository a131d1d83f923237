#pragma once

#include "core/llm/rate_limit/adaptive_rate_limit.hpp"
#include "core/llm/rate_limit/quota_estimator.hpp"
#include "support/text/request_size.hpp"

#include <libagent/core/rate_limit.hpp>

#include <map>

namespace libagent::detail {

/// Decides when the next request may start, from the configured limits, the provider's headers and its 429s.
class RatePolicy {
 public:
  /// One call, from `start` until `finish`.
  struct Ticket {
    RequestSize size{};
    double tokens = 0;
    double request_offset = 0;
    double token_offset = 0;
    AdaptiveRateLimit::Generation generation = 0;
  };

  struct Outcome {
    enum class Kind : std::uint8_t { replied, rejected, failed };

    Kind kind = Kind::failed;
    std::optional<Usage> usage{};
    std::optional<Duration> retry_after{};
  };

  explicit RatePolicy(const RateLimits& limits);

  /// Returns `time_point::max()` if a running request must finish first.
  Clock::time_point get_ready_time(const RequestSize& size) const;
  Clock::time_point get_pause_end() const { return adaptive_limit_.get_pause_end(); }
  std::size_t get_running_count() const { return running_; }
  /// Returns a request's weight in the fair queue: its tokens if those are limited, and otherwise 1.
  double get_weight(const RequestSize& size) const;

  Ticket start(const RequestSize& size, bool waited, Clock::time_point now);
  void record_response_start(const Ticket& ticket, const RateLimitReport& report, Clock::time_point now);
  void finish(const Ticket& ticket, const Outcome& outcome, Clock::time_point now);

 private:
  double estimate_total_tokens(const RequestSize& size) const;
  void consume_tokens(double tokens, Clock::time_point now);
  void calibrate(const RequestSize& size, const Usage& usage);
  bool is_at_unanswered_limit() const;
  void record_round_trip(const Ticket& ticket, Clock::time_point now);

  RateLimits limits_;
  LeakyBucket request_bucket_;
  LeakyBucket token_bucket_;
  QuotaEstimator requests_;
  QuotaEstimator tokens_;
  AdaptiveRateLimit adaptive_limit_;

  std::size_t running_ = 0;
  // Requests without a response yet. Their count bounds how many are rejected before a limit is detected.
  std::map<double, Clock::time_point> unanswered_;  // Start times, by request offset.
  double max_unanswered_;
  double round_trip_ = 1;  // The shortest seen, in seconds.

  // Moving averages of past calls.
  double samples_ = 0;
  double estimated_input_ = 1;
  double actual_input_ = 1;
  double actual_output_ = 256;
};

}  // namespace libagent::detail
