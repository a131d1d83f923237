#pragma once

#include <libagent/core/async.hpp>

#include <cstdint>
#include <optional>

namespace libagent::detail {

/// Decides whether a model that has been failing is called. It reads no clock and takes no lock.
class CircuitBreaker {
 public:
  /// The generation in which a call was admitted. The outcome of a call from an earlier generation is ignored.
  using Permit = std::uint64_t;
  enum class Outcome : std::uint8_t { success, failure, unknown };

  CircuitBreaker(int failure_threshold, Duration cooldown) : threshold_(failure_threshold), cooldown_(cooldown) {}

  /// Returns `std::nullopt` while open. After the cooldown it admits one probe, and another only if that one hangs.
  std::optional<Permit> admit(Clock::time_point now);
  /// As `admit`, without waiting for the cooldown: for when there is no other model to call.
  std::optional<Permit> admit_probe(Clock::time_point now);
  /// Call it once for each permit.
  void record(Permit permit, Outcome outcome, Clock::time_point now);

  bool is_open() const { return failure_count_ >= threshold_; }
  Clock::time_point get_open_time() const { return opened_at_; }

 private:
  bool has_cooldown_elapsed(Clock::time_point since, Clock::time_point now) const;

  int threshold_;
  Duration cooldown_;
  int failure_count_ = 0;
  int probe_count_ = 0;
  Permit generation_ = 0;
  Clock::time_point opened_at_;
  Clock::time_point probed_at_;
};

}  // namespace libagent::detail
