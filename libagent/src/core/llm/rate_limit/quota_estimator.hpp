#pragma once

#include <libagent/core/reply.hpp>

namespace libagent::detail {

/// Estimates a provider's remaining quota: its latest report, minus later requests, plus the refill since then.
/// It assumes no period, since a limit may be for a second, a minute or a day. Before any report it allows everything.
class QuotaEstimator {
 public:
  bool has_report() const { return has_report_; }
  Clock::time_point get_ready_time(double cost) const;
  /// Returns the request's offset, which is the total cost so far, for `apply_report`.
  double consume(double cost, Clock::time_point now);
  /// `quota` is from the response to the request with this `offset` and `cost`.
  void apply_report(const Quota& quota, double offset, double cost, Clock::time_point now);

  /// Call it after a 429. If assuming a steady refill may have caused that, it returns true and assumes for ten minutes
  /// that the quota refills only at its reset time.
  bool assume_fixed_window(double cost, Clock::time_point now);

 private:
  void advance(Clock::time_point now);

  bool has_report_ = false;
  bool has_reset_ = false;
  std::optional<double> limit_;
  double capacity_ = 0;  // The most that was ever available, which may be far less than the limit.
  double level_ = 0;
  double refill_ = 0;  // Per second.
  double consumed_total_ = 0;
  double reported_offset_ = 0;
  Clock::time_point level_at_;
  Clock::time_point full_at_;
  Clock::time_point fixed_window_until_ = Clock::time_point::min();
};

}  // namespace libagent::detail
