#include "core/llm/rate_limit/rate_policy.hpp"

#include <cmath>

namespace libagent::detail {
namespace {

// Requests cluster in transit, and a provider that counts by the second would reject some at the full rate.
constexpr double configured_share = 0.96;
constexpr double initial_max_unanswered = 16;
// Rejections arrive quickly, so a request without a response after this time counts as accepted.
constexpr Duration max_rejection_latency = std::chrono::seconds(2);

double get_interval_seconds(double amount, double per_minute) { return amount * 60 / (per_minute * configured_share); }

}  // namespace

RatePolicy::RatePolicy(const RateLimits& limits)
    : limits_(limits),
      request_bucket_(limits.burst),
      token_bucket_(limits.burst),
      max_unanswered_(limits.max_concurrent || limits.requests_per_minute ? HUGE_VAL : initial_max_unanswered) {}

double RatePolicy::estimate_total_tokens(const RequestSize& size) const {
  const double output = size.max_output ? std::min<double>(actual_output_, *size.max_output) : actual_output_;
  return std::max(1.0, size.input * actual_input_ / estimated_input_ + output);
}

double RatePolicy::get_weight(const RequestSize& size) const {
  return limits_.tokens_per_minute || tokens_.has_report() ? size.input + actual_output_ : 1;
}

bool RatePolicy::is_at_unanswered_limit() const {
  return static_cast<double>(unanswered_.size()) >= (adaptive_limit_.is_probing() ? 1 : max_unanswered_);
}

Clock::time_point RatePolicy::get_ready_time(const RequestSize& size) const {
  const bool full = limits_.max_concurrent && std::cmp_greater_equal(running_, *limits_.max_concurrent);
  if (full) return Clock::time_point::max();
  const auto unanswered_expiry =
      is_at_unanswered_limit() ? unanswered_.begin()->second + max_rejection_latency : Clock::time_point::min();
  return std::max({unanswered_expiry, request_bucket_.get_ready_time(), token_bucket_.get_ready_time(),
                   requests_.get_ready_time(1), tokens_.get_ready_time(estimate_total_tokens(size)),
                   adaptive_limit_.get_ready_time()});
}

void RatePolicy::consume_tokens(double tokens, Clock::time_point now) {
  if (limits_.tokens_per_minute) token_bucket_.consume(get_interval_seconds(tokens, *limits_.tokens_per_minute), now);
}

RatePolicy::Ticket RatePolicy::start(const RequestSize& size, bool waited, Clock::time_point now) {
  ++running_;
  while (is_at_unanswered_limit() && now - unanswered_.begin()->second >= max_rejection_latency) {
    unanswered_.erase(unanswered_.begin());
    ++max_unanswered_;
  }
  const double tokens = estimate_total_tokens(size);
  if (limits_.requests_per_minute) request_bucket_.consume(get_interval_seconds(1, *limits_.requests_per_minute), now);
  consume_tokens(tokens, now);
  adaptive_limit_.record_request(waited, now);
  const Ticket ticket{size, tokens, requests_.consume(1, now), tokens_.consume(tokens, now),
                      adaptive_limit_.get_generation()};
  unanswered_.emplace(ticket.request_offset, now);
  return ticket;
}

// While in use, the bound about doubles each second, or each round trip if those are longer. The shortest round trip
// counts, since the others are inflated by the load that the bound limits.
void RatePolicy::record_round_trip(const Ticket& ticket, Clock::time_point now) {
  const auto call = unanswered_.find(ticket.request_offset);
  if (call == unanswered_.end()) return;
  round_trip_ = std::min(round_trip_, to_seconds(now - call->second));
  if (ticket.generation == adaptive_limit_.get_generation() &&
      static_cast<double>(2 * unanswered_.size()) >= max_unanswered_) {
    max_unanswered_ += std::max(round_trip_, 0.02);
  }
  unanswered_.erase(call);
}

void RatePolicy::record_response_start(const Ticket& ticket, const RateLimitReport& report, Clock::time_point now) {
  requests_.apply_report(report.requests, ticket.request_offset, 1, now);
  tokens_.apply_report(report.tokens, ticket.token_offset, ticket.tokens, now);
  record_round_trip(ticket, now);
}

void RatePolicy::calibrate(const RequestSize& size, const Usage& usage) {
  samples_ = std::min(samples_ + 1, 32.0);
  estimated_input_ += (size.input - estimated_input_) / samples_;
  actual_input_ += (static_cast<double>(usage.input_tokens) - actual_input_) / samples_;
  actual_output_ += (static_cast<double>(usage.output_tokens) - actual_output_) / samples_;
}

void RatePolicy::finish(const Ticket& ticket, const Outcome& outcome, Clock::time_point now) {
  if (outcome.kind == Outcome::Kind::replied) {
    record_round_trip(ticket, now);
    adaptive_limit_.record_success(ticket.generation);
    if (const auto& usage = outcome.usage; usage && usage->input_tokens > 0 && usage->output_tokens >= 0) {
      calibrate(ticket.size, *usage);
      const double actual = static_cast<double>(usage->input_tokens) + static_cast<double>(usage->output_tokens);
      consume_tokens(actual - ticket.tokens, now);
    }
  } else if (outcome.kind == Outcome::Kind::rejected) {
    consume_tokens(-ticket.tokens, now);
    const bool by_requests = requests_.assume_fixed_window(1, now);
    const bool by_tokens = tokens_.assume_fixed_window(ticket.tokens, now);
    if (ticket.generation == adaptive_limit_.get_generation()) {
      max_unanswered_ =
          std::max(initial_max_unanswered, std::min(max_unanswered_, static_cast<double>(unanswered_.size())));
    }
    adaptive_limit_.record_rejection(ticket.generation, outcome.retry_after, by_requests || by_tokens, now);
  }
  --running_;
  unanswered_.erase(ticket.request_offset);
}

}  // namespace libagent::detail
