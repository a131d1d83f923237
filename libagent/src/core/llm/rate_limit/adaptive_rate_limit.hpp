#pragma once

#include "core/llm/rate_limit/leaky_bucket.hpp"

#include <cstdint>
#include <optional>

namespace libagent::detail {

/// Derives a pause and then a request rate from 429s. The requests accepted between two rejections estimate the
/// provider's limit. The rate starts just under that estimate, and then grows cubically until it is discarded.
class AdaptiveRateLimit {
 public:
  /// Backoff generation. A 429 for a request sent in an earlier generation does not increase the backoff.
  using Generation = std::uint64_t;

  Clock::time_point get_pause_end() const { return paused_until_; }
  Clock::time_point get_ready_time() const { return std::max(paused_until_, bucket_.get_ready_time()); }
  /// True after two consecutive rejections, when only one request at a time should be sent.
  bool is_probing() const { return consecutive_rejections_ > 1; }
  Generation get_generation() const { return generation_; }

  /// `waited`: the request was queued, so the current rate is bounded by the limits and not by demand.
  void record_request(bool waited, Clock::time_point now);
  /// `is_explained_by_quota`: a `QuotaEstimator` has adjusted to it, so only the pause is needed.
  void record_rejection(Generation generation, std::optional<Duration> retry_after, bool is_explained_by_quota,
                        Clock::time_point now);
  void record_success(Generation generation);

 private:
  /// Returns requests per second, or infinity if there is no estimate.
  double get_rate(Clock::time_point now) const;
  void close_sample(Duration retry_after, bool is_explained_by_quota, Clock::time_point now);

  LeakyBucket bucket_{std::chrono::milliseconds(30)};
  Generation generation_ = 0;
  int consecutive_rejections_ = 0;
  Clock::time_point paused_until_ = Clock::time_point::min();
  Clock::time_point busy_at_ = Clock::time_point::min();

  // The current sample.
  double sent_count_ = 0;
  std::optional<Clock::time_point> sample_start_;
  // The last complete sample, which sets the rate.
  double accepted_count_ = 0;
  double sample_seconds_ = 0;
  std::optional<Generation> sampled_generation_;
};

}  // namespace libagent::detail
