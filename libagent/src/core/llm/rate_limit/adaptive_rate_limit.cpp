#include "core/llm/rate_limit/adaptive_rate_limit.hpp"

#include <cmath>

namespace libagent::detail {
namespace {

constexpr double min_sample_size = 5;
// Caps `Retry-After`, so that one wrong header cannot stop a service.
constexpr Duration max_pause = std::chrono::minutes(1);

}  // namespace

double AdaptiveRateLimit::get_rate(Clock::time_point now) const {
  if (accepted_count_ <= 0) return HUGE_VAL;
  // A rejection costs a pause, so the rate grows slowly. It grows faster after a small, less reliable sample.
  const double recovery_seconds = 15 * std::min(1.0, accepted_count_ / 100);
  const double progress = std::max(0.0, to_seconds(now - paused_until_)) / recovery_seconds;
  return progress > 8 ? HUGE_VAL : accepted_count_ / sample_seconds_ * (0.95 + 0.05 * std::pow(progress, 3));
}

void AdaptiveRateLimit::record_request(bool waited, Clock::time_point now) {
  // Idle time says nothing about a limit.
  if (!sample_start_ || (!waited && now - std::chrono::seconds(2) > std::max(busy_at_, paused_until_))) {
    sent_count_ = 0;
    sample_start_ = busy_at_ = now;
  }
  if (waited) busy_at_ = now;
  ++sent_count_;
  bucket_.consume(1 / get_rate(now), now);
}

void AdaptiveRateLimit::close_sample(Duration retry_after, bool is_explained_by_quota, Clock::time_point now) {
  // No provider counts over less than a second, or asks for a longer wait than it counts over.
  const double min_seconds = std::max(1.0, to_seconds(retry_after));
  const double total_seconds = std::max(min_seconds, to_seconds(now - *sample_start_));
  // Only some providers accumulate quota during a pause, so use the geometric mean of the two intervals.
  const double active_seconds =
      std::max({min_seconds, to_seconds(now - std::max(*sample_start_, paused_until_)), sent_count_ / get_rate(now)});
  if (!is_explained_by_quota) {
    sample_seconds_ = std::max(active_seconds, std::sqrt(total_seconds * active_seconds));
    accepted_count_ = sent_count_;
    sampled_generation_ = generation_;
  }
  sent_count_ = 0;
  sample_start_ = now;
}

void AdaptiveRateLimit::record_rejection(Generation generation, std::optional<Duration> retry_after,
                                         bool is_explained_by_quota, Clock::time_point now) {
  Duration pause = std::min(retry_after.value_or(Duration::zero()), max_pause);
  if (generation == sampled_generation_) {
    accepted_count_ = std::max(1.0, accepted_count_ - 1);
  } else {
    sent_count_ = std::max(0.0, sent_count_ - 1);
  }
  if (generation == generation_) {
    // A sample of under a second would be read as a full second's quota, so it may set a rate but not lower one.
    const bool long_enough = std::isinf(get_rate(now)) || now - *sample_start_ >= std::chrono::seconds(1);
    if (sent_count_ >= min_sample_size && long_enough) close_sample(pause, is_explained_by_quota, now);
    if (pause <= Duration::zero()) pause = Duration(100 << consecutive_rejections_);
    consecutive_rejections_ = std::min(consecutive_rejections_ + 1, 6);
    ++generation_;
  }
  paused_until_ = std::max(paused_until_, now + pause);
}

void AdaptiveRateLimit::record_success(Generation generation) {
  if (generation == generation_) consecutive_rejections_ = 0;
}

}  // namespace libagent::detail
