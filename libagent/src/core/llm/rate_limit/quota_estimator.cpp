#include "core/llm/rate_limit/quota_estimator.hpp"

#include "core/llm/rate_limit/leaky_bucket.hpp"

#include <cmath>

namespace libagent::detail {
namespace {

// Calls reach the provider out of order and token counts are estimates, so this share of a quota stays unused.
constexpr double reserve_share = 0.02;
// After this a report is too old to delay requests.
constexpr Duration report_lifetime = std::chrono::minutes(1);

}  // namespace

Clock::time_point QuotaEstimator::get_ready_time(double cost) const {
  const double missing = std::min(cost + reserve_share * capacity_, capacity_) - level_;
  if (!has_report_ || missing <= 0) return Clock::time_point::min();
  return refill_ > 0 ? std::min(full_at_, level_at_ + from_seconds(missing / refill_)) : full_at_;
}

void QuotaEstimator::advance(Clock::time_point now) {
  level_ = std::min(capacity_, level_ + refill_ * to_seconds(now - level_at_));
  level_at_ = now;
  if (now < full_at_) return;
  level_ = std::max(level_, capacity_ - (consumed_total_ - reported_offset_));
  reported_offset_ = consumed_total_;
  full_at_ = now + report_lifetime;
}

double QuotaEstimator::consume(double cost, Clock::time_point now) {
  if (has_report_) advance(now);
  level_ -= cost;
  return consumed_total_ += cost;
}

void QuotaEstimator::apply_report(const Quota& quota, double offset, double cost, Clock::time_point now) {
  // Some gateways send a limit of 0 for "none".
  if (offset <= reported_offset_ || quota.limit == 0.0 || (!quota.remaining && !quota.limit)) return;
  if (std::exchange(limit_, quota.limit) != quota.limit) capacity_ = 0;
  if (quota.remaining || !has_report_) {
    level_ = quota.remaining.value_or(0) - (consumed_total_ - offset);
    level_at_ = now;
  }
  if (quota.remaining) {
    capacity_ = std::min(std::max(capacity_, *quota.remaining + cost), limit_.value_or(HUGE_VAL));
  } else {
    // Without `quota.remaining`, requests are spaced evenly, with a burst of 20 ms.
    capacity_ = *limit_ / 60 / 50;
  }
  has_report_ = true;
  reported_offset_ = offset;
  has_reset_ = quota.remaining && quota.reset > Duration::zero();
  full_at_ = now + (has_reset_ ? std::min(*quota.reset, report_lifetime) : report_lifetime);

  const double limit = limit_.value_or(capacity_);
  refill_ = (1 - reserve_share) * limit / 60;
  if (!has_reset_) return;
  const double reset = std::chrono::duration<double>(*quota.reset).count();
  refill_ = std::max(std::min(refill_, (limit - *quota.remaining) / reset), (capacity_ - *quota.remaining) / reset);
  if (now < fixed_window_until_) refill_ = 0;
}

bool QuotaEstimator::assume_fixed_window(double cost, Clock::time_point now) {
  if (!has_reset_ || refill_ <= 0 || level_ >= cost + reserve_share * capacity_) return false;
  refill_ = 0;
  fixed_window_until_ = now + std::chrono::minutes(10);
  return true;
}

}  // namespace libagent::detail
