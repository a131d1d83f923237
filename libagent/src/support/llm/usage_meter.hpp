#pragma once

#include "support/text/request_size.hpp"
#include "support/text/token_estimate.hpp"

#include <libagent/core/reply.hpp>

namespace libagent::detail {

inline Usage estimate_usage(const Request& request, std::size_t output_bytes) {
  return {static_cast<std::int64_t>(estimate_request_size(request).input),
          static_cast<std::int64_t>((output_bytes + bytes_per_token - 1) / bytes_per_token)};
}

inline Usage estimate_usage(const Request& request, const Reply& reply) {
  return estimate_usage(request, estimate_tokens(Message(Role::assistant, reply.parts)) * bytes_per_token);
}

/// Reports an estimate for an attempt that streamed output and then failed without a call of `on_discarded`, as one of
/// a host's own model may. A derived class passes each delta to `count_output`.
class UsageMeter : public ForwardingObserver {
 public:
  UsageMeter(ReplyObserver& next, const Request& request) : ForwardingObserver(next), request_(request) {}

  void on_discarded(const Usage& usage) override {
    unreported_bytes_ = 0;
    ForwardingObserver::on_discarded(usage);
  }

  asio::awaitable<void> wait_before_retry(const Error& error, Duration delay) override {
    report_failed_attempt();
    return ForwardingObserver::wait_before_retry(error, delay);
  }

  void on_replied() { unreported_bytes_ = 0; }
  void report_failed_attempt() {
    if (unreported_bytes_ > 0) on_discarded(estimate_usage(request_, unreported_bytes_));
  }

 protected:
  void count_output(std::string_view delta) { unreported_bytes_ += delta.size(); }

 private:
  const Request& request_;
  std::size_t unreported_bytes_ = 0;
};

}  // namespace libagent::detail
